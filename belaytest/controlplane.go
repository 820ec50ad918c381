package belaytest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/belay-k8s/belay/internal/test/programs"
	"github.com/belay-k8s/belay/internal/test/tether"
)

// patience bounds each wait for the control plane. It is long because test machines are often overloaded.
const patience = 2 * time.Minute

const controllerManager = "kube-controller-manager"

// ErrNoControllerManager is returned by Start when Options.Controllers is set and the programs
// at hand lack kube-controller-manager, as setup-envtest's do.
var ErrNoControllerManager = errors.New("kube-controller-manager is missing: " +
	"put micromamba on PATH, or point KUBEBUILDER_ASSETS at a directory that has it")

// Options say what a control plane starts with.
type Options struct {
	// CRDPaths are files, or directories of files, with CRDs to install.
	CRDPaths []string

	// CRDs are installed as well.
	CRDs []*apiextensionsv1.CustomResourceDefinition

	// WebhookPaths are files, or directories of files, with webhook configurations to install. They are
	// pointed at a loopback address, where [Search.Webhooks] serves them.
	WebhookPaths []string

	// Controllers are the controllers of kube-controller-manager to run, such as "garbagecollector",
	// "namespace" and "disruption". By default it is not started.
	Controllers []string

	// AdmissionPolicies turns on the v1beta1 API of MutatingAdmissionPolicy, for a test of belay.FinalizerPolicy.
	// It needs Kubernetes 1.34 or later. By default it is as that version has it.
	AdmissionPolicies bool
}

// A ControlPlane is a real etcd and kube-apiserver on loopback, with RBAC on. It has no nodes, scheduler or
// kubelet. Its methods are safe for parallel tests.
type ControlPlane struct {
	// Config is an administrator's, with no client-side rate limit.
	Config *rest.Config

	env               *envtest.Environment
	programs          string
	tether            *tether.Tether
	controllerManager *tether.Process
	webhooks          sync.Mutex
	users             sync.Mutex // envtest's certificate authority is not safe for concurrent use
}

// Start runs a control plane until Stop is called or, except on Windows, this process ends. It never uses an
// existing cluster, whatever the environment says.
//
// The programs come from the directory KUBEBUILDER_ASSETS if that is set, else from conda-forge if micromamba is
// on PATH, else from setup-envtest. They are installed once, under [os.UserCacheDir].
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	bin, err := programs.Find(ctx)
	if err != nil {
		return nil, fmt.Errorf("installing the control plane's programs (set KUBEBUILDER_ASSETS to use your own): %w", err)
	}
	cp := &ControlPlane{programs: bin}
	if _, err := exec.LookPath(cp.program(controllerManager)); err != nil && len(opts.Controllers) > 0 {
		return nil, ErrNoControllerManager
	}
	if cp.tether, err = tether.New(); err != nil {
		return nil, err
	}
	if err := cp.start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the control plane from %s: %w", bin, err), cp.Stop())
	}
	return cp, nil
}

func (cp *ControlPlane) start(ctx context.Context, opts Options) (err error) {
	etcd := &envtest.Etcd{Out: cp.tether.Stdout, DataDir: filepath.Join(cp.tether.Dir, "data")}
	if etcd.Path, err = cp.tether.Wrap(cp.program("etcd")); err != nil {
		return err
	}
	server := &envtest.APIServer{Out: cp.tether.Stdout, CertDir: cp.tether.Dir}
	if server.Path, err = cp.tether.Wrap(cp.program("kube-apiserver")); err != nil {
		return err
	}
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("service-cluster-ip-range", "10.0.0.0/16").
		Set("endpoint-reconciler-type", "none"). // it refuses a loopback address
		Set("shutdown-send-retry-after", "true") // or an open watch holds up Stop for a minute
	if opts.AdmissionPolicies {
		server.Configure().Set("feature-gates", "MutatingAdmissionPolicy=true").Set("runtime-config", "admissionregistration.k8s.io/v1beta1=true")
	}

	cp.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{Etcd: etcd, APIServer: server, KubectlPath: cp.program("kubectl")},
		UseExistingCluster:       ptr.To(false),
		CRDInstallOptions:        crdOptions(opts.CRDs),
		CRDDirectoryPaths:        opts.CRDPaths,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: opts.WebhookPaths},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	if cp.Config, err = cp.env.Start(); err != nil {
		if cp.Config != nil { // the programs are up, and it is a CRD that failed
			return err
		}
		return cp.tether.Explain(err, "etcd", "kube-apiserver")
	}
	cp.Config.QPS = -1
	if len(opts.Controllers) == 0 {
		return nil
	}
	return cp.startControllerManager(ctx, opts.Controllers)
}

