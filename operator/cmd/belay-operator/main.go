// Command belay-operator runs any subset of Belay's controllers. See docs/operator.md.
//
// Each controller is a plugin in a file of its own, such as network.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	_ "golang.org/x/crypto/x509roots/fallback" // the image has nothing but this program
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/belay-k8s/belay"
)

func main() {
	opts, err := parseFlags(os.Args[1:], os.Stdout)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return
	case err != nil:
		fmt.Fprintf(os.Stderr, "belay-operator: %v (see --help)\n", err)
		os.Exit(2)
	}
	log := zap.New(zap.UseFlagOptions(&opts.log))
	ctrl.SetLogger(log)
	klog.SetLogger(log)
	if err := run(ctrl.SetupSignalHandler(), opts); err != nil {
		fmt.Fprintln(os.Stderr, "belay-operator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts *options) error {
	if opts.policyVersion != "" {
		return printPolicy(os.Stdout, opts)
	}
	flush, err := startTracing(ctx)
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	defer flush()
	mgr, err := newManager(opts)
	if err != nil {
		return err
	}
	if err := setup(mgr, opts); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func setup(mgr ctrl.Manager, opts *options) error {
	for _, name := range opts.controllers {
		if err := plugins[name].setup(mgr, opts); err != nil {
			return fmt.Errorf("controller %s: %w", name, err)
		}
	}
	return nil
}

func printPolicy(out io.Writer, opts *options) error {
	scheme, err := newScheme(opts)
	if err != nil {
		return err
	}
	manifest, err := belay.FinalizerPolicy(opts.policyVersion, ctrl.Options{Scheme: scheme, Cache: cacheOptions(opts)}, func(mgr ctrl.Manager) error { return setup(mgr, opts) })
	if err == nil {
		_, err = out.Write(manifest)
	}
	return err
}
