package guarantees_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/state"
)

// envOperator makes the test binary an operator for the namespace that it names.
const (
	envOperator      = "BELAY_TEST_OPERATOR"
	operatorDeadline = 3 * time.Second
)

func runOperator(namespace string) error {
	ctrl.SetLogger(logr.Discard())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
	})
	if err != nil {
		return err
	}
	if err := belay.For[*Widget](mgr, "test.belay.dev/process").Reconcile(needs("login")).Deadline(operatorDeadline).Complete(); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

// process starts that operator, and returns a function that sends it SIGKILL.
func (r *rig) process() (kill func()) {
	kubeconfig := filepath.Join(r.t.TempDir(), "kubeconfig")
	r.Expect(os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())
	cmd := exec.CommandContext(r.ctx, os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), envOperator+"="+r.ns, "KUBECONFIG="+kubeconfig), os.Stderr
	r.Expect(cmd.Start()).To(Succeed())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	r.t.Cleanup(kill)
	return kill
}

// acrossAKill kills the operator during a wait, and returns the wait's record before and after it became overdue.
func (r *rig) acrossAKill(name string) (before, after state.Record) {
	kill := r.process()
	w := r.widget(name)
	r.Eventually(func() any { return r.condition(w, belay.ConditionProgress) }).ShouldNot(BeNil())
	before = state.Lead(state.ReadRecords(r.get(w).Status.Conditions))
	r.Eventually(time.Now).Should(BeTemporally(">", before.Waits[0].Since)) // a new clock would now differ
	kill()
	kill = r.process()
	r.await(w, belaytest.Overdue, "NotFound")
	kill()
	return before, state.Lead(state.ReadRecords(r.get(w).Status.Conditions))
}

func TestG3ADeadlineSurvivesAKill(t *testing.T) {
	r := newRig(t)
	before, after := r.acrossAKill("w")
	r.Expect(after).To(And(HaveField("Waits", before.Waits), HaveField("Deadline", before.Deadline)))
}

// BenchmarkDeadlineAcrossAKill reports how long after its stored deadline an object was seen to be overdue.
func BenchmarkDeadlineAcrossAKill(b *testing.B) {
	r := newRig(b)
	var worst time.Duration
	for n := 0; b.Loop(); n++ {
		before, _ := r.acrossAKill(fmt.Sprint("w", n))
		worst = max(worst, time.Since(before.Deadline))
	}
	b.ReportMetric(worst.Seconds()*1000, "worst-ms-late")
	b.ReportMetric(0, "ns/op")
}
