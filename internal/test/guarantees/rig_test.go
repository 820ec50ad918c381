package guarantees_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8stypes "k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

type (
	Widget  = testrig.Widget
	builder = belay.Builder[*Widget]
)

var (
	cp     *belaytest.ControlPlane
	scheme = testrig.Scheme()
)

func TestMain(m *testing.M) {
	if namespace := os.Getenv(envOperator); namespace != "" {
		log.Fatal(runOperator(namespace))
	}
	belaytest.Main(m, &cp, belaytest.Options{
		CRDs:              []*apiextensionsv1.CustomResourceDefinition{testrig.CRD(testrig.GroupVersion.Group)},
		Controllers:       []string{"garbagecollector"},
		AdmissionPolicies: true,
	})
}

// rig is one test's namespace, with a controller whose clock is frozen and whose requests are tapped.
type rig struct {
	*WithT
	t       testing.TB
	ctx     context.Context //nolint:containedctx // The test's.
	ns      string
	name    string
	api     client.Client
	config  *rest.Config
	options ctrl.Options
	tap     *apicall.Tap
	clock   *belaytest.Clock
	// passes counts the calls of functions wrapped by counted.
	passes atomic.Int64

	mu   sync.Mutex
	logs []string
}

func newRig(t testing.TB) *rig {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	r := &rig{WithT: NewWithT(t), t: t, ctx: t.Context(), ns: cp.Namespace(t), config: cp.Config, tap: &apicall.Tap{}, clock: belaytest.NewClock().Freeze()}
	r.SetDefaultEventuallyTimeout(time.Minute)
	r.SetDefaultEventuallyPollingInterval(10 * time.Millisecond)
	r.SetDefaultConsistentlyDuration(150 * time.Millisecond)
	r.name = "test.belay.dev/" + r.ns
	var err error
	r.api, err = client.New(cp.Config, client.Options{Scheme: scheme})
	r.Expect(err).NotTo(HaveOccurred())
	r.options = ctrl.Options{Scheme: scheme, BaseContext: r.clock.Context, Logger: funcr.New(func(_, line string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.logs = append(r.logs, line)
	}, funcr.Options{})}
	return r
}

func (r *rig) manager(setup func(ctrl.Manager) error) (stop func()) {
	r.t.Helper()
	return cp.ManagerAs(r.t, r.tap.Wrap(r.config), r.options, setup)
}

// start runs a controller for the widgets of the test's namespace.
func (r *rig) start(describe func(*builder)) (stop func()) {
	r.t.Helper()
	return r.manager(func(mgr ctrl.Manager) error {
		b := belay.For[*Widget](mgr, r.name).Only(func(w *Widget) bool { return w.Namespace == r.ns })
		describe(b)
		return b.Complete()
	})
}

func (r *rig) reconcile(f belay.Func[*Widget]) (stop func()) {
	r.t.Helper()
	return r.start(func(b *builder) { b.Reconcile(r.counted(f)) })
}

func (r *rig) counted(f belay.Func[*Widget]) belay.Func[*Widget] {
	return func(ctx context.Context, c belay.Client, w *Widget) error {
		defer r.passes.Add(1)
		return f(ctx, c, w)
	}
}

func succeed(context.Context, belay.Client, *Widget) error { return nil }

// script is a function whose result the test sets.
type script struct {
	err   atomic.Pointer[error]
	calls atomic.Int64
}

func returning(err error) *script {
	s := &script{}
	s.set(err)
	return s
}

func (s *script) set(err error) { s.err.Store(&err) }

func (s *script) run(context.Context, belay.Client, *Widget) error {
	defer s.calls.Add(1)
	return *s.err.Load()
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.ns, Name: name}
}
func (r *rig) key(name string) client.ObjectKey { return client.ObjectKey{Namespace: r.ns, Name: name} }

func (r *rig) create(objs ...client.Object) {
	r.t.Helper()
	for _, obj := range objs {
		r.Expect(r.api.Create(r.ctx, obj)).To(Succeed())
	}
}

func (r *rig) widget(name string, finalizers ...string) *Widget {
	r.t.Helper()
	w := &Widget{ObjectMeta: r.meta(name)}
	w.Finalizers = finalizers
	r.create(w)
	return w
}

