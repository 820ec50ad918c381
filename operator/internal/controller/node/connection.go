package node

import (
	"context"
	"errors"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay"
)

// nodeField selects pods and VolumeAttachments by their Node.
const nodeField = "spec.nodeName"

// connect returns a connection that caches only what a drain reads.
func connect(life context.Context, config *rest.Config) (*belay.Cluster, error) {
	connection, err := belay.Connect(life, config, func(o *cluster.Options) {
		o.MapperProvider = builtInKinds
		o.Cache.DefaultTransform = cache.TransformStripManagedFields()
		o.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Pod{}: {Transform: trimPod}}
	})
	if err != nil {
		return nil, err
	}
	return connection, errors.Join(connection.Index(&corev1.Pod{}, nodeField, nodeOf), connection.Index(&corev1.Pod{}, ownerField, ownerOf),
		connection.Index(&storagev1.VolumeAttachment{}, nodeField, nodeOf))
}

// builtInKinds spares a connection its discovery.
func builtInKinds(*rest.Config, *http.Client) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolume"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), meta.RESTScopeNamespace)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), meta.RESTScopeNamespace)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("StatefulSet"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	mapper.Add(policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"), meta.RESTScopeNamespace)
	mapper.Add(storagev1.SchemeGroupVersion.WithKind("VolumeAttachment"), meta.RESTScopeRoot)
	return mapper, nil
}

func nodeOf(obj client.Object) []string {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return []string{obj.Spec.NodeName}
	case *storagev1.VolumeAttachment:
		return []string{obj.Spec.NodeName}
	}
	return nil
}

// trimPod cuts a cached pod down to what a drain reads.
func trimPod(obj any) (any, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return obj, nil
	}
	pod.ManagedFields = nil
	mirror, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if pod.Annotations = nil; isMirror {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.MirrorPodAnnotationKey, mirror)
	}
	spec, status := corev1.PodSpec{NodeName: pod.Spec.NodeName, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}, corev1.PodStatus{Phase: pod.Status.Phase}
	for _, v := range pod.Spec.Volumes {
		if v.EmptyDir != nil || claimName(pod, v) != "" {
			spec.Volumes = append(spec.Volumes, v)
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	if why := whyUnscheduled(pod); why != "" {
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: why}}
	}
	if isReady(pod) {
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	pod.Spec, pod.Status = spec, status
	return pod, nil
}
