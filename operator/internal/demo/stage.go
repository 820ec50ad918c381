package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	webappv1 "github.com/belay-k8s/belay/examples/webapp/api/v1"
	"github.com/belay-k8s/belay/internal/test/tether"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim"
)

// A stage is what scenes play on. After the first failure its methods do nothing, so a scene reads as its story.
type stage struct {
	opts       options
	out        io.Writer
	cp         *belaytest.ControlPlane
	client     client.WithWatch
	kubeconfig string
	err        error

	// lastOperator holds the log that is most likely to explain a failure.
	lastOperator  *tether.Tether
	lastProgram   string
	operatorEnded <-chan struct{}
	closers       []func() error

	acted   time.Time
	changes chan change
	states  map[string]change
}

func newStage(ctx context.Context, opts options, out io.Writer) (*stage, error) {
	operator, err := filepath.Abs(opts.operator)
	if err != nil {
		return nil, err
	}
	opts.operator = operator
	cp, err := belaytest.Start(ctx, belaytest.Options{CRDPaths: []string{filepath.Join(opts.config, "crd"), opts.webappConfig("crd")}})
	if err != nil {
		return nil, err
	}
	s := &stage{opts: opts, out: out, cp: cp, closers: []func() error{cp.Stop}, changes: make(chan change, 1024), states: map[string]change{}}
	scheme := runtime.NewScheme()
	s.do(func() error {
		return errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), webappv1.AddToScheme(scheme))
	})
	s.do(func() (err error) {
		s.client, err = client.NewWithWatch(cp.Config, client.Options{Scheme: scheme})
		return err
	})
	s.do(func() error {
		files, err := s.tether()
		if err != nil {
			return err
		}
		s.kubeconfig = filepath.Join(files.Dir, "kubeconfig")
		return os.WriteFile(s.kubeconfig, cp.Kubeconfig(), 0o600)
	})
	if s.err != nil {
		return nil, errors.Join(s.err, s.close())
	}
	return s, nil
}

func (s *stage) do(f func() error) {
	if s.err == nil {
		s.err = f()
	}
}

func (s *stage) create(ctx context.Context, objects ...client.Object) {
	for _, obj := range objects {
		s.do(func() error { return s.client.Create(ctx, obj) })
	}
}

func (s *stage) patch(ctx context.Context, obj client.Object, text string) {
	s.do(func() error { return s.client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(text))) })
}

func (s *stage) setStatus(ctx context.Context, obj client.Object, format string, args ...any) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":`+format+`}`, args...))
	s.do(func() error { return s.client.Status().Patch(ctx, obj, patch) })
}

// startOperator runs one controller in a process of its own, with no rights but its generated role's and those for its Lease.
func (s *stage) startOperator(ctx context.Context, controller string, flags ...string) {
	s.do(func() error {
		return s.cp.Grant(ctx, "belay-"+controller, filepath.Join(s.opts.config, "rbac", "leader-election", "role.yaml"))
	})
	s.start(ctx, s.opts.operator, "belay-"+controller, filepath.Join(s.opts.config, "rbac", controller, "role.yaml"), append(flags, "--controllers="+controller)...)
}

func (s *stage) start(ctx context.Context, program, user, role string, flags ...string) {
	s.do(func() error { return s.cp.Grant(ctx, user, role) })
	s.lastProgram = program
	s.do(func() (err error) {
		if s.lastOperator, err = s.tether(); err != nil {
			return err
		}
		config, err := s.cp.UserKubeconfig(user)
		if err != nil {
			return err
		}
		kubeconfig := filepath.Join(s.lastOperator.Dir, "kubeconfig")
		if err := os.WriteFile(kubeconfig, config, 0o600); err != nil {
			return err
		}
		process, err := s.lastOperator.Start(program, append(flags, "--kubeconfig="+kubeconfig)...)
		if err != nil {
			return err
		}
		s.operatorEnded = process.Ended
		s.closers = append(s.closers, func() error { process.Kill(); return nil })
		return nil
	})
}

// simulate runs a simulator's controllers, which see only the given namespace.
func (s *stage) simulate(ctx context.Context, namespace string, setup func(ctrl.Manager) error) {
	s.do(func() error {
		mgr, err := sim.Manager(s.cp.Config, namespace, setup)
		if err != nil {
			return err
		}
		s.background(ctx, mgr.Start)
		return nil
	})
}

// background runs f until the stage closes.
func (s *stage) background(ctx context.Context, f func(context.Context) error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	var err error
	running.Go(func() { err = f(ctx) })
	s.closers = append(s.closers, func() error {
		cancel()
		running.Wait()
		return err
	})
}

func (s *stage) tether() (*tether.Tether, error) {
	t, err := tether.New()
	if err == nil {
		s.closers = append(s.closers, t.Close)
	}
	return t, err
}

func (s *stage) explain() error {
	if s.lastOperator == nil {
		return s.err
	}
	return s.lastOperator.Explain(s.err, s.lastProgram)
}

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	if err != nil {
		return fmt.Errorf("stopping: %w", err)
	}
	return nil
}
