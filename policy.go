package belay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/belay-k8s/belay/internal/policy"
	"github.com/belay-k8s/belay/internal/track"
)

// FinalizerPolicy returns a YAML manifest that has the API server add your finalizers to objects as
// they are created. That saves each object a write, and no deletion can come before the finalizer.
//
// Give it your manager's options, and the function that adds your controllers. It needs no cluster. The
// version is that of the MutatingAdmissionPolicy API: "v1" from Kubernetes 1.36, and "v1beta1" before.
//
// The policy covers just the objects to which a controller would add the finalizer itself. It keeps to the cache's
// namespaces and selectors, to [Builder.OnlyWhere] and to [Builder.CleanupWhere]. A controller that chooses its
// objects with a Go function gets no policy, and a comment in the manifest says so.
func FinalizerPolicy(version string, options manager.Options, setup func(manager.Manager) error) ([]byte, error) {
	if version != "v1" && version != "v1beta1" {
		return nil, fmt.Errorf("%q is no version of MutatingAdmissionPolicy: use v1 or v1beta1", version)
	}
	mgr, err := offlineManager(options)
	if err != nil {
		return nil, err
	}
	controllers, err := policy.Collect(mgr, func() error { return setup(mgr) })
	if err != nil {
		return nil, err
	}
	// With no cluster, any kind may have no namespaces. A cache treats such a kind as if its options named none.
	options.Cache.DefaultNamespaces, options.Cache.ByObject = nil, maps.Clone(options.Cache.ByObject)
	for kind, by := range options.Cache.ByObject {
		by.Namespaces = nil
		options.Cache.ByObject[kind] = by
	}
	if mgr, err = offlineManager(options); err != nil {
		return nil, err
	}
	for i, c := range controllers {
		kind := &metav1.PartialObjectMetadata{}
		kind.SetGroupVersionKind(c.Kind)
		controllers[i].ClusterScoped = track.NewCluster(mgr).Parts(kind, false)
	}
	return policy.Manifest(version, controllers)
}

// offlineManager returns a manager with the cache that the options describe, and no cluster.
func offlineManager(options manager.Options) (manager.Manager, error) {
	offline := &rest.Config{Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no cluster while a finalizer policy is written")
	}}
	options.Cache.ByObject = maps.Clone(options.Cache.ByObject) // a manager writes to it
	return manager.New(offline, manager.Options{
		Scheme: options.Scheme, Cache: options.Cache, NewCache: options.NewCache,
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: ptr.To(true)},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return guesser{meta.NewDefaultRESTMapper(nil)}, nil
		},
	})
}

// guesser lets a manager be set up with no cluster. It takes every kind for a namespaced one.
type guesser struct{ meta.RESTMapper }

func (guesser) RESTMapping(kind schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
	return &meta.RESTMapping{Resource: resource, GroupVersionKind: kind.WithVersion("v1"), Scope: meta.RESTScopeNamespace}, nil
}

func (g guesser) RESTMappings(kind schema.GroupKind, _ ...string) ([]*meta.RESTMapping, error) {
	mapping, err := g.RESTMapping(kind)
	return []*meta.RESTMapping{mapping}, err
}
