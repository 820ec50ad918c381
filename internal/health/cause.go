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
	if kind.Group != "apps" && kind.Group != "batch" {
		return nil
	}
	return SelectorAt(content)
}

// SelectorAt returns the label selector at spec.selector, or nil.
func SelectorAt(content Content) labels.Selector {
	fields := content.Part("spec.selector")
	var written metav1.LabelSelector
	if fields == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &written) != nil {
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

// OfPods returns the trouble of the newest pod that has any, as in "pod web-7d9: OOMKilled in container web".
// One that may only be starting comes last.
func OfPods(pods []corev1.Pod) string {
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var starting string
	for i := range pods {
		trouble := TroubleOf(&pods[i])
		switch said := "pod " + pods[i].Name + ": " + trouble.String(); {
		case trouble.Kind == NoTrouble || pods[i].DeletionTimestamp != nil:
		case trouble.Kind == Unready:
			starting = cmp.Or(starting, said)
		default:
			return said
		}
	}
	return starting
}

// Running reports whether any of a pod's containers is at work.
func Running(pod corev1.Pod) bool {
	return slices.ContainsFunc(containers(&pod), func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// TroubleKind is the stage at which a pod is held.
type TroubleKind int

// The kinds of trouble.
const (
	NoTrouble TroubleKind = iota
	// Stopped was ended as a whole, such as by an eviction.
	Stopped
	Unscheduled
	// CannotStart has a container that the kubelet cannot make.
	CannotStart
	OutOfMemory
	Crashed
	// Unready runs, but has yet to pass a probe.
	Unready
)

// Trouble is what is wrong with a pod.
type Trouble struct {
	Kind            TroubleKind
	Reason, Message string
	// Container is the one in trouble, if it is not the whole pod.
	Container *corev1.ContainerStatus
	// Exit is how the container last ended, if that is the trouble.
	Exit *corev1.ContainerStateTerminated
}

func (t Trouble) String() string {
	if t.Container == nil {
		return joined(t.Reason, t.Message)
	}
	return joined(t.Reason, t.Message) + " in container " + t.Container.Name
}

// OfPod returns what is wrong with a pod, in words. It returns nothing for one that is well, or is being set up.
func OfPod(pod *corev1.Pod) string { return TroubleOf(pod).String() }

// TroubleOf returns what is wrong with a pod.
func TroubleOf(pod *corev1.Pod) Trouble {
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return Trouble{Kind: Stopped, Reason: pod.Status.Reason, Message: pod.Status.Message}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return Trouble{Kind: Unscheduled, Reason: c.Reason, Message: c.Message}
		}
	}
	for _, c := range containers(pod) {
		if trouble := ofContainer(c); trouble.Kind != NoTrouble {
			return trouble
		}
	}
	// For a while after a clean exit, the kubelet does not yet say that it is backing off.
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
		for _, c := range pod.Status.ContainerStatuses {
			if c.State.Terminated != nil {
				return OfExit(c, c.State.Terminated)
			}
		}
	}
	for _, c := range containers(pod) {
		if name, probe := AwaitedProbe(pod, c); probe != nil {
			return Trouble{Kind: Unready, Message: "the " + name + " probe has not passed", Container: &c}
		}
	}
	return Trouble{}
}

func ofContainer(c corev1.ContainerStatus) Trouble {
	waiting, ended := c.State.Waiting, cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch {
	case c.Ready:
	case waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}, waiting.Reason):
		return Trouble{Kind: CannotStart, Reason: waiting.Reason, Message: waiting.Message, Container: &c}
	case ended != nil && (ended.ExitCode != 0 || ended.Reason == "OOMKilled" || waiting != nil && waiting.Reason == "CrashLoopBackOff"):
		return OfExit(c, ended)
	}
	return Trouble{}
}

// OfExit returns the trouble of a container that has ended when it should not have.
func OfExit(c corev1.ContainerStatus, exit *corev1.ContainerStateTerminated) Trouble {
	switch exit.Reason {
	case "OOMKilled":
		return Trouble{Kind: OutOfMemory, Reason: exit.Reason, Container: &c, Exit: exit}
	case "StartError", "ContainerCannotRun": // the message is the runtime's
		return Trouble{Kind: CannotStart, Reason: exit.Reason, Message: exit.Message, Container: &c}
	}
	// The message is the container's own, and may hold a secret.
	return Trouble{Kind: Crashed, Message: fmt.Sprintf("exit code %d", exit.ExitCode), Container: &c, Exit: exit}
}

// Container returns the spec of a pod's container.
func Container(pod *corev1.Pod, name string) corev1.Container {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == name {
			return c
		}
	}
	return corev1.Container{}
}

// AwaitedProbe returns the probe that keeps a running container from being ready, if any: "startup" or "readiness".
func AwaitedProbe(pod *corev1.Pod, c corev1.ContainerStatus) (string, *corev1.Probe) {
	if c.Ready || c.State.Running == nil {
		return "", nil
	}
	spec := Container(pod, c.Name)
	if spec.StartupProbe != nil && (c.Started == nil || !*c.Started) {
		return "startup", spec.StartupProbe
	}
	return "readiness", spec.ReadinessProbe
}

func joined(reason, message string) string {
	return strings.Trim(reason+": "+message, ": ")
}
