package belaytest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Main is the body of a TestMain: it starts a control plane in *cp, runs the tests, stops it, checks that no
// goroutine was left behind, and exits.
//
//	var cp *belaytest.ControlPlane
//
//	func TestMain(m *testing.M) {
//		belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"../config/crd"}})
//	}
//
// Where there is no kube-controller-manager the tests run without it; see [ControlPlane.NeedControllers].
// Logs are dropped unless ctrl.SetLogger was called first, or a manager is given a Logger.
func Main(m *testing.M, cp **ControlPlane, opts Options) {
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	code, err := runTests(m, cp, opts)
	if err != nil {
		fmt.Fprintln(os.Stderr, "belaytest:", err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M, cp **ControlPlane, opts Options) (code int, err error) {
	before := goleak.IgnoreCurrent()
	*cp, err = Start(context.Background(), opts)
	if errors.Is(err, ErrNoControllerManager) {
		opts.Controllers = nil
		*cp, err = Start(context.Background(), opts)
	}
	if err != nil {
		return 0, err
	}
	code = m.Run()
	if err := (*cp).Stop(); err != nil || code != 0 {
		return code, err
	}
	return 0, findLeaks(before)
}

// NeedControllers skips the test if kube-controller-manager is not running.
func (cp *ControlPlane) NeedControllers(t testing.TB) {
	t.Helper()
	if cp.controllerManager == nil {
		t.Skipf("Options.Controllers is empty, or %v", ErrNoControllerManager)
	}
}

// Namespace creates a namespace for one test. It is not deleted: it goes with the control plane.
func (cp *ControlPlane) Namespace(t testing.TB) string {
	t.Helper()
	core, err := corev1client.NewForConfig(cp.Config)
	if err != nil {
		t.Fatal(err)
	}
	ns, err := core.Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	return ns.Name
}

// Manager builds a manager, passes it to setup, and runs it as an administrator until stop is called or the
// test ends. The test fails if the manager does. Metrics are not served unless opts gives an address, and
// controllers' names may repeat, so that a test can restart one.
func (cp *ControlPlane) Manager(t testing.TB, opts ctrl.Options, setup func(ctrl.Manager) error) (stop func()) {
	t.Helper()
	return cp.ManagerAs(t, cp.Config, opts, setup)
}

// ManagerAs is Manager under another configuration, such as a [ControlPlane.User]'s.
func (cp *ControlPlane) ManagerAs(t testing.TB, cfg *rest.Config, opts ctrl.Options, setup func(ctrl.Manager) error) (stop func()) {
	t.Helper()
	mgr, err := ctrl.NewManager(rest.CopyConfig(cfg), forTests(opts))
	if err != nil {
		t.Fatalf("building the manager: %v", err)
	}
	if err := setup(mgr); err != nil {
		t.Fatalf("setting up the manager: %v", err)
	}
	stop = runManager(mgr, func(err error) { t.Errorf("the manager failed: %v", err) })
	t.Cleanup(stop)
	return stop
}

func forTests(opts ctrl.Options) ctrl.Options {
	if opts.Metrics.BindAddress == "" {
		opts.Metrics.BindAddress = "0"
	}
	opts.Controller.SkipNameValidation = ptr.To(true)
	return opts
}

func runManager(mgr ctrl.Manager, failed func(error)) (stop func()) {
	// Not a test's context: that ends before the test's cleanups, which may still need the controllers.
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			failed(err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
