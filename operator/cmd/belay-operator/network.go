package main

import (
	"flag"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/network"
)

func init() {
	var opts network.Options
	plugins["network"] = plugin{
		flags: func(fs *flag.FlagSet) {
			fs.StringVar(&opts.MultusNamespace, "multus-namespace", metav1.NamespaceSystem,
				"network: the `namespace` in which Multus looks up a pod's default network")
		},
		addToScheme:  network.AddToScheme,
		cache:        map[client.Object]cache.ByObject{&corev1.Event{}: network.EventCache()},
		shardedKinds: []client.Object{&v1alpha1.NetworkCheck{}}, // a check lists pods, whichever shard has their gates
		keepPod:      network.KeepPodFields,
		setup:        func(mgr ctrl.Manager, _ *options) error { return network.Setup(mgr, opts) },
	}
}
