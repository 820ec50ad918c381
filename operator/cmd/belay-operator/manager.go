package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/internal/controller"
)

func newManager(opts *options) (ctrl.Manager, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = opts.kubeconfig
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to connect to: give --kubeconfig or KUBECONFIG, or run in a pod")
	}
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.QPS = -1 // the API server's priority and fairness does this better
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	opts.ownNamespace = namespace

	scheme, err := newScheme(opts)
	if err != nil {
		return nil, err
	}

	build := belay.NewFencedManager
	if opts.sharded() {
		build = func(config *rest.Config, options ctrl.Options) (ctrl.Manager, error) {
			return belay.NewShardManager(config, options, opts.shard)
		}
	}
	mgr, err := build(config, ctrl.Options{
		Scheme:  scheme,
		Cache:   cacheOptions(opts),
		Metrics: metricsOptions(opts),
		// A standby fills its caches, so that it can take over at once.
		Controller:             ctrlconfig.Controller{EnableWarmup: new(true)},
		HealthProbeBindAddress: opts.probesAddress,
		// The server takes a negative port as off, and starts only once a controller registers a webhook.
		WebhookServer: webhook.NewServer(webhook.Options{Port: cmp.Or(opts.webhookPort, -1), CertDir: opts.webhookCertDir}),

		LeaderElection:                opts.leaderElect,
		LeaderElectionID:              "belay-" + strings.Join(opts.controllers, "-"),
		LeaderElectionNamespace:       cmp.Or(opts.leaderElectionNamespace, namespace),
		RetryPeriod:                   new(500 * time.Millisecond), // with its jitter, a standby looks within 1.1 s
		LeaderElectionReleaseOnCancel: true,                        // safe, since the process ends when the manager does
	})
	if err != nil {
		return nil, fmt.Errorf("starting against %s: %w", config.Host, err)
	}
	return mgr, errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("cache", func(req *http.Request) error {
			if !mgr.GetCache().WaitForCacheSync(req.Context()) {
				return errors.New("the cache has not synced")
			}
			return nil
		}),
	)
}

func newScheme(opts *options) (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	err := clientgoscheme.AddToScheme(scheme)
	for _, name := range opts.controllers {
		err = errors.Join(err, plugins[name].addToScheme(scheme))
	}
	return scheme, err
}

func metricsOptions(opts *options) metricsserver.Options {
	options := metricsserver.Options{BindAddress: cmp.Or(opts.metricsAddress, "0")}
	if !opts.metricsInsecure {
		options.SecureServing, options.FilterProvider = true, filters.WithAuthenticationAndAuthorization
	}
	return options
}

func cacheOptions(opts *options) cache.Options {
	options := cache.Options{ByObject: map[client.Object]cache.ByObject{}}
	if len(opts.namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
	}
	for _, namespace := range opts.namespaces {
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	var keeps []controller.KeepPod
	for _, name := range opts.controllers {
		maps.Copy(options.ByObject, plugins[name].cache)
		if keep := plugins[name].keepPod; keep != nil {
			keeps = append(keeps, keep)
		}
	}
	options.ByObject[&corev1.Pod{}] = cache.ByObject{Transform: controller.TrimPods(keeps...)}
	return options
}
