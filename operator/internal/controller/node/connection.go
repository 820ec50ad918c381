package node

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay"
)

// nodeField selects pods and VolumeAttachments by their Node.
const nodeField = "spec.nodeName"

// A connection is the watches of one cluster, and the means to evict there.
type connection struct {
	*belay.Cluster
	host  string
	core  rest.Interface
	close context.CancelFunc
	// kubeconfig is what a remote connection was made from.
	kubeconfig []byte
}

// connect makes no request, so a dead cluster cannot hold it up. The connection outlives ctx.
func connect(ctx context.Context, config *rest.Config) (_ *connection, err error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			cancel()
		}
	}()
	config = rest.CopyConfig(config)
	config.QPS = -1 // client-go's limiter sleeps; the API server's priority and fairness does this better
	config.Dial = dialUntil(ctx, config.Dial)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	tracked, err := belay.Connect(ctx, config, func(o *cluster.Options) {
		o.HTTPClient, o.MapperProvider = httpClient, builtInKinds
		o.Cache.DefaultTransform = cache.TransformStripManagedFields()
		o.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Pod{}: {Transform: trimPod}}
	})
	if err != nil {
		return nil, err
	}
	return &connection{Cluster: tracked, host: config.Host, core: core.RESTClient(), close: cancel},
		errors.Join(tracked.Index(&corev1.Pod{}, nodeField, nodeOf), tracked.Index(&storagev1.VolumeAttachment{}, nodeField, nodeOf))
}

// dialUntil returns a dialer whose sockets close when life ends. client-go would keep them.
func dialUntil(life context.Context, dial connrotation.DialFunc) connrotation.DialFunc {
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	sockets := connrotation.NewDialer(dial)
	context.AfterFunc(life, sockets.CloseAll)
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := sockets.DialContext(ctx, network, address)
		if life.Err() != nil { // a watch that has yet to stop may dial again
			sockets.CloseAll()
			return nil, life.Err()
		}
		return socket, err
	}
}

// builtInKinds stands in for discovery, whose requests no context can cut short.
func builtInKinds(*rest.Config, *http.Client) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolume"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), meta.RESTScopeNamespace)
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

// trimPod keeps of a cached pod only what a drain reads.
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
	spec, status := corev1.PodSpec{NodeName: pod.Spec.NodeName}, corev1.PodStatus{Phase: pod.Status.Phase}
	for _, v := range pod.Spec.Volumes {
		if v.EmptyDir != nil || claimName(pod, v) != "" {
			spec.Volumes = append(spec.Volumes, v)
		}
	}
	if toleratesCordon(pod) {
		spec.Tolerations = pod.Spec.Tolerations
	}
	if isReady(pod) {
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	pod.Spec, pod.Status = spec, status
	return pod, nil
}
