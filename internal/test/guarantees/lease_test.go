//go:build unix

package guarantees_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
)

// envLeader makes the test binary a busy leader in the namespace that it names.
const (
	envLeader     = "BELAY_TEST_LEADER"
	leaseName     = "leader"
	leaseDuration = 5 * time.Second
)

func init() {
	if namespace := os.Getenv(envLeader); namespace != "" {
		log.Fatal(runLeader(namespace))
	}
}

func electing(options ctrl.Options, namespace string) ctrl.Options {
	options.LeaderElection, options.LeaderElectionID, options.LeaderElectionNamespace = true, leaseName, namespace
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = ptr.To(leaseDuration), ptr.To(4*time.Second), ptr.To(200*time.Millisecond)
	options.Metrics = metricsserver.Options{BindAddress: "0"}
	return options
}

// runLeader does each kind of work again and again, and prints when it began and whether it succeeded. It outlives
// its manager, which gives up at once if it was frozen during a renewal, and otherwise after RenewDeadline.
func runLeader(namespace string) error {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	life := ctrl.SetupSignalHandler()
	mgr, err := belay.NewFencedManager(ctrl.GetConfigOrDie(), electing(ctrl.Options{
		Scheme: scheme, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
	}, namespace))
	if err != nil {
		return err
	}
	remote, err := belay.Connect(life, ctrl.GetConfigOrDie())
	if err != nil {
		return err
	}
	limits := budget.New("leader", budget.Options{})
	err = belay.For[*Widget](mgr, "test.belay.dev/leader").OnlyConditions().Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		ctx = context.WithoutCancel(ctx)
		write := func(ctx context.Context, c client.Client) error {
			return c.Patch(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a"}}, mergePatch("{}"))
		}
		all := map[string]func() error{
			"write":  func() error { return write(ctx, c) },
			"plain":  func() error { return write(life, mgr.GetClient()) },
			"remote": func() error { return write(ctx, remote.Client(c)) },
			"call":   func() error { return limits.Do(ctx, "cloud", "", func(context.Context) error { return nil }) },
			"read":   func() error { return mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(w), &Widget{}) },
			"review": func() error {
				return mgr.GetClient().Create(ctx, &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}})
			},
		}
		for range time.Tick(20 * time.Millisecond) {
			for kind, work := range all {
				began := time.Now().UnixNano()
				fmt.Println(began, kind, work() == nil)
			}
		}
		return nil
	}).Complete()
	if err != nil {
		return err
	}
	err = mgr.Start(life)
	<-life.Done()
	return err
}

// leader is that process.
type leader struct {
	*os.Process
	ended chan struct{}
	mu    sync.Mutex
	// latest is when each kind of work last began, by its result, as in "write true".
	latest map[string]time.Time
}

func (r *rig) leader() *leader {
	r.account("a")
	r.widget("w")
	kubeconfig := filepath.Join(r.t.TempDir(), "kubeconfig")
	r.Expect(os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())
	cmd := exec.CommandContext(r.ctx, os.Args[0])
	cmd.Env = append(os.Environ(), envLeader+"="+r.ns, "KUBECONFIG="+kubeconfig)
	out, err := cmd.StdoutPipe()
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(cmd.Start()).To(Succeed())
	l := &leader{Process: cmd.Process, ended: make(chan struct{}), latest: map[string]time.Time{}}
	go func() {
		defer close(l.ended)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			var began int64
			var kind, result string
			_, _ = fmt.Sscan(lines.Text(), &began, &kind, &result)
			l.mu.Lock()
			l.latest[kind+" "+result] = time.Unix(0, began)
			l.mu.Unlock()
		}
		_ = cmd.Wait()
	}()
	r.t.Cleanup(func() { <-l.ended })
	r.Eventually(l.since).WithArguments(time.Time{}).Should(ContainElements("write true", "plain true", "remote true", "call true", "read true", "review true"))
	return l
}

func (l *leader) since(t time.Time) (work []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for what, began := range l.latest {
		if began.After(t) {
			work = append(work, what)
		}
	}
	return work
}

func TestALeaderThatWasFrozenPastItsLeaseOnlyReads(t *testing.T) {
	r := newRig(t)
	old := r.leader()
	standby, err := belay.NewFencedManager(cp.Config, electing(r.options, r.ns))
	r.Expect(err).NotTo(HaveOccurred())
	go func() { _ = standby.Start(r.ctx) }()
	r.Expect(standby.GetClient().Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: r.meta("b")})).To(Succeed(), "a standby has no Lease to lose")

	r.Expect(old.Signal(syscall.SIGSTOP)).To(Succeed())
	r.Eventually(standby.Elected()).Should(BeClosed())
	thawed := time.Now()
	r.Expect(old.Signal(syscall.SIGCONT)).To(Succeed())
	r.Eventually(func() int { return len(old.since(thawed)) }).Should(BeNumerically(">=", 6))
	r.Consistently(old.since).WithArguments(thawed).Should(ConsistOf("write false", "plain false", "remote false", "call false", "read true", "review true"))
}
