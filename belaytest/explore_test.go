package belaytest_test

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

var (
	plainSearch = belaytest.Search{Scheme: testrig.Scheme()}
	twinRounds  = flag.Int("twins", 1, "how many full searches each corrected twin gets with -explore.full")
	twinsAtOnce = flag.Int("twins-at-once", 3, "how many of those searches go on at once; clean runs mostly wait")
)

func TestTheDefaultSampleFindsEachBug(t *testing.T) {
	t.Parallel()
	// The runs mostly wait, so more go on at once than t.Parallel would allow.
	var all errgroup.Group
	all.SetLimit(12)
	for name, s := range specimens {
		all.Go(func() error {
			t.Run(name, func(t *testing.T) {
				report, _ := cp.FirstFinding(t.Context(), plainSearch, s.fault, s.life(true))
				g := NewWithT(t)
				if g.Expect(report).To(MatchRegexp(s.finding)); s.fault != "" && s.fault != belaytest.FaultSlow { // a busy machine is slow by itself
					g.Expect(report).NotTo(ContainSubstring("no fault at all"))
				}
			})
			return nil
		})
	}
	_ = all.Wait()
}

// By chance each clean run may keep to one order of a map, and not to the other run's.
func TestAnotherOrderIsNoGeneratedValue(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func() string{"alone": func() string { return "a" }, "beside one": cryptorand.Text} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var runs atomic.Int32
			report, _ := cp.FirstFinding(t.Context(), plainSearch, belaytest.FaultResync, specimen{build: func(r *plain, _ bool) {
				run, hosts := runs.Add(1), []string{first(), "b"}
				if run == 2 {
					slices.Reverse(hosts)
				}
				r.work = func(ctx context.Context, w *widget) error {
					if run > 2 {
						slices.Reverse(hosts)
					}
					return r.put(ctx, child(w, w.Name, &corev1.ConfigMap{Data: map[string]string{"hosts": strings.Join(hosts, ",")}}))
				}
			}}.life(true))
			NewWithT(t).Expect(report).To(ContainSubstring(specimens["map-order"].finding))
		})
	}
}

// Only a text that changes sets off this controller's loop, and the API server's refusals have none.
func TestAMissingPermissionKeepsItsText(t *testing.T) {
	t.Parallel()
	for _, fault := range []belaytest.Fault{belaytest.FaultForbidden, belaytest.FaultRefused} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			report, _ := cp.FirstFinding(t.Context(), plainSearch, fault, specimens["error-text-loop"].life(true))
			NewWithT(t).Expect(report).To(BeEmpty())
		})
	}
}

// The teardown deletes the object first, so the login is still there when that has settled.
func TestADeletionThatStrikesInTheTearDown(t *testing.T) {
	t.Parallel()
	search, nothing := plainSearch, func(context.Context, *widget) error { return nil }
	search.Faults = []belaytest.Fault{belaytest.FaultPair, belaytest.FaultCrashAfter, belaytest.FaultDelete}
	report, _ := cp.FirstFinding(t.Context(), search, belaytest.FaultPair, specimen{needsLogin: true, neverDeletes: true, build: func(r *plain, _ bool) {
		r.work, r.cleanUp = nothing, nothing
	}}.life(false))
	NewWithT(t).Expect(report).To(BeEmpty())
}

func TestASearchWithNoRunsFails(t *testing.T) {
	t.Parallel()
	search, spec := plainSearch, &ginkgo{}
	search.Faults = []belaytest.Fault{belaytest.FaultPair}
	cp.Explore(spec, search, specimens["one-bad-item"].life(false))
	NewWithT(t).Expect(spec.failure).To(ContainSubstring("nothing was tried"))
}

func TestExploreTheCorrectedTwins(t *testing.T) {
	if !belaytest.IsFull() {
		t.Skip("make explore runs it")
	}
	for range *twinRounds {
		var all errgroup.Group
		all.SetLimit(*twinsAtOnce)
		for _, name := range slices.Sorted(maps.Keys(specimens)) {
			if s := specimens[name]; s.twin == "" {
				all.Go(func() error {
					t.Run(name, func(t *testing.T) { cp.Explore(t, plainSearch, s.life(false)) })
					return nil
				})
			}
		}
		_ = all.Wait()
		belaytest.NextSeed()
	}
}

// TestExploreOneTwin tries each fault once. With BELAYTEST_BUG it is a user's test of that specimen.
func TestExploreOneTwin(t *testing.T) {
	t.Parallel()
	search, scenario := plainSearch, specimens["login-not-held"].life(false)
	if search.Sample = len(belaytest.DefaultFaults()); os.Getenv("BELAYTEST_BUG") != "" {
		search, scenario = plainSearch, specimens[os.Getenv("BELAYTEST_BUG")].life(true)
	}
	cp.Explore(t, search, scenario)
}

