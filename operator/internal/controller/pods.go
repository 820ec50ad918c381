// Package controller has what the five controllers below it share. Each of them
// imports the library's public API, the operator's kinds, and no other controller.
package controller

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/belay-k8s/belay"
)

// KeepPod copies the fields that one controller reads from pod to kept, adding to what is there.
type KeepPod func(pod, kept *corev1.Pod)

// TrimPods trims pods on their way into the cache, where they would be most of its memory.
// It keeps a pod's identity, labels, deletion marks and Belay's annotations, and what each of keeps
// copies. A pod that was read through it may be patched, but never updated.
func TrimPods(keeps ...KeepPod) toolscache.TransformFunc {
	return func(obj any) (any, error) {
		pod, ok := obj.(*corev1.Pod)
		if !ok {
			return obj, nil
		}
		kept := &corev1.Pod{TypeMeta: pod.TypeMeta, ObjectMeta: metav1.ObjectMeta{
			Namespace:         pod.Namespace,
			Name:              pod.Name,
			UID:               pod.UID,
			ResourceVersion:   pod.ResourceVersion,
			Generation:        pod.Generation,
			Labels:            pod.Labels,
			CreationTimestamp: pod.CreationTimestamp,
			DeletionTimestamp: pod.DeletionTimestamp,
			Finalizers:        pod.Finalizers,
		}}
		for _, key := range []string{belay.AnnotationPaused, belay.AnnotationRetry} {
			if value, ok := pod.Annotations[key]; ok {
				metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, value)
			}
		}
		for _, keep := range keeps {
			keep(pod, kept)
		}
		return kept, nil
	}
}
