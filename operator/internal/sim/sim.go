// Package sim has what the simulators in its subdirectories share.
package sim

import (
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Manager returns one, not yet started, for a simulator's controllers. They see only the given namespace.
func Manager(config *rest.Config, namespace string, setup func(ctrl.Manager) error) (ctrl.Manager, error) {
	opts := ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"},
	}
	opts.Controller.SkipNameValidation = new(true)
	mgr, err := ctrl.NewManager(config, opts)
	if err != nil {
		return nil, err
	}
	return mgr, setup(mgr)
}
