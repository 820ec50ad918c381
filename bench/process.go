package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const workers = 16

// A style is one way to write the controller. The others' figures are given as multiples of the last's.
type style struct {
	name  string
	setup func(ctrl.Manager) error
	// uncached kinds are read from the API server each time.
	uncached []client.Object
	// policy says that the API server adds the finalizer.
	policy bool
}

var plainStyles = []style{
	{name: "kubebuilder", setup: setupKubebuilder},
	{name: "Flux", setup: setupFlux, uncached: []client.Object{&corev1.Secret{}}}, // as its own controllers have it
	{name: "hand-tuned", setup: setupTuned},
	{name: "Belay", setup: setupBelay},
}

var lifeStyles = append(slices.Clone(plainStyles), style{name: "Belay with its policy", setup: setupBelay, policy: true})

// usage is what a controller's process has used since it started.
type usage struct {
	CPU    time.Duration
	PeakMB float64
	// Requests are all that it has sent, and Writes those that are no GET.
	Passes, Requests, Writes float64
}

// serve is the controller's process. It answers each line on its input with its usage, and ends with its input.
func serve(s style) error {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: newScheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{MaxConcurrentReconciles: workers},
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: s.uncached}},
	})
	if err != nil {
		return err
	}
	if err := s.setup(mgr); err != nil {
		return err
	}
	dir := os.Getenv("BENCH_PROFILES")
	profile := func(of string) *os.File { return value(os.CreateTemp(dir, path.Base(s.name)+"-*."+of)) }
	if dir != "" {
		must(pprof.StartCPUProfile(profile("cpu")))
	}
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			must(json.NewEncoder(os.Stdout).Encode(ownUsage()))
		}
		if pprof.StopCPUProfile(); dir != "" {
			must(pprof.WriteHeapProfile(profile("heap")))
		}
		os.Exit(0)
	}()
	return mgr.Start(context.Background())
}

func ownUsage() usage {
	var rusage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &rusage))
	// Not rusage's peak: a child inherits that from its parent.
	u := usage{CPU: time.Duration(rusage.Utime.Nano() + rusage.Stime.Nano()), PeakMB: float64(value(value(procfs.Self()).NewStatus()).VmHWM) / 1e6}
	for _, family := range value(metrics.Registry.Gather()) {
		for _, m := range family.GetMetric() {
			switch count := m.GetCounter().GetValue(); family.GetName() {
			case "controller_runtime_reconcile_total":
				u.Passes += count
			case "rest_client_requests_total":
				u.Requests += count
				for _, label := range m.GetLabel() {
					if label.GetName() == "method" && label.GetValue() != http.MethodGet {
						u.Writes += count
					}
				}
			}
		}
	}
	return u
}

// process is a running controller.
type process struct {
	cmd     *exec.Cmd
	ask     io.WriteCloser
	answers *json.Decoder
}

func (b *bench) start(s style) *process {
	cmd := exec.CommandContext(b.ctx, value(os.Executable()), "-serve", s.name, "-workloads", b.workload) //nolint:gosec // Ourselves.
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+b.kubeconfig), os.Stderr
	p := &process{cmd: cmd, ask: value(cmd.StdinPipe()), answers: json.NewDecoder(value(cmd.StdoutPipe()))}
	must(cmd.Start())
	return p
}

func (p *process) usage() (u usage) {
	value(fmt.Fprintln(p.ask))
	must(p.answers.Decode(&u))
	return u
}

func (p *process) stop() {
	must(p.ask.Close())
	must(p.cmd.Wait())
}
