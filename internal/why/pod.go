package why

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// assessPod adds what kstatus leaves out: that a pod which has finished has failed, and why a container does not start.
func (f *Finding) assessPod(obj *object) {
	var pod corev1.Pod
	if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod) != nil {
		return
	}
	if pod.Status.Phase == corev1.PodFailed {
		f.State, f.Reason = NotReady, Printable(pod.Status.Reason)
		f.Message = Printable(joinSaid(": ", "Pod has failed", pod.Status.Reason, pod.Status.Message))
	}
	if f.State.well() {
		return
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Message != "" {
			f.Message = joinSaid("; ", f.Message, Printable(joinSaid(": ", "container "+c.Name, w.Reason, w.Message)))
		}
	}
}

func joinSaid(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
