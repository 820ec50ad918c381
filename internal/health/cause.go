package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// PodSelector returns the selector of a workload's pods, or nil for any other object.
func PodSelector(content map[string]any, kind schema.GroupKind) labels.Selector {
	fields, _ := object(content).at("spec.selector").(map[string]any)
	var written metav1.LabelSelector
	if fields == nil || kind.Group != "apps" && kind.Group != "batch" || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &written) != nil {
		return nil
	}
	selector, _ := metav1.LabelSelectorAsSelector(&written) // the server has checked it
	return selector
}

// TellsByEvents reports whether a kind has troubles, such as a refused pod, that show nowhere else.
func TellsByEvents(kind schema.GroupKind) bool {
	return slices.Contains([]string{"StatefulSet.apps", "DaemonSet.apps", "Job.batch", "Pod", "PersistentVolumeClaim", "Service"}, kind.String())
}

// OfEvents returns what an object's latest event says, if that is a warning. Any other shows that it has moved on.
func OfEvents(events []corev1.Event) string {
	if len(events) == 0 {
		return ""
	}
	at := func(e corev1.Event) time.Time { return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time) }
	if last := slices.MaxFunc(events, func(a, b corev1.Event) int { return at(a).Compare(at(b)) }); last.Type == corev1.EventTypeWarning {
		return last.Message
	}
	return ""
}

// OfPods returns the trouble of the newest pod that has any, as in "pod web-7d9: container web: OOMKilled".
func OfPods(pods []corev1.Pod) string {
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range pods {
		if cause := OfPod(&pods[i]); cause != "" && pods[i].DeletionTimestamp == nil {
			return "pod " + pods[i].Name + ": " + cause
		}
	}
	return ""
}

// Running reports whether any of a pod's containers is at work.
func Running(pod corev1.Pod) bool {
	return slices.ContainsFunc(containers(&pod), func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// OfPod returns what is wrong with a pod. It returns nothing for one that is well, or merely starting.
func OfPod(pod *corev1.Pod) string {
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return joined(pod.Status.Reason, pod.Status.Message)
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return joined(c.Reason, c.Message)
		}
	}
	for _, c := range containers(pod) {
		if cause := ofContainer(c); cause != "" {
			return cause + " in container " + c.Name
		}
	}
	return ""
}

func ofContainer(c corev1.ContainerStatus) string {
	waiting, ended := c.State.Waiting, cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch {
	case c.Ready:
	case waiting != nil && !slices.Contains([]string{"ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, waiting.Reason):
		return joined(waiting.Reason, waiting.Message)
	case ended != nil && ended.Reason == "OOMKilled":
		return ended.Reason
	case ended != nil && (ended.ExitCode != 0 || waiting != nil && waiting.Reason == "CrashLoopBackOff"):
		// The message is the container's own, and may hold a secret.
		return fmt.Sprintf("exit code %d", ended.ExitCode)
	}
	return ""
}

func joined(reason, message string) string {
	return strings.Trim(reason+": "+message, ": ")
}
