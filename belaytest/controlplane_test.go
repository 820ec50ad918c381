package belaytest_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

var cp *belaytest.ControlPlane

const childVariable = "BELAYTEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		runUntilKilled()
	}
	utilruntime.Must(v1.AddToScheme(scheme.Scheme))
	belaytest.Main(m, &cp, belaytest.Options{
		CRDPaths:    []string{crds},
		CRDs:        []*apiextensionsv1.CustomResourceDefinition{testrig.CRD(testrig.GroupVersion.Group)},
		Controllers: []string{"garbagecollector"},
	})
}

func runUntilKilled() {
	cp, err := belaytest.Start(context.Background(), belaytest.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(cp.Config.Host)
	_, _ = os.Stdin.Read(make([]byte, 1))
	panic(cp.Stop())
}

func TestControlPlaneIsOurOwnAndDiesWithUs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("programs are not tied to their parent on Windows")
	}
	t.Parallel()
	g := NewWithT(t)
	tmp := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childVariable+"=1", "TMPDIR="+tmp,
		"USE_EXISTING_CLUSTER=true", "KUBECONFIG="+filepath.Join(tmp, "absent"), "KUBERNETES_SERVICE_HOST=")
	child.Stderr = t.Output()
	_, err := child.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	out, err := child.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(child.Start()).To(Succeed())
	host, err := bufio.NewReader(out).ReadString('\n')
	g.Expect(err).NotTo(HaveOccurred())
	server, err := url.Parse(strings.TrimSpace(host))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(net.ParseIP(server.Hostname()).IsLoopback()).To(BeTrue())
	dial := func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Host)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	data := func() ([]string, error) { return filepath.Glob(filepath.Join(tmp, "belay-*")) }
	g.Expect(dial()).To(Succeed())
	g.Expect(data()).To(HaveLen(1))

	g.Expect(child.Process.Kill()).To(Succeed())
	g.Expect(child.Wait()).NotTo(Succeed())
	g.Eventually(dial, time.Minute).ShouldNot(Succeed())
	g.Eventually(data, time.Minute).Should(BeEmpty())
}

func TestUserHasNoRights(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cfg, err := cp.User("nobody")
	g.Expect(err).NotTo(HaveOccurred())
	_, err = kubernetes.NewForConfigOrDie(cfg).CoreV1().Pods(cp.Namespace(t)).List(t.Context(), metav1.ListOptions{})
	g.Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
}

func TestControllersRun(t *testing.T) {
	t.Parallel()
	cp.NeedControllers(t)
	g := NewWithT(t)
	maps := kubernetes.NewForConfigOrDie(cp.Config).CoreV1().ConfigMaps(cp.Namespace(t))
	_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:            "orphan",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}},
	}}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(func() error {
		_, err := maps.Get(t.Context(), "orphan", metav1.GetOptions{})
		return err
	}, time.Minute, 50*time.Millisecond).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestStartNamesAnUnknownController(t *testing.T) {
	t.Parallel()
	cp.NeedControllers(t)
	_, err := belaytest.Start(t.Context(), belaytest.Options{Controllers: []string{"garbage"}})
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("is not in the list of known controllers")))
}

func TestManagerCanBeRestarted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	for range 2 {
		ran, done := context.WithCancel(t.Context())
		stop := cp.Manager(t, ctrl.Options{}, func(mgr ctrl.Manager) error {
			return ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).
				Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) {
					done()
					return ctrl.Result{}, nil
				}))
		})
		g.Eventually(ran.Done(), time.Minute).Should(BeClosed())
		stop()
	}
}

func TestStartNamesWhatIsMissing(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", dir)

	_, err := belaytest.Start(t.Context(), belaytest.Options{})
	g.Expect(err).To(MatchError(ContainSubstring(filepath.Join(dir, "etcd"))))
	_, err = belaytest.Start(t.Context(), belaytest.Options{Controllers: []string{"namespace"}})
	g.Expect(err).To(MatchError(belaytest.ErrNoControllerManager))
}
