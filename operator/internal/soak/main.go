// Command soak runs all five controllers under churn while leaders are killed or frozen, the API server restarts, etcd
// is restored and the simulators fail.
// It exits with 1 if anything is lost, duplicated or left stuck, or if memory grows. Run it with make soak.
//
// Each controller's churn, faults and audit are in a file of its own, such as ipam.go. rivals.go is another run, of ipam alone.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

// A workload is what one controller is put through. Its objects are in the namespace of the controller's name.
type workload struct {
	controller string
	// flags are for each of the two replicas.
	flags [2][]string
	// live plays one life, and workers is how many go on at a time. As many again last for the whole soak.
	live    func(context.Context, *life)
	workers int
	// stillbirth deletes an object as soon as it is made, so that the DELETE races the controller's first writes.
	stillbirth func(context.Context, *life)
	// rollback may be nil.
	rollback rollback
	// faults each break a simulator until mend is called.
	faults []func(context.Context) (mend func())
	// audit checks, once every life has ended, that nothing is left.
	audit func(context.Context, *life)

	lives, stillbirths, outages atomic.Int64
	replicas                    replicas
}

type soak struct {
	operator, etcdutl, config, logs string
	duration                        time.Duration
	claims                          int

	cluster *deploy.Cluster
	// churner is the client of ordinary lives, whose requests wait while held is locked. Those of unheld do not.
	churner, unheld client.Client
	held            sync.RWMutex
	workloads       []*workload
	began           time.Time
	// tasks last as long as the soak, which the first failure ends.
	tasks *errgroup.Group
	// births is locked across a restore. An object that loses its finalizer to one, and is deleted at once, cannot be cleaned up.
	births sync.RWMutex
	// outage is held while the API server restarts.
	outage             sync.RWMutex
	restarts, restores int
}

func main() {
	var s soak
	flag.StringVar(&s.operator, "operator", "bin/belay-operator", "the operator's program")
	flag.StringVar(&s.etcdutl, "etcdutl", "bin/etcdutl", "the program that restores etcd")
	flag.StringVar(&s.config, "config", "config", "the directory with the manifests")
	flag.StringVar(&s.logs, "logs", "bin/soak-logs", "the directory that gets each replica's log")
	flag.DurationVar(&s.duration, "duration", 10*time.Minute, "how long the churn lasts; leaders are killed in its first half, and memory is measured in its second")
	flag.IntVar(&s.claims, "claims", 0, "if set, two ipam operators at once serve this many claims on each back end, in place of the churn")
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := s.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "soak failed: %v\nThe replicas' logs are in %s.\n", err, s.logs)
		os.Exit(1)
	}
	fmt.Println("Nothing was lost, duplicated or left stuck.")
}

func (s *soak) run(ctx context.Context) (err error) {
	s.began = time.Now()
	s.say("Real: etcd, kube-apiserver and belay-operator, on loopback. Simulated: kubelets, Multus, OKE, Infoblox and Cluster Autoscaler.")
	if s.operator, err = filepath.Abs(s.operator); err != nil {
		return err
	}
	if err := os.MkdirAll(s.logs, 0o750); err != nil {
		return err
	}
	crds, err := capi.CRDs(ctx)
	if err != nil {
		return err
	}
	if s.cluster, err = deploy.Start(ctx, belaytest.Options{CRDs: append([]*apiextensionsv1.CustomResourceDefinition{kubelet.MultusCRD()}, crds...)}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.cluster.Stop()) }()
	if err := s.cluster.InstallAll(ctx, s.config); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), ipamv1.AddToScheme(scheme), kubelet.AddToScheme(scheme)); err != nil {
		return err
	}
	if s.unheld, err = client.New(s.cluster.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	holdable := rest.CopyConfig(s.cluster.Config)
	holdable.Wrap(func(next http.RoundTripper) http.RoundTripper { return holder{&s.held, next} })
	if s.churner, err = client.New(holdable, client.Options{Scheme: scheme, Mapper: s.unheld.RESTMapper()}); err != nil {
		return err
	}

	ctx, finish := context.WithCancel(ctx)
	defer finish()
	s.tasks, ctx = errgroup.WithContext(ctx)
	play := s.play
	if s.claims > 0 {
		play = s.playRivals
	}
	s.tasks.Go(func() error {
		if err := play(ctx); err != nil {
			return err
		}
		finish()
		return nil
	})
	return s.tasks.Wait()
}

