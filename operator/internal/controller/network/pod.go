package network

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/internal/multus"
)

// KeepPodFields copies what this controller reads of a pod, beyond its identity, labels and deletion marks, for
// a cache that drops the rest. It adds to what is in kept already, since other controllers share that cache.
func KeepPodFields(pod, kept *corev1.Pod) {
	for key, value := range pod.Annotations {
		switch key {
		case multus.NetworksAnnotation, multus.DefaultNetworkAnnotation, multus.StatusAnnotation, multus.OldStatusAnnotation:
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, value)
		}
	}
	for _, entry := range pod.ManagedFields {
		if wroteAnswer(entry) {
			kept.ManagedFields = append(kept.ManagedFields, entry)
		} else if owns(entry, requestField) { // such an entry is long, and two of its fields matter
			fields := `{"f:metadata":{"f:annotations":{` + requestField + `:{}}}`
			if owns(entry, containersField) {
				fields += `,"f:spec":{` + containersField + `:{}}`
			}
			kept.ManagedFields = append(kept.ManagedFields, metav1.ManagedFieldsEntry{Time: entry.Time, FieldsV1: metav1.NewFieldsV1(fields + "}")})
		}
	}
	kept.Spec.NodeName = pod.Spec.NodeName
	kept.Spec.ResourceClaims = pod.Spec.ResourceClaims
	kept.Spec.HostNetwork = pod.Spec.HostNetwork
	kept.Spec.ReadinessGates = pod.Spec.ReadinessGates
	kept.Spec.SchedulingGates = pod.Spec.SchedulingGates
	if devices := deviceResources(pod); len(devices) > 0 {
		kept.Spec.Containers = append(kept.Spec.Containers, corev1.Container{Resources: corev1.ResourceRequirements{Limits: devices}})
	}
	kept.Status.Phase = pod.Status.Phase
	kept.Status.PodIPs = pod.Status.PodIPs
	kept.Status.Conditions = pod.Status.Conditions // all of them, since a patch may replace the list
	if c, running := condition(pod, corev1.PodReadyToStartContainers), firstRunning(pod); running != nil && (c == nil || c.Status != corev1.ConditionTrue) {
		kept.Status.ContainerStatuses = append(kept.Status.ContainerStatuses, corev1.ContainerStatus{State: corev1.ContainerState{Running: running}})
	}
}

// live is false for a pod whose addresses are being, or have been, given back.
func live(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// networksChanged leaves out the changes to a pod that no diagnosis depends on, such as its readiness.
func networksChanged(before, after *corev1.Pod) bool {
	return before.UID != after.UID || live(before) != live(after) || timelineOf(before) != timelineOf(after) ||
		!maps.Equal(before.Annotations, after.Annotations) || !slices.Equal(before.Status.PodIPs, after.Status.PodIPs)
}

// A timeline is when things happened to a pod. A zero time is something that has not.
type timeline struct {
	scheduled time.Time
	// answered is when Multus wrote its answer. One that came with the manifest has no such time.
	answered time.Time
	// asked is the last write by whoever set the pod's request for networks. If that is also who made the pod
	// (askedByMaker), the write may well have changed something else.
	asked        time.Time
	askedByMaker bool
	// sandboxUp and sandboxDown are since when the pod has had a sandbox, or has been said to have none.
	sandboxUp, sandboxDown time.Time
}

func timelineOf(pod *corev1.Pod) (t timeline) {
	if pod.Spec.NodeName != "" {
		t.scheduled = pod.CreationTimestamp.Time
		if c := condition(pod, corev1.PodScheduled); c != nil {
			t.scheduled = latest(t.scheduled, c.LastTransitionTime.Time)
		}
	}
	for _, entry := range pod.ManagedFields {
		if wroteAnswer(entry) {
			t.answered = latest(t.answered, entry.Time.Time)
		} else if owns(entry, requestField) && (t.asked.IsZero() || entry.Time.Time.Before(t.asked)) {
			t.asked, t.askedByMaker = entry.Time.Time, owns(entry, containersField)
		}
	}
	switch c, running := condition(pod, corev1.PodReadyToStartContainers), firstRunning(pod); {
	case c != nil && c.Status == corev1.ConditionTrue:
		t.sandboxUp = latest(pod.CreationTimestamp.Time, c.LastTransitionTime.Time)
	case running != nil:
		t.sandboxUp = latest(pod.CreationTimestamp.Time, running.StartedAt.Time)
	case c != nil:
		t.sandboxDown = c.LastTransitionTime.Time
	case pod.Status.Phase == corev1.PodRunning:
		t.sandboxUp = latest(pod.CreationTimestamp.Time, t.scheduled)
	}
	return t
}

// lostSandbox reports whether the sandbox that Multus answered for is gone, as after a reboot.
func (t timeline) lostSandbox() bool { return !t.answered.IsZero() && t.sandboxDown.After(t.answered) }

// askedLate reports whether the pod's request may have changed since Multus answered it.
func (t timeline) askedLate() bool { return t.asked.After(t.answered) }

// setupStarted is when the pod's time began to run, and zero if it is not scheduled.
func (t timeline) setupStarted() time.Time {
	if t.lostSandbox() {
		return t.sandboxDown
	}
	return t.scheduled
}

// setupEnded is zero while the sandbox is still being set up. Multus's own write counts as the end, since
// a kubelet may say nothing more until it has pulled the images.
func (t timeline) setupEnded() time.Time {
	if t.lostSandbox() {
		return time.Time{}
	}
	return latest(t.sandboxUp, t.answered)
}

// Fields as managedFields names them.
const (
	requestField    = `"f:` + multus.NetworksAnnotation + `"`
	containersField = `"f:containers"`
)

func owns(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.Time != nil && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(field))
}

// wroteAnswer recognises Multus's write, which goes through pods/status.
func wroteAnswer(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "status" && (owns(entry, multus.StatusAnnotation) || owns(entry, multus.OldStatusAnnotation))
}

func answerOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[multus.StatusAnnotation], pod.Annotations[multus.OldStatusAnnotation])
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return &pod.Status.Conditions[i]
	}
	return nil
}

func firstRunning(pod *corev1.Pod) *corev1.ContainerStateRunning {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.State.Running != nil {
			return status.State.Running
		}
	}
	return nil
}

// deviceResources are the extended resources that the pod asks for. Those always have a limit and a domain.
func deviceResources(pod *corev1.Pod) corev1.ResourceList {
	devices := corev1.ResourceList{}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		maps.Copy(devices, container.Resources.Limits)
	}
	maps.DeleteFunc(devices, func(name corev1.ResourceName, _ resource.Quantity) bool { return !strings.Contains(string(name), "/") })
	return devices
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
