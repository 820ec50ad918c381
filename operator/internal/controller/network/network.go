// Package network answers whether each pod is really on its secondary (Multus) networks: for a NetworkCheck,
// for a pod's readiness gate, and before the fact for its scheduling gate.
//
// diagnose.go decides, in pure functions. check.go and gates.go read for it and report what it finds.
package network

import (
	"cmp"
	"errors"
	"time"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups=belay.dev,resources=networkchecks,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=belay.dev,resources=networkchecks/status,verbs=patch
// +kubebuilder:rbac:groups=k8s.cni.cncf.io,resources=network-attachment-definitions,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=events,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// defaultTimeout is above the two minutes that one Whereabouts allocation may take.
const defaultTimeout = 5 * time.Minute

// Options configure the controller.
type Options struct {
	// MultusNamespace is where a pod's default network is looked up. Defaults to kube-system.
	MultusNamespace string
}

type controller struct {
	multusNamespace string
	events          events.EventRecorder
}

// Setup adds the controller to a manager whose scheme has [AddToScheme]'s kinds.
func Setup(mgr ctrl.Manager, opts Options) error {
	r := &controller{
		multusNamespace: cmp.Or(opts.MultusNamespace, metav1.NamespaceSystem),
		events:          mgr.GetEventRecorder(v1alpha1.NetworksSchedulingGate),
	}
	return errors.Join(
		belay.For[*v1alpha1.NetworkCheck](mgr, "belay.dev/network-check").
			Index(&corev1.Event{}, eventPodField, eventPod).
			Coalesce(checkInterval).
			Reconcile(r.check).
			Complete(),
		belay.For[*corev1.Pod](mgr, v1alpha1.NetworksReadinessGate).
			Only(hasReadinessGate).
			AdaptConditions().OnlyConditions().
			Index(&corev1.Event{}, eventPodField, eventPod).
			Reconcile(r.ready).
			Complete(),
		belay.For[*corev1.Pod](mgr, v1alpha1.NetworksSchedulingGate).
			Only(hasSchedulingGate).
			OnlyConditions().
			Reconcile(r.release).
			Complete(),
	)
}

// AddToScheme adds the kinds that the controller uses.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), nadv1.AddToScheme(scheme))
}

// EventCache limits the cache of events to pods' warnings. A selector cannot ask for either of two reasons,
// so it rules out the commonest others.
func EventCache() cache.ByObject {
	return cache.ByObject{
		Field: fields.ParseSelectorOrDie("involvedObject.kind=Pod,type=Warning," +
			"reason!=BackOff,reason!=Failed,reason!=FailedMount,reason!=FailedScheduling,reason!=Unhealthy"),
		Transform: cache.TransformStripManagedFields(),
	}
}
