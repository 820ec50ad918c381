package main

import (
	"flag"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/internal/controller/node"
)

func init() {
	var drains int
	var kinds list
	plugins["node"] = plugin{
		flags: func(fs *flag.FlagSet) {
			fs.IntVar(&drains, "max-concurrent-drains", 1, "node: the `number` of Nodes of one cluster that are drained at a time")
			fs.Var(&kinds, "infrastructure-kinds", "node: the `kinds` that an infrastructureRef may name, as Kind.group, separated by commas (default none)")
		},
		addToScheme: node.AddToScheme,
		setup: func(mgr ctrl.Manager, _ *options) error {
			if drains < 1 {
				return fmt.Errorf("--max-concurrent-drains: %d would never drain a Node", drains)
			}
			opts := node.Options{MaxConcurrentDrains: drains}
			for _, kind := range kinds {
				opts.InfrastructureKinds = append(opts.InfrastructureKinds, schema.ParseGroupKind(kind))
			}
			return node.Setup(mgr, opts)
		},
	}
}
