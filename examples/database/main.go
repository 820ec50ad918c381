// Command database is the operator of docs/outside-api.md and docs/cleanup.md. A directory stands in for its database server.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

func main() {
	dir := flag.String("dir", "", "the `directory` that plays the database server")
	leaseNamespace := flag.String("lease-namespace", "", "elect a leader in this `namespace`; that takes get, create and update on its Leases, and create on its events")
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.ConsoleEncoder(), zap.StacktraceLevel(zapcore.PanicLevel)))
	if err := run(*dir, *leaseNamespace); err != nil {
		fmt.Fprintln(os.Stderr, "database:", err)
		os.Exit(1)
	}
}

func run(dir, leaseNamespace string) error {
	if dir == "" {
		return errors.New("--dir is required")
	}
	if err := v1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := belay.NewFencedManager(config, ctrl.Options{
		LeaderElection: leaseNamespace != "", LeaderElectionNamespace: leaseNamespace, LeaderElectionID: "database.example.com",
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	if err := (&Databases{server: directory{dir}}).Setup(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
