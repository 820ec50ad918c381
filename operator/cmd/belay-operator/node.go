package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/operator/internal/controller/node"
)

func init() {
	var opts node.Options
	plugins["node"] = plugin{
		flags: func(fs *flag.FlagSet) {
			opts = node.Options{}
			fs.Func("max-concurrent-drains", "node: the `number` of Nodes of one cluster that are drained at a time (default 1)", func(value string) (err error) {
				if opts.MaxConcurrentDrains, err = strconv.Atoi(value); err != nil || opts.MaxConcurrentDrains < 1 {
					return errors.New("it must be at least 1")
				}
				return nil
			})
			fs.Func("infrastructure-kinds", "node: the `kinds` that an infrastructureRef may name, as Kind.group, separated by commas (default none)", func(value string) error {
				for name := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ' ' }) {
					if len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0 {
						return fmt.Errorf("%q is not of the form Kind.group, such as BareMetalHost.metal3.io", name)
					}
					opts.InfrastructureKinds = append(opts.InfrastructureKinds, schema.ParseGroupKind(name))
				}
				return nil
			})
		},
		addToScheme: node.AddToScheme,
		setup:       func(mgr ctrl.Manager, _ *options) error { return node.Setup(mgr, opts) },
	}
}
