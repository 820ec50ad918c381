package belaytest_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

func plainSearch(faults ...belaytest.Fault) belaytest.Search {
	return belaytest.Search{Scheme: testrig.Scheme(), Independent: "create configmaps", Faults: faults}
}

func TestExploreCatchesEachKindOfBug(t *testing.T) {
	t.Parallel()
	// The runs mostly wait, so more go on at once than t.Parallel would allow.
	var all sync.WaitGroup
	defer all.Wait()
	for bug, want := range map[string]struct {
		fault   belaytest.Fault
		finding string
	}{
		"HOT-timestamp": {belaytest.FaultSlow, "hot loop"},
		"HOT-text":      {belaytest.FaultLasting, "hot loop"},
		"STUCK":         {belaytest.FaultLostReply, "widgets/w is stuck terminating"},
		"NOWAKE":        {belaytest.FaultConflict, "does not come to the state"},
		"LEAK":          {belaytest.FaultDelete, "(outside: /disks/w.* is left behind|secrets/login is stuck terminating)"},
		"RESERR":        {belaytest.FaultConflict, "a requeue together with an error"},
		"DUP":           {belaytest.FaultLostReply, "outside: /disks/w: there are 2, not 1"},
		"STATUS":        {belaytest.FaultConflict, `widgets/w status.conditions\[Ready\]`},
		"THROTTLE":      {belaytest.FaultThrottle, "ignores Retry-After"},
		"SWALLOW":       {belaytest.FaultError, "configmaps/[ab] is missing"},
		"BATCH":         {belaytest.FaultLasting, `"create configmaps NS.*" was never tried`},
		"BLOCK":         {belaytest.FaultHang, "no time limit"},
		"WATCH":         {belaytest.FaultForbidden, "nothing on the object says so"},
		"INUSE":         {belaytest.FaultDeleteNamespace, "outside: /disks/w.* is left behind"},
		"SILENT":        {belaytest.FaultLasting, "nothing on the object says so"},
		"SIZE":          {belaytest.FaultHugeError, "nothing on the object says so"},
	} {
		all.Go(func() {
			t.Run(bug, func(t *testing.T) {
				search := plainSearch(want.fault)
				search.Parallel = 6
				report, _ := cp.FirstFinding(t.Context(), search, life(bug))
				g := NewWithT(t)
				g.Expect(report).To(MatchRegexp(want.finding))
				g.Expect(report).NotTo(ContainSubstring("no fault at all"))
			})
		})
	}
	all.Go(func() {
		t.Run("LEAK-unowned", func(t *testing.T) {
			report, _ := cp.FirstFinding(t.Context(), plainSearch(), life("LEAK-unowned"))
			NewWithT(t).Expect(report).To(MatchRegexp(`no fault at all(?s:.*)configmaps/a is left behind`))
		})
	})
	all.Go(func() {
		t.Run("MEM", func(t *testing.T) {
			_, notes := cp.FirstFinding(t.Context(), plainSearch([]belaytest.Fault{}...), life("MEM"))
			NewWithT(t).Expect(notes).To(ConsistOf(ContainSubstring("caches all secrets whole")))
		})
	})
}

func TestExploreTheCorrectedTwin(t *testing.T) {
	t.Parallel()
	cp.Explore(t, plainSearch(append(belaytest.DefaultFaults(), belaytest.FaultForbidden)...), life(os.Getenv("BELAYTEST_BUG")))
}

func TestAFailureSaysHowToReplayIt(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
		cmd.Env = append(os.Environ(), "BELAYTEST_BUG=BLOCK")
		out, err := cmd.CombinedOutput()
		g.Expect(err).To(HaveOccurred(), "%s", out)
		return string(out)
	}
	out := run("-test.run", "^TestExploreTheCorrectedTwin$/^hang_step1_PUT")
	g.Expect(out).To(MatchRegexp(`timeline:(?s:.*)create widgets/w\n(?s:.*)PUT /disks/w: .* <- the fault: hang\n\s+replay it with`))
	replay := regexp.MustCompile(`go test -run '(.*)'`).FindStringSubmatch(out)
	g.Expect(replay[1]).To(Equal("^TestExploreTheCorrectedTwin$/^hang_step1_PUT-disks-w_1$"))
	g.Expect(out).To(ContainSubstring("1 runs in"))
}

