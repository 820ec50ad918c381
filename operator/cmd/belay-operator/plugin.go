package main

import (
	"flag"

	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/internal/controller"
)

// A plugin is what one controller needs of the operator. Only addToScheme and setup are required.
type plugin struct {
	// flags adds the controller's own flags, whether or not it is chosen.
	flags       func(*flag.FlagSet)
	addToScheme func(*runtime.Scheme) error
	// cache narrows the cache for kinds that no other controller reads, and that every cluster has.
	cache map[client.Object]cache.ByObject
	// keepPod copies the fields of a pod that the controller reads. No others are cached.
	keepPod controller.KeepPod
	// shardedKinds are those of which a shard need cache only its own objects. A controller with none cannot be sharded.
	shardedKinds []client.Object
	setup        func(ctrl.Manager, *options) error
}

// plugins is keyed by the names in --controllers. Each plugin's file adds it from init.
var plugins = map[string]plugin{}