func (s *soak) play(ctx context.Context) error {
	setup := &life{soak: s, client: s.churner, name: "set-up"}
	for _, prepare := range []func(context.Context, *life) *workload{network, ipam, node, oke, addon} {
		w := prepare(ctx, setup)
		if setup.err != nil {
			return setup.err
		}
		s.workloads = append(s.workloads, w)
		s.keepReplicas(ctx, w)
	}
	for _, w := range s.workloads {
		if _, _, err := w.replicas.pair(ctx); err != nil {
			return err
		}
	}

	s.say("Five leaders and five standbys are up. The churn starts.")
	churning, stop := context.WithCancel(ctx)
	defer stop()
	var busy sync.WaitGroup
	for _, w := range s.workloads {
		s.churn(ctx, churning, &busy, w)
	}
	for half := time.Now().Add(s.duration / 2); s.restarts == 0 || time.Now().Before(half); {
		if err := s.disturb(ctx); err != nil {
			return err
		}
	}
	s.say("No more kills: the churn and the simulators' faults go on, and memory is measured.")
	memory, err := s.watchMemory(ctx, s.duration/2)
	if err != nil {
		return err
	}

	s.say("The churn ends. Each life must finish, and leave nothing.")
	stop()
	busy.Wait()
	audit := &life{soak: s, client: s.churner, name: "the audit"}
	for _, w := range s.workloads {
		w.audit(ctx, audit)
	}
	if audit.err != nil {
		return audit.err
	}
	return s.report(memory)
}

// churn plays a workload's lives and faults until churning ends. A life that has begun goes on to its end.
func (s *soak) churn(ctx, churning context.Context, busy *sync.WaitGroup, w *workload) {
	repeat := func(f func() error) {
		busy.Add(1)
		s.tasks.Go(func() (err error) {
			defer busy.Done()
			for err == nil && churning.Err() == nil {
				err = f()
			}
			return err
		})
	}
	live := func(hold func()) error {
		// No name comes twice, so whatever is kept for each object adds up.
		n := w.lives.Add(1)
		l := &life{soak: s, client: s.churner, name: fmt.Sprint(w.controller, n), even: n%2 == 0, hold: hold}
		w.live(ctx, l)
		return l.err
	}
	for range w.workers {
		repeat(func() error { return live(func() { pause(churning, upTo(2*time.Second)) }) })
		repeat(func() error { return live(func() { <-churning.Done() }) })
	}
	repeat(func() error {
		n := w.stillbirths.Add(1)
		l := &life{soak: s, client: s.churner, name: fmt.Sprint(w.controller, "-stillborn", n), even: n%2 == 0}
		s.births.RLock()
		w.stillbirth(ctx, l)
		s.births.RUnlock()
		pause(churning, upTo(500*time.Millisecond))
		return l.err
	})
	if len(w.faults) == 0 {
		return
	}
	repeat(func() error {
		if pause(churning, 5*time.Second+upTo(20*time.Second)) {
			mend := w.faults[w.outages.Add(1)%int64(len(w.faults))](ctx)
			pause(churning, time.Second+upTo(4*time.Second))
			mend()
		}
		return nil
	})
}

func (s *soak) say(format string, args ...any) {
	fmt.Printf("%4.0fs  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func upTo(d time.Duration) time.Duration { return rand.N(d) } //nolint:gosec // No secret.