// BenchmarkExplore reports fault runs a minute. Each run is a whole life of the corrected twin, and none may fail.
func BenchmarkExplore(b *testing.B) {
	for name, faults := range map[string][]belaytest.Fault{
		"most":       belaytest.DefaultFaults(belaytest.FaultHang, belaytest.FaultDeleteNamespace, belaytest.FaultSlow),
		"hangs":      {belaytest.FaultHang},
		"namespaces": {belaytest.FaultDeleteNamespace},
	} {
		b.Run(name, func(b *testing.B) {
			run, err := cp.Prepare(b.Context(), plainSearch(faults...), life(""))
			g, total := NewWithT(b), 0
			g.Expect(err).NotTo(HaveOccurred())
			for b.Loop() {
				runs, reports := run()
				g.Expect(reports).To(BeEmpty())
				total += runs
			}
			b.ReportMetric(float64(total)/b.Elapsed().Minutes(), "runs/min")
		})
	}
}

// fatal notes how a test would have ended.
type fatal struct {
	testing.TB
	ctx     context.Context //nolint:containedctx // As testing.T has one.
	message string
}

func (f *fatal) Context() context.Context          { return f.ctx }
func (f *fatal) Fatalf(format string, args ...any) { f.message = fmt.Sprintf(format, args...) }
func (f *fatal) Errorf(format string, args ...any) { f.Fatalf(format, args...) }

func TestEverydayAssertions(t *testing.T) {
	t.Parallel()
	g, ns, clock := NewWithT(t), cp.Namespace(t), belaytest.NewClock()
	c, err := client.New(cp.Config, client.Options{Scheme: testrig.Scheme()})
	g.Expect(err).NotTo(HaveOccurred())
	setup := func(mgr ctrl.Manager) error {
		return belay.For[*testrig.Widget](mgr, "test.belay.dev/everyday").Only(func(w *testrig.Widget) bool { return w.Namespace == ns }).
			Reconcile(func(ctx context.Context, c belay.Client, _ *testrig.Widget) error {
				return c.Need(ctx, client.ObjectKey{Namespace: ns, Name: "login"}, &corev1.Secret{})
			}).Complete()
	}
	obj := &testrig.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "w"}}
	g.Expect(c.Create(t.Context(), obj)).To(Succeed())

	config, recorder := belaytest.Record(cp.Config)
	cp.ManagerAs(t, config, ctrl.Options{Scheme: c.Scheme(), BaseContext: clock.Context}, setup)

	belaytest.Expect(t, c, obj).ToWaitFor("secrets/" + ns + "/login")
	recorder.ExpectNoCalls(t, func() { clock.Advance(5 * time.Minute) })
	clock.Advance(6 * time.Minute)
	belaytest.Expect(t, c, obj).ToBeStalled("NotFound")

	short, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	wrong := &fatal{TB: t, ctx: short}
	belaytest.Expect(wrong, c, obj).ToBeStalled("TooLarge")
	g.Expect(wrong.message).To(MatchRegexp(`is Overdue \(NotFound: .*\), and should be Stalled with the reason TooLarge`))
	recorder.ExpectNoCalls(wrong, func() {
		g.Expect(c.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "login"}})).To(Succeed())
		belaytest.Expect(t, c, obj).ToBeReady()
	})
	g.Expect(wrong.message).To(ContainSubstring("patch widgets/status"))
	g.Expect(c.Delete(t.Context(), obj)).To(Succeed())
	belaytest.Expect(t, c, obj).ToBeGone()
}
