// Package oke offers OKE node pools to a stock Cluster Autoscaler, over its externalgrpc protocol.
//
// refresh.go reads each pool into memory (pool.go), and provider.go answers the autoscaler from there.
// scale.go makes the autoscaler's changes, and discover.go finds pools by their tags.
// Every call to Oracle goes through cloud.go, and so through one budget.
package oke

import (
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups=belay.dev,resources=okenodepools,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=belay.dev,resources=okenodepooldiscoveries,verbs=get;list;watch
// +kubebuilder:rbac:groups=belay.dev,resources=okenodepools/status;okenodepooldiscoveries/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	name = "belay.dev/oke"
	// workers is half the budget's calls in flight, so refreshes always leave room for the autoscaler's changes.
	workers = 8
)

// Options configure the controller.
type Options struct {
	// Auth says how to log in to OCI. Defaults to [ConfigFile].
	Auth Auth
	// ConfigFile is the OCI configuration, whose DEFAULT profile is used. Defaults to ~/.oci/config.
	ConfigFile string
	// Endpoint, such as https://host:port, replaces the hosts of both OKE and Compute.
	Endpoint string
	// Transport carries every call to OKE and Compute. Defaults to the SDK's.
	Transport http.RoundTripper
	// Autoscaler configures the gRPC server.
	Autoscaler ServerOptions
}

type controller struct {
	cloud  *cloud
	shapes shapes
	pools  *registry
	events events.EventRecorder
	// Nodes are read live and only when they are deleted, so that none is cached.
	nodeReader client.Reader
	nodeWriter client.Writer
}

// Setup adds the controller to a manager whose scheme has [AddToScheme]'s kinds.
// It does not touch the OCI credentials: a lack of them shows on each OKENodePool.
func Setup(mgr ctrl.Manager, opts Options) error {
	cloud, err := newCloud(opts)
	if err != nil {
		return err
	}
	r := &controller{
		cloud:      cloud,
		shapes:     shapes{lists: map[string]shapeList{}},
		pools:      newRegistry(),
		events:     mgr.GetEventRecorder(name),
		nodeReader: mgr.GetAPIReader(),
		nodeWriter: mgr.GetClient(),
	}
	if err := addServer(mgr, opts.Autoscaler, r); err != nil {
		return err
	}
	return errors.Join(
		belay.For[*v1alpha1.OKENodePool](mgr, name).
			Index(&v1alpha1.OKENodePool{}, poolIDField, poolID).
			Watches(&v1alpha1.OKENodePool{}, belay.Observe(r.pools.seen, r.pools.gone)).
			WithOptions(ctrlcontroller.Options{MaxConcurrentReconciles: workers}).
			Reconcile(r.refresh).
			Complete(),
		belay.For[*v1alpha1.OKENodePoolDiscovery](mgr, name+"-discovery").
			Index(&v1alpha1.OKENodePool{}, poolIDField, poolID).
			Reconcile(r.discover).
			Complete(),
	)
}

// AddToScheme adds the kinds that the controller uses.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}