func (cp *ControlPlane) startControllerManager(ctx context.Context, controllers []string) (err error) {
	kubeconfig := filepath.Join(cp.tether.Dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600); err != nil {
		return err
	}
	cp.controllerManager, err = cp.tether.Start(cp.program(controllerManager),
		"--kubeconfig="+kubeconfig,
		"--controllers="+strings.Join(controllers, ","),
		"--kube-api-qps=500", "--kube-api-burst=1000",
		// It listens on nothing, so its Lease is the sign that it is up. No pause of the machine may cost it that.
		"--secure-port=0",
		"--leader-elect-lease-duration=48h", "--leader-elect-renew-deadline=47h", "--leader-elect-retry-period=1h",
	)
	if err != nil {
		return err
	}
	leases, err := coordinationv1client.NewForConfig(cp.Config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		select {
		case <-cp.controllerManager.Ended:
			return false, cp.tether.Explain(errors.New(controllerManager+" ended"), controllerManager)
		default:
			_, err := leases.Leases(metav1.NamespaceSystem).Get(ctx, controllerManager, metav1.GetOptions{})
			return err == nil, client.IgnoreNotFound(err)
		}
	})
}

// Stop ends the programs and removes their data, unless the control plane is from [Attach].
func (cp *ControlPlane) Stop() error {
	if cp.tether == nil { // it is attached
		return nil
	}
	if cp.controllerManager != nil {
		cp.controllerManager.Kill()
	}
	var err error
	if cp.env != nil {
		err = cp.env.Stop()
	}
	return errors.Join(err, cp.tether.Close())
}

// RestartAPIServer stops kube-apiserver, which ends every watch, and returns once a new one serves the same data at the
// same address. It disturbs every test that shares the control plane, and must not run beside another call of it or Stop.
func (cp *ControlPlane) RestartAPIServer() error {
	return cp.withoutAPIServer(func() error { return nil })
}

func (cp *ControlPlane) withoutAPIServer(f func() error) error {
	cp.users.Lock()
	defer cp.users.Unlock()
	server := cp.env.ControlPlane.APIServer
	if err := server.Stop(); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return cp.tether.Explain(err, "kube-apiserver")
	}
	return nil
}

// Kubeconfig returns the content of an administrator's kubeconfig file.
func (cp *ControlPlane) Kubeconfig() []byte { return cp.env.KubeConfig }

// Kubectl returns the path of the kubectl that came with the control plane.
func (cp *ControlPlane) Kubectl() string { return cp.env.ControlPlane.KubectlPath }

// User returns the configuration of a user who has no rights until some are bound to that name.
func (cp *ControlPlane) User(name string) (*rest.Config, error) {
	user, err := cp.addUser(name)
	if err != nil {
		return nil, err
	}
	return user.Config(), nil
}

// UserKubeconfig is [ControlPlane.User] as the content of a kubeconfig file, for another process.
func (cp *ControlPlane) UserKubeconfig(name string) ([]byte, error) {
	user, err := cp.addUser(name)
	if err != nil {
		return nil, err
	}
	return user.KubeConfig()
}

func (cp *ControlPlane) addUser(name string) (*envtest.AuthenticatedUser, error) {
	cp.users.Lock()
	defer cp.users.Unlock()
	return cp.env.AddUser(envtest.User{Name: name}, &rest.Config{QPS: -1})
}

// InstallCRDs installs or updates CRDs, and returns once they are served.
func (cp *ControlPlane) InstallCRDs(crds ...*apiextensionsv1.CustomResourceDefinition) error {
	_, err := envtest.InstallCRDs(cp.Config, crdOptions(crds))
	return err
}

func (cp *ControlPlane) program(name string) string { return filepath.Join(cp.programs, name) }

func crdOptions(crds []*apiextensionsv1.CustomResourceDefinition) envtest.CRDInstallOptions {
	opts := envtest.CRDInstallOptions{MaxTime: patience}
	for _, crd := range crds {
		opts.CRDs = append(opts.CRDs, crd.DeepCopy()) // envtest writes to them
	}
	return opts
}
