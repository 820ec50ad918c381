package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
)

func init() {
	var opts ipam.Options
	plugins["ipam"] = plugin{
		flags: func(fs *flag.FlagSet) {
			fs.StringVar(&opts.Namespace, "credentials-namespace", "", "ipam: the `namespace` of the Secrets that InfobloxInstances name (default the pod's, or the kubeconfig context's)")
			fs.StringVar(&opts.WatchFilter, "watch-filter", "", "ipam: serve only the claims whose label cluster.x-k8s.io/watch-filter has this `value`")
			fs.Func("in-place-of", "ipam: also serve the kinds of these `providers`, which must have stopped: "+strings.Join(ipam.Providers, ","), func(value string) error {
				var providers list
				_ = providers.Set(value) // it cannot fail
				for _, name := range providers {
					if !slices.Contains(ipam.Providers, name) {
						return fmt.Errorf("%q is not one of %s", name, strings.Join(ipam.Providers, ","))
					}
				}
				opts.InPlaceOf = append(opts.InPlaceOf, providers...)
				return nil
			})
		},
		addToScheme: ipam.AddToScheme,
		setup: func(mgr ctrl.Manager, shared *options) error {
			if opts.Namespace == "" {
				opts.Namespace = shared.ownNamespace
			}
			if shared.policyVersion != "" {
				opts.InPlaceOf = nil // taking over needs a cluster, and a policy is for our own kinds
			}
			opts.WatchNamespaces, opts.Webhooks = shared.namespaces, shared.webhookPort != 0
			if opts.Webhooks {
				if err := mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()); err != nil {
					return err
				}
			}
			return ipam.Setup(mgr, opts)
		},
	}
}