func TestAFailureSaysHowToReplayIt(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestExploreOneTwin$/^two-leaders_step1_POST")
	cmd.Env = append(os.Environ(), "BELAYTEST_BUG=check-then-create")
	out, err := cmd.CombinedOutput()
	g.Expect(err).To(HaveOccurred(), "%s", out)
	g.Expect(string(out)).To(And(
		// The timeline goes on after the fault, to the call that shows the bug.
		MatchRegexp(`timeline:(?s:.*)create widgets/w\n(?s:.*)POST /disks/w: 200  <- the fault: two-leaders\n(?s:.*)GET /disks/w: 404\n\s+POST /disks/w: 200\n`),
		ContainSubstring("go test -run '^TestExploreOneTwin$/^two-leaders_step1_POST-disks-w_1$'"),
		ContainSubstring("1 runs in")))
}

func TestNotesSayWhatIsNotChecked(t *testing.T) {
	t.Parallel()
	_, notes := cp.FirstFinding(t.Context(), plainSearch, "", specimen{build: func(r *plain, _ bool) {
		r.work = func(ctx context.Context, w *widget) error {
			w.Status.Count = rand.IntN(1 << 30)
			secret := child(w, w.Name, &corev1.Secret{StringData: map[string]string{"password": fmt.Sprint("p", w.Status.Count)}})
			return errors.Join(r.List(ctx, &corev1.SecretList{}), r.ensure(ctx, secret))
		}
	}}.life(false))
	NewWithT(t).Expect(notes).To(ConsistOf(
		ContainSubstring("caches all secrets whole"),
		HaveSuffix("in memory: secrets (all, whole), widgets (all, whole)"),
		HaveSuffix("only checked to stay put within one: secrets/w data.password"),
		HaveSuffix("are not compared: widgets/w status.count")))
}

func TestARoleThatLacksAPermission(t *testing.T) {
	t.Parallel()
	role := filepath.Join(t.TempDir(), "role.yaml")
	NewWithT(t).Expect(os.WriteFile(role, []byte(`{kind: ClusterRole, metadata: {name: lacking}, rules: [
		{apiGroups: [test.belay.dev], resources: ["*"], verbs: ["*"]}, {apiGroups: [""], resources: [secrets], verbs: [get]},
		{apiGroups: [apps], resources: [deployments], verbs: [get, list, create]}]}`), 0o600)).To(Succeed())
	search := plainSearch
	search.Config = cp.UserWith(t, "lacking", role)
	for verb, life := range map[string]func(*belaytest.Trial){
		`create resource "configmaps"`:    specimens["one-bad-item"].life(false),
		`(list|watch) resource "secrets"`: specimens["read-without-permission"].life(true),
		`(list|watch) resource "secret`:   specimens["missing-wake-up"].life(false),   // it never starts
		`watch resource "deployments"`:    specimens["polls-until-ready"].life(false), // its cache fills, and then goes stale
	} {
		report, _ := cp.FirstFinding(t.Context(), search, "", life)
		NewWithT(t).Expect(report).To(MatchRegexp(`a permission is missing: .*"lacking" cannot ` + verb))
	}
}

// ginkgo is a test that has no subtests.
type ginkgo struct{ failure string }

func (*ginkgo) Helper()                             {}
func (*ginkgo) Logf(string, ...any)                 {}
func (g *ginkgo) Fatalf(format string, args ...any) { g.failure = fmt.Sprintf(format, args...) }

type sizeDefaulter struct{}

func (sizeDefaulter) Default(_ context.Context, w *widget) error {
	w.Spec["size"] = "9"
	return nil
}

func TestASuitesOwnEnvtestWithAWebhook(t *testing.T) {
	t.Parallel()
	g, path := NewWithT(t), "/mutate-test-belay-dev-v1-widget"
	env := &envtest.Environment{
		BinaryAssetsDirectory: filepath.Dir(cp.Kubectl()), UseExistingCluster: ptr.To(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: 2 * time.Minute,
		CRDs: []*apiextensionsv1.CustomResourceDefinition{testrig.CRD(testrig.GroupVersion.Group)},
		WebhookInstallOptions: envtest.WebhookInstallOptions{MutatingWebhooks: []*admissionv1.MutatingWebhookConfiguration{{
			ObjectMeta: metav1.ObjectMeta{Name: "size"},
			Webhooks: []admissionv1.MutatingWebhook{{
				Name: "size.test.belay.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
				ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Path: &path}},
				Rules: []admissionv1.RuleWithOperations{{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIGroups: []string{testrig.GroupVersion.Group}, APIVersions: []string{"v1"}, Resources: []string{"widgets"}},
				}},
			}},
		}}},
	}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	_, err := env.Start()
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(env.Stop()).To(Succeed()) }()

	search, spec := plainSearch, &ginkgo{}
	search.Faults = []belaytest.Fault{belaytest.FaultDeleteRace}
	search.Webhooks = func(mgr ctrl.Manager) error {
		return ctrl.NewWebhookManagedBy(mgr, &widget{}).WithDefaulter(sizeDefaulter{}).Complete()
	}
	belaytest.Attach(env).Explore(spec, search, specimens["delete-race"].life(true))
	g.Expect(spec.failure).To(And(ContainSubstring("outside: /disks/w?size=9 is left behind"), ContainSubstring("-explore.run=delete-race_step1_update-widgets-NS-w_1")))

	belaytest.Attach(&envtest.Environment{}).Explore(spec, plainSearch, nil)
	g.Expect(spec.failure).To(ContainSubstring("must have been started"))
}

