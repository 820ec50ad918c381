package main

import (
	"errors"
	"flag"
	"os"

	"github.com/Masterminds/semver/v3"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon"
)

func init() {
	var opts addon.Options
	plugins["addon"] = plugin{
		flags: func(fs *flag.FlagSet) {
			opts = addon.Options{}
			fs.Func("addon-root", "addon: the `directory` that path sources are under (default none: they are refused)", func(dir string) error {
				root, err := os.OpenRoot(dir)
				if err != nil {
					return err
				}
				opts.Root = dir
				return root.Close()
			})
			fs.Func("addon-operator-version", "addon: the `version` that a package's addons.k8s.io/min-operator-version is held against (default 0.0.0)", func(value string) error {
				version, err := semver.NewVersion(value)
				if err != nil {
					return errors.New("it must be a version, such as 1.2.3")
				}
				opts.OperatorVersion = *version
				return nil
			})
		},
		addToScheme:  addon.AddToScheme,
		shardedKinds: []client.Object{&v1alpha1.Addon{}},
		setup:        func(mgr ctrl.Manager, _ *options) error { return addon.Setup(mgr, opts) },
	}
}
