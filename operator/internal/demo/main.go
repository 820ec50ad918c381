// Command demo plays short stories against the real operator on a real control plane. Run it with make demo.
//
// Each scene is a file of its own, such as network.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

// A scene is one controller's story.
type scene struct {
	order int
	title string
	// real is the program that runs, if not belay-operator, and played names what is simulated.
	real, played string
	play         func(context.Context, *stage)
}

// scenes is filled by each scene's file, from init.
var scenes []scene

type options struct {
	operator, config string
	keep             bool
}

func main() {
	var opts options
	flag.StringVar(&opts.operator, "operator", "bin/belay-operator", "the operator's program")
	flag.StringVar(&opts.config, "config", "config", "the directory with crd/ and rbac/")
	flag.BoolVar(&opts.keep, "keep", false, "leave everything running afterwards, until Ctrl-C")
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\ndemo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options, out io.Writer) (err error) {
	fmt.Fprintln(out, "Starting etcd and kube-apiserver on loopback. Your own cluster is not touched.")
	s, err := newStage(ctx, opts, out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fmt.Fprintln(out, "Indented lines are changes seen on the API server, with the time since the action above them.")

	for _, scene := range slices.SortedFunc(slices.Values(scenes), func(a, b scene) int { return cmp.Compare(a.order, b.order) }) {
		fmt.Fprintf(out, "\n== %s ==\nReal: the API server and %s. Simulated: %s.\n", scene.title, cmp.Or(scene.real, "belay-operator"), scene.played)
		if scene.play(ctx, s); s.err != nil {
			return cmp.Or(context.Cause(ctx), s.explain())
		}
	}
	fmt.Fprintln(out, "\nEvery expected change was seen.")
	if !opts.keep {
		return nil
	}
	fmt.Fprintf(out, "\nEverything is still running. In another terminal:\n\n  export KUBECONFIG=%q\n  export PATH=%q:$PATH\n  kubectl get belay,pods -A\n\nCtrl-C stops it all.\n",
		s.kubeconfig, filepath.Dir(s.cp.Kubectl())+string(filepath.ListSeparator)+filepath.Dir(s.opts.operator))
	<-ctx.Done()
	return nil
}
