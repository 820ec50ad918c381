// Package podcache trims pods on their way into the operator's cache, where they would be most of its memory.
package podcache

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/belay-k8s/belay"
)

// Keep copies the fields that one controller reads from pod to kept, adding to what is there.
type Keep func(pod, kept *corev1.Pod)

// Transform keeps a pod's identity, labels, deletion marks and Belay's annotations, and what each of keeps
// copies. A pod that was read through it may be patched, but never updated.
func Transform(keeps ...Keep) toolscache.TransformFunc {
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