func (r *rig) secret(name string) *corev1.Secret {
	r.t.Helper()
	s := &corev1.Secret{ObjectMeta: r.meta(name)}
	r.create(s)
	return s
}

// account makes a small object of a kind that the manager caches whole.
func (r *rig) account(name string) *corev1.ServiceAccount {
	r.t.Helper()
	a := &corev1.ServiceAccount{ObjectMeta: r.meta(name)}
	r.create(a)
	return a
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(k8stypes.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (r *rig) patch(obj client.Object, format string, args ...any) {
	r.t.Helper()
	r.Expect(r.api.Patch(r.ctx, status.Clone(obj), mergePatch(format, args...))).To(Succeed())
}

func (r *rig) annotate(obj client.Object, key, value string) {
	r.t.Helper()
	r.patch(obj, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

var touches atomic.Int64

func (r *rig) touch(obj client.Object) {
	r.t.Helper()
	r.annotate(obj, "touched", fmt.Sprint(touches.Add(1)))
}

func (r *rig) editSpec(w *Widget) {
	r.t.Helper()
	r.patch(w, `{"spec":{"edit":"%d"}}`, touches.Add(1))
}

func (r *rig) delete(obj client.Object) {
	r.t.Helper()
	r.Expect(r.api.Delete(r.ctx, obj)).To(Succeed())
}

func (r *rig) get(w *Widget) *Widget {
	r.t.Helper()
	current := &Widget{}
	r.Expect(r.api.Get(r.ctx, client.ObjectKeyFromObject(w), current)).To(Succeed())
	return current
}

func (r *rig) condition(w *Widget, conditionType string) *metav1.Condition {
	r.t.Helper()
	return meta.FindStatusCondition(r.get(w).Status.Conditions, conditionType)
}

// await waits for a state and a reason, and returns the message. Every status
// that it sees on the way must be one that kstatus reads as we mean it.
func (r *rig) await(w *Widget, state belaytest.State, reason string) (message string) {
	r.t.Helper()
	r.Eventually(func() string {
		current := r.get(w)
		r.checkKstatus(current)
		ready := meta.FindStatusCondition(current.Status.Conditions, belay.ConditionReady)
		if ready == nil || ready.ObservedGeneration < current.Generation && current.DeletionTimestamp == nil {
			return "not yet seen"
		}
		message = ready.Message
		return fmt.Sprintf("%s/%s: %s", status.StateOf(current.Status.Conditions), ready.Reason, message)
	}).Should(HavePrefix("%s/%s: ", state, reason))
	return message
}

func (r *rig) awaitReady(w *Widget) {
	r.t.Helper()
	r.await(w, belaytest.Ready, "Reconciled")
}

func (r *rig) checkKstatus(w *Widget) {
	r.t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(w)
	r.Expect(err).NotTo(HaveOccurred())
	got, err := kstatus.Compute(&unstructured.Unstructured{Object: content})
	r.Expect(err).NotTo(HaveOccurred())
	conditions := w.Status.Conditions
	want := kstatus.InProgressStatus
	switch state := status.StateOf(conditions); {
	case w.DeletionTimestamp != nil:
		want = kstatus.TerminatingStatus
	case w.Status.ObservedGeneration != w.Generation:
	case state == belaytest.Ready:
		want = kstatus.CurrentStatus
	case state == belaytest.Stalled || state == belaytest.Overdue:
		want = kstatus.FailedStatus
	}
	r.Expect(got.Status).To(Equal(want), "kstatus of %+v", w.Status)
	r.Expect(meta.IsStatusConditionTrue(conditions, belay.ConditionStalled) && meta.IsStatusConditionTrue(conditions, belay.ConditionReconciling)).To(BeFalse())
}

func (r *rig) awaitGone(obj client.Object) {
	r.t.Helper()
	r.Eventually(func() error { return r.api.Get(r.ctx, client.ObjectKeyFromObject(obj), status.Clone(obj)) }).
		Should(MatchError(apierrors.IsNotFound, "NotFound"))
}

// awaitPasses waits for exactly n passes, and sees that no more follow.
func (r *rig) awaitPasses(n int) {
	r.t.Helper()
	r.awaitCount(&r.passes, n)
}

func (r *rig) awaitCount(count *atomic.Int64, n int) {
	r.t.Helper()
	r.Eventually(count.Load).Should(BeNumerically(">=", n))
	r.Consistently(count.Load).Should(BeEquivalentTo(n))
}

// nextAlarm waits for an alarm that is still to come, and returns how far off it is.
func (r *rig) nextAlarm() time.Duration {
	r.t.Helper()
	var d time.Duration
	r.Eventually(func() time.Duration {
		d = r.clock.Next().Sub(r.clock.Now())
		return d
	}).Should(BeNumerically(">", 0))
	return d
}

// run lets d go by on the clock, stopping at each alarm until the controller has set the next.
func (r *rig) run(d time.Duration) {
	r.t.Helper()
	for end := r.clock.Now().Add(d); r.clock.Now().Before(end); {
		r.clock.Advance(min(r.nextAlarm(), end.Sub(r.clock.Now())))
	}
}

// ticking moves the clock on until the condition holds, for what a poll must notice.
func (r *rig) ticking(condition func() bool) {
	r.t.Helper()
	r.Eventually(func() bool {
		r.clock.Advance(time.Second)
		return condition()
	}).WithPolling(50 * time.Millisecond).Should(BeTrue())
}

func (r *rig) isReady(w *Widget) func() bool {
	return func() bool { return status.StateOf(r.get(w).Status.Conditions) == belaytest.Ready }
}

// events returns the namespace's events, as in "Warning NotFound: waiting for ...".
func (r *rig) events() []string {
	var list eventsv1.EventList
	r.Expect(r.api.List(r.ctx, &list, client.InNamespace(r.ns))).To(Succeed())
	var texts []string
	for _, e := range list.Items {
		texts = append(texts, fmt.Sprintf("%s %s: %s", e.Type, e.Reason, e.Note))
	}
	return texts
}

func (r *rig) awaitEvents(want ...types.GomegaMatcher) {
	r.t.Helper()
	r.Eventually(r.events).Should(ConsistOf(want))
	r.Consistently(r.events).Should(HaveLen(len(want)))
}

func (r *rig) logLines(containing string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var lines []string
	for _, line := range r.logs {
		if strings.Contains(line, containing) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r *rig) errorLogs() []string { return r.logLines(`"error"=`) }

// metric sums this controller's series of a metric that have the label values. A histogram gives its sum.
func (r *rig) metric(name string, values ...string) float64 {
	families, err := metrics.Registry.Gather()
	r.Expect(err).NotTo(HaveOccurred())
	var sum float64
	for _, family := range families {
		for _, m := range family.GetMetric() {
			has := map[string]bool{}
			for _, label := range m.GetLabel() {
				has[label.GetValue()] = true
			}
			matches := family.GetName() == name && has[r.name]
			for _, value := range values {
				matches = matches && has[value]
			}
			if matches {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
			}
		}
	}
	return sum
}

func (r *rig) awaitMetric(want float64, name string, values ...string) {
	r.t.Helper()
	r.Eventually(func() float64 { return r.metric(name, values...) }).WithPolling(50 * time.Millisecond).Should(Equal(want))
}

// needs is a function that waits for a Secret.
func needs(name string) belay.Func[*Widget] {
	return func(ctx context.Context, c belay.Client, w *Widget) error {
		return c.Need(ctx, client.ObjectKey{Namespace: w.Namespace, Name: name}, &corev1.Secret{})
	}
}

// widgets creates many, as fast as the server takes them.
func (r *rig) widgets(n int) {
	r.Expect(testbed.Repeat(n, func(i int) error { return r.api.Create(r.ctx, &Widget{ObjectMeta: r.meta(fmt.Sprint("w", i))}) })).To(Succeed())
}

// ownKind moves the test to a Widget of its own group, so that other tests' caches do not hold its objects.
func (r *rig) ownKind() { r.ownKindLater()() }

func (r *rig) ownKindLater() (install func()) {
	gv := schema.GroupVersion{Group: r.ns + ".belay.dev", Version: "v1"}
	r.options.Scheme = runtime.NewScheme()
	r.Expect(clientgoscheme.AddToScheme(r.options.Scheme)).To(Succeed())
	testrig.AddWidgets(r.options.Scheme, gv)
	return func() {
		r.Expect(cp.InstallCRDs(testrig.CRD(gv.Group))).To(Succeed())
		var err error
		r.api, err = client.New(cp.Config, client.Options{Scheme: r.options.Scheme})
		r.Expect(err).NotTo(HaveOccurred())
	}
}