// A node port is as scarce as can be: each run must give it back, and the report must say who refused it.
func TestRunsGiveBackTheirServices(t *testing.T) {
	t.Parallel()
	g, search := NewWithT(t), plainSearch
	service := func() *corev1.Service {
		return &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80, NodePort: 30017}}}}
	}
	life := specimen{build: func(r *plain, _ bool) {
		r.work = func(ctx context.Context, w *widget) error {
			if err := r.live.Get(ctx, client.ObjectKeyFromObject(w), &corev1.Service{}); !apierrors.IsNotFound(err) {
				return err
			}
			return r.Create(ctx, child(w, w.Name, service()))
		}
	}}.life(false)
	report, notes := cp.FirstFinding(t.Context(), search, "", life)
	g.Expect(report).To(BeEmpty())
	g.Expect(notes).NotTo(ContainElement(ContainSubstring("ends in an error")))

	c, err := client.New(cp.Config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	taker := service()
	taker.Namespace, taker.Name = cp.Namespace(t), "taker"
	g.Expect(c.Create(t.Context(), taker)).To(Succeed())
	defer func() { g.Expect(c.Delete(t.Context(), taker)).To(Succeed()) }()
	report, _ = cp.FirstFinding(t.Context(), search, "", func(tr *belaytest.Trial) {
		tr.Invariant(func() error {
			if tr.Client.Get(tr.Context(), client.ObjectKey{Namespace: tr.Namespace, Name: "w"}, &widget{}) == nil {
				return tr.Client.Get(tr.Context(), client.ObjectKey{Namespace: tr.Namespace, Name: "w"}, &corev1.Service{})
			}
			return nil
		})
		life(tr)
	})
	g.Expect(report).To(MatchRegexp(`the API server, not a fault, refused "create services NS/w": .*already allocated`))
}

// The controller seems idle, since it hears of the object only once the invariant has been found broken.
func TestAnInvariantWaitsForAnEventOnItsWay(t *testing.T) {
	t.Parallel()
	report, _ := cp.FirstFinding(t.Context(), plainSearch, "", func(tr *belaytest.Trial) {
		heard, hear := context.WithCancel(tr.Context())
		defer hear()
		tr.Invariant(func() error {
			var w widget
			if tr.Client.Get(tr.Context(), client.ObjectKey{Namespace: tr.Namespace, Name: "w"}, &w) == nil && len(w.Status.Conditions) == 0 {
				hear()
				return errors.New("it has no status")
			}
			return nil
		})
		specimen{build: func(r *plain, _ bool) {
			makeColours(r, false)
			r.wakes = predicate.And(r.wakes, predicate.NewPredicateFuncs(func(client.Object) bool {
				<-heard.Done()
				return true
			}))
		}}.life(false)(tr)
	})
	NewWithT(t).Expect(report).To(BeEmpty())
}

// A controller that prunes by label would otherwise delete them.
func TestRunsDoNotSeeEachOthersClusterScopedObjects(t *testing.T) {
	t.Parallel()
	search := plainSearch
	search.Faults, search.Sample = []belaytest.Fault{belaytest.FaultError}, 6
	cp.Explore(t, search, specimen{build: func(r *plain, _ bool) {
		ours := client.MatchingLabels{"made-by": t.Name()}
		r.builder.Watches(&rbacv1.ClusterRole{}, handler.Funcs{})
		r.cleanUp = func(ctx context.Context, w *widget) error {
			return client.IgnoreNotFound(r.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}))
		}
		r.work = func(ctx context.Context, w *widget) error {
			var cached, live rbacv1.ClusterRoleList
			role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace, Labels: ours}}
			err := errors.Join(r.ensure(ctx, role), r.List(ctx, &cached, ours), r.live.List(ctx, &live, ours), r.Get(ctx, client.ObjectKey{Name: "view"}, &rbacv1.ClusterRole{}))
			if err == nil && (len(cached.Items) > 1 || len(live.Items) != 1) {
				t.Errorf("the cache has %d roles and the server %d, and each should have the run's own", len(cached.Items), len(live.Items))
			} else if apierrors.IsNotFound(err) {
				t.Errorf("a role that is no run's should be seen: %v", err)
			}
			return errors.Join(err, r.Get(ctx, client.ObjectKeyFromObject(role), role))
		}
	}}.life(false))
}

// BenchmarkExplore reports fault runs a minute. Each run is a life of a corrected twin, and none may fail.
func BenchmarkExplore(b *testing.B) {
	run, err := cp.Prepare(b.Context(), plainSearch, specimens["login-not-held"].life(false))
	g, total := NewWithT(b), 0
	g.Expect(err).NotTo(HaveOccurred())
	for b.Loop() {
		runs, reports := run()
		g.Expect(reports).To(BeEmpty())
		total += runs
	}
	b.ReportMetric(float64(total)/b.Elapsed().Minutes(), "runs/min")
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
