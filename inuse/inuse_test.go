package inuse_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/internal/test/testrig"
	"github.com/belay-k8s/belay/inuse"
)

type Widget = testrig.Widget

const (
	guardName = "test.belay.dev/in-use"
	cleanup   = "test.belay.dev/cleanup"
)

var (
	cp     *belaytest.ControlPlane
	scheme = testrig.Scheme()
)

func TestMain(m *testing.M) {
	belaytest.Main(m, &cp, belaytest.Options{
		CRDs:     []*apiextensionsv1.CustomResourceDefinition{testrig.CRD(testrig.GroupVersion.Group)},
		CRDPaths: []string{"../examples/database/config/crd"},
	})
}

type rig struct {
	*testbed.Bed
	t       *testing.T
	ns      string
	tap     *apicall.Tap
	options ctrl.Options
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{Bed: testbed.New(t, cp.Config, client.Options{Scheme: scheme}), t: t, ns: cp.Namespace(t), tap: &apicall.Tap{}}
	r.options = ctrl.Options{Scheme: scheme, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{r.ns: {}}}}
	return r
}

func keyIn(w *Widget, name string) []client.ObjectKey {
	if namespace, name, far := strings.Cut(name, "/"); far {
		return []client.ObjectKey{{Namespace: namespace, Name: name}}
	}
	return []client.ObjectKey{{Namespace: w.Namespace, Name: name}}
}

// A widget uses what its spec names, and holds what its status does.
var widgets = inuse.By(cleanup, func(w *Widget) []client.ObjectKey { return keyIn(w, w.Spec["uses"]) }).
	FormerFinalizers("example.com/former").
	Holding(func(w *Widget) []client.ObjectKey { return keyIn(w, w.Status.ID) })

func protect[T client.Object](r *rig, options inuse.Options, more func(ctrl.Manager, *inuse.Guard[T]) error, by ...inuse.Users) {
	r.t.Helper()
	cp.ManagerAs(r.t, r.tap.Wrap(cp.Config), r.options, func(mgr ctrl.Manager) error {
		guard, err := inuse.Protect[T](mgr, guardName, options, append(by, widgets)...)
		if err != nil || more == nil {
			return err
		}
		return more(mgr, guard)
	})
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.ns, Name: name}
}

func (r *rig) user(name, uses string, finalizers ...string) *Widget {
	r.t.Helper()
	w := &Widget{ObjectMeta: r.meta(name), Spec: map[string]string{"uses": uses}}
	w.Finalizers = finalizers
	return testbed.Create(r, w)
}

func (r *rig) patch(obj client.Object, patch string) {
	r.t.Helper()
	raw := client.RawPatch(types.MergePatchType, []byte(patch))
	if strings.HasPrefix(patch, `{"status"`) {
		r.Expect(r.API.Status().Patch(r.t.Context(), obj, raw)).To(Succeed())
	} else {
		r.Expect(r.API.Patch(r.t.Context(), obj, raw)).To(Succeed())
	}
}

// standing returns "gone", "protected" or "free".
func (r *rig) standing(obj client.Object) func() string {
	return func() string {
		current := status.Clone(obj)
		err := r.API.Get(r.t.Context(), client.ObjectKeyFromObject(obj), current)
		r.Expect(client.IgnoreNotFound(err)).To(Succeed())
		switch {
		case err != nil:
			return "gone"
		case len(current.GetFinalizers()) > 0:
			return "protected"
		}
		r.Expect(current.GetLabels()).To(BeEmpty())
		return "free"
	}
}

func (r *rig) message(w *Widget, conditionType string) func() string {
	return func() string {
		r.Expect(r.API.Get(r.t.Context(), client.ObjectKeyFromObject(w), w)).To(Succeed())
		if c := meta.FindStatusCondition(w.Status.Conditions, conditionType); c != nil {
			return c.Reason + ": " + c.Message
		}
		return ""
	}
}

func TestG10ATargetOutlivesEveryKindOfUser(t *testing.T) {
	r := newRig(t)
	far := cp.Namespace(t)
	r.options.Cache.DefaultNamespaces[far] = cache.Config{}
	protect[*Widget](r, inuse.Options{}, nil, inuse.By("", func(a *corev1.ServiceAccount) []client.ObjectKey {
		return []client.ObjectKey{{Namespace: r.ns, Name: a.Labels["pool"]}}
	}))
	pool := r.user("pool", "")
	r.Eventually(r.standing(pool)).Should(Equal("protected"))
	account := testbed.Create(r, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: far, Name: "far", Labels: map[string]string{"pool": "pool"}}})
	plain, cleaning, edited := r.user("a", "pool"), r.user("b", "pool", "example.com/former", "example.com/theirs"), r.user("c", "pool")
	r.patch(edited, `{"status":{"id":"pool"}}`)
	r.patch(edited, `{"spec":{"uses":"another"}}`)
	r.Delete(cleaning, pool)

	released := r.message(pool, inuse.ConditionReleased)
	r.Eventually(released).Should(Equal(fmt.Sprintf(
		"InUse: in use by 4 objects: serviceaccounts/%s/far, widgets.test.belay.dev/%[2]s/a, widgets.test.belay.dev/%[2]s/b and 1 more", far, r.ns)))
	r.Delete(account, plain)
	r.Eventually(released).Should(HavePrefix("InUse: in use by 2 objects"))
	r.patch(cleaning, `{"metadata":{"finalizers":["example.com/theirs"]}}`)
	r.Eventually(released).Should(HaveSuffix("1 object: widgets.test.belay.dev/%s/c", r.ns))
	r.patch(edited, `{"status":{"id":null}}`)
	r.Eventually(r.standing(pool)).Should(Equal("gone"))
}

func TestG10AKindThatIsNotOursCarriesTheFinalizerOnlyWhileInUse(t *testing.T) {
	r := newRig(t)
	protect[*corev1.Secret](r, inuse.Options{OnlyWhileInUse: true}, nil)
	early := r.user("early", "login")
	unused := testbed.Create(r, &corev1.Secret{ObjectMeta: r.meta("unused")})
	login := testbed.Create(r, &corev1.Secret{ObjectMeta: r.meta("login"), StringData: map[string]string{"k": "v"}})
	r.Eventually(r.standing(login)).Should(Equal("protected"))
	r.Delete(early)
	r.Eventually(r.standing(login)).Should(Equal("free"))
	r.Expect(r.API.Get(t.Context(), client.ObjectKeyFromObject(login), login)).To(Succeed())
	r.Expect(login.Data).To(HaveKey("k"))
	r.Expect(r.tap.Calls(unused.Name)).To(BeEmpty())

	late := r.user("late", "login")
	r.Eventually(r.standing(login)).Should(Equal("protected"))
	r.Delete(login)
	r.Consistently(r.standing(login)).Should(Equal("protected"))
	r.Delete(late)
	r.Eventually(r.standing(login)).Should(Equal("gone"))
}

func TestG10AClusterScopedTargetAndAPlainReconciler(t *testing.T) {
	r := newRig(t)
	var result atomic.Value
	protect(r, inuse.Options{OnlyWhileInUse: true}, func(mgr ctrl.Manager, guard *inuse.Guard[*schedulingv1.PriorityClass]) error {
		return ctrl.NewControllerManagedBy(mgr).For(&Widget{}).Complete(reconcile.AsReconciler(mgr.GetClient(), plain(func(ctx context.Context, w *Widget) error {
			err := guard.Use(ctx, mgr.GetClient(), w, client.ObjectKey{Name: r.ns}, &schedulingv1.PriorityClass{})
			result.Store(fmt.Sprint(err))
			return err
		})))
	})
	w := r.user("w", "/"+r.ns)
	r.Eventually(result.Load).Should(HaveSuffix("not found"))
	class := testbed.Create(r, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: r.ns}})
	r.Eventually(result.Load).Should(Equal("<nil>"))
	r.Expect(r.standing(class)()).To(Equal("protected"))
	r.patch(w, `{"spec":{"uses":"something-else"}}`)
	r.Eventually(result.Load).Should(HavePrefix("nothing protects"))
}

type plain func(context.Context, *Widget) error

func (f plain) Reconcile(ctx context.Context, w *Widget) (ctrl.Result, error) {
	return ctrl.Result{}, f(ctx, w)
}

// using is a controller whose widgets use a service account, and tell the result to tried.
func using(tried func(*Widget, error), conditions ...string) func(ctrl.Manager, *inuse.Guard[*corev1.ServiceAccount]) error {
	return func(mgr ctrl.Manager, guard *inuse.Guard[*corev1.ServiceAccount]) error {
		return belay.For[*Widget](mgr, "test.belay.dev/user").OnlyConditions(conditions...).Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			err := guard.Use(ctx, c, w, keyIn(w, w.Spec["uses"])[0], &corev1.ServiceAccount{})
			tried(w, err)
			return err
		}).Complete()
	}
}

func TestG10ATerminatingTargetTakesNoNewUserThoughTheCacheLags(t *testing.T) {
	r := newRig(t)
	protect(r, inuse.Options{}, using(func(*Widget, error) {}, belay.ConditionReady))
	pool := testbed.Create(r, &corev1.ServiceAccount{ObjectMeta: r.meta("pool")})
	old := r.user("old", "pool")
	r.Eventually(r.message(old, belay.ConditionReady)).Should(HavePrefix("Reconciled"))
	r.patch(old, `{"status":{"id":"pool"}}`)

	release := r.tap.Hold("serviceaccounts")
	r.Delete(pool)
	r.Eventually(r.message(r.user("new", "pool"), belay.ConditionReady)).Should(HavePrefix("TargetTerminating"))
	release()
	r.Consistently(r.message(old, belay.ConditionReady)).Should(HavePrefix("Reconciled"))
}

func TestG10AReleaseSeesAUserThatTheCacheDoesNot(t *testing.T) {
	r := newRig(t)
	protect[*corev1.ServiceAccount](r, inuse.Options{}, nil)
	pool := testbed.Create(r, &corev1.ServiceAccount{ObjectMeta: r.meta("pool")})
	r.Eventually(r.standing(pool)).Should(Equal("protected"))
	release := r.tap.Hold("widgets")
	r.tap.Reset()
	w := r.user("w", "pool")
	r.Delete(pool)
	r.Eventually(func() []string { return r.tap.Calls("list widgets") }).ShouldNot(BeEmpty())
	r.Consistently(r.standing(pool)).Should(Equal("protected"))
	release()
	r.Delete(w)
	r.Eventually(r.standing(pool)).Should(Equal("gone"))
}

func TestG10OneReadServesManyUsers(t *testing.T) {
	r := newRig(t)
	testbed.Create(r, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.ns, Name: "pool", Finalizers: []string{guardName}}})
	for n := range 100 {
		r.user(fmt.Sprint("w", n), "pool")
	}
	var uses atomic.Int64
	protect(r, inuse.Options{}, using(func(_ *Widget, err error) {
		if err == nil {
			uses.Add(1)
		}
	}))
	r.Eventually(uses.Load).Should(BeEquivalentTo(100))
	r.Expect(len(r.tap.Calls("get serviceaccounts"))).To(BeNumerically("<", 25))
}

var races = flag.Int("races", 300, "race a new user against its target at least this often; make explore asks for 1000")

// Each round races a new user against the target's deletion or release, while both caches lag by turns.
func TestG10NoUseOutlivesItsTarget(t *testing.T) {
	t.Parallel()
	const lanes, enough = 20, 10
	rounds := max(*races/lanes, 100) // at most
	for _, options := range []inuse.Options{{}, {OnlyWhileInUse: true}} {
		t.Run(fmt.Sprintf("%+v", options.OnlyWhileInUse), func(t *testing.T) {
			r := newRig(t)
			ctx := t.Context()
			used := map[string]chan bool{}
			for n := range lanes * rounds {
				used[fmt.Sprint("n", n)] = make(chan bool, 1)
			}
			protect(r, options, using(func(w *Widget, err error) {
				select {
				case used[w.Name] <- err == nil:
				default:
				}
			}))
			lagging, stopLagging := context.WithCancel(ctx)
			defer stopLagging()
			for _, resource := range []string{"widgets", "serviceaccounts"} {
				go func() {
					for lagging.Err() == nil {
						release := r.tap.Hold(resource)
						time.Sleep(rand.N(60 * time.Millisecond))
						release()
						time.Sleep(rand.N(20 * time.Millisecond))
					}
				}()
			}

			var wins, losses atomic.Int64
			var group errgroup.Group
			for lane := range lanes {
				group.Go(func() error {
					// Who wins depends on the machine, so the races go on until each side has won enough of them.
					for round := 0; round < rounds && (round < *races/lanes || min(wins.Load(), losses.Load()) < enough); round++ {
						name := fmt.Sprint("n", lane*rounds+round)
						won, err := r.race(ctx, name, options.OnlyWhileInUse, round, used[name])
						if err != nil {
							return err
						}
						map[bool]*atomic.Int64{true: &wins, false: &losses}[won].Add(1)
					}
					return nil
				})
			}
			r.Expect(group.Wait()).To(Succeed())
			r.Expect(min(wins.Load(), losses.Load())).To(BeNumerically(">=", enough), "both sides must win at times, or it was no race")
		})
	}
}

// race reports whether the use came about, and fails if the target then lacks its protection.
func (r *rig) race(ctx context.Context, name string, release bool, round int, used <-chan bool) (bool, error) {
	target := &corev1.ServiceAccount{ObjectMeta: r.meta(name)}
	target.Finalizers = []string{guardName} // unused, so with OnlyWhileInUse its release begins at once
	w := &Widget{ObjectMeta: r.meta(name), Spec: map[string]string{"uses": name}}
	if err := r.API.Create(ctx, target); err != nil {
		return false, err
	}
	var both errgroup.Group
	both.Go(func() error {
		time.Sleep(rand.N(40 * time.Millisecond))
		return r.API.Create(ctx, w)
	})
	both.Go(func() error {
		time.Sleep(rand.N(time.Duration(1+round%4) * 60 * time.Millisecond))
		if release && round%2 == 0 {
			return nil
		}
		return r.API.Delete(ctx, target.DeepCopy())
	})
	if err := both.Wait(); err != nil {
		return false, err
	}
	won := <-used
	if won {
		if err := r.API.Get(ctx, client.ObjectKeyFromObject(target), target); err != nil || len(target.Finalizers) == 0 {
			return true, errors.Join(fmt.Errorf("%s is used, and its target is not protected", name), err)
		}
	}
	return won, r.API.Delete(ctx, w)
}

func TestG10TheWebhookRefusesEarlyAndStallsNoCleaner(t *testing.T) {
	r := newRig(t)
	hooks := &envtest.WebhookInstallOptions{ValidatingWebhooks: []*admissionv1.ValidatingWebhookConfiguration{{
		ObjectMeta: metav1.ObjectMeta{Name: r.ns},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "in-use.test.belay.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
			FailurePolicy:     ptr.To(admissionv1.Ignore),
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.ns}},
			ClientConfig:      admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Path: ptr.To("in-use")}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Delete},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"*"}, Resources: []string{"secrets"}},
			}},
		}},
	}}, LocalServingHost: "127.0.0.1"}
	r.Expect(hooks.Install(cp.Config)).To(Succeed())
	t.Cleanup(func() { r.Expect(hooks.Cleanup()).To(Succeed()) })
	r.options.WebhookServer = webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir})
	protect[*corev1.Secret](r, inuse.Options{OnlyWhileInUse: true, WebhookPath: "/in-use", SkipWebhookAnnotation: "example.com/skip"}, nil)

	login := testbed.Create(r, &corev1.Secret{ObjectMeta: r.meta("login")})
	r.user("w", "login")
	try := func() error { return r.API.Delete(t.Context(), login, client.DryRunAll) }
	refused := MatchError(HaveSuffix("secrets/%s/login is in use by 1 object: widgets.test.belay.dev/%[1]s/w; delete those first", r.ns))
	r.Eventually(try).Should(refused)
	r.Expect(r.API.DeleteAllOf(t.Context(), login, client.InNamespace(r.ns))).To(refused)
	r.Delete(testbed.Create(r, &corev1.Secret{ObjectMeta: r.meta("unused")}))

	for _, annotation := range []string{"clusterctl.cluster.x-k8s.io/delete-for-move", "example.com/skip"} {
		r.patch(login, fmt.Sprintf(`{"metadata":{"annotations":{%q:""}}}`, annotation))
		r.Expect(try()).To(Succeed())
		r.patch(login, `{"metadata":{"annotations":null}}`)
	}
	collector := rest.CopyConfig(cp.Config)
	collector.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:kube-system:generic-garbage-collector", Groups: []string{"system:masters"}}
	gc, err := client.New(collector, client.Options{})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(gc.Delete(t.Context(), login, client.DryRunAll)).To(Succeed())

	r.Expect(try()).To(MatchError(apierrors.IsForbidden, "Forbidden"))
	r.Delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.ns}}, login)
	r.Consistently(r.standing(login)).Should(Equal("protected"))
}

func TestG10ReleasesShareTheirLists(t *testing.T) {
	t.Parallel()
	const targets = 200
	for _, deleted := range []bool{true, false} {
		t.Run(fmt.Sprint("deleted=", deleted), func(t *testing.T) {
			r := newRig(t)
			r.Expect(testbed.Repeat(targets, func(i int) error {
				target := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.ns, Name: fmt.Sprint("s", i), Finalizers: []string{guardName}}}
				if err := r.API.Create(t.Context(), target); err != nil || !deleted {
					return err
				}
				return r.API.Delete(t.Context(), target)
			})).To(Succeed())
			r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
				if call.Verb == "list" && call.Resource == "widgets" && call.Request.URL.Query().Get("resourceVersion") == "" {
					// The first list is slow, as one of many users would be.
					_ = wait.PollUntilContextCancel(call.Request.Context(), 10*time.Millisecond, true, func(context.Context) (bool, error) {
						return deleted || len(r.tap.Calls("patch secrets")) >= targets, nil
					})
				}
				return send()
			})
			protect[*corev1.Secret](r, inuse.Options{OnlyWhileInUse: true}, nil)
			r.Eventually(func() ([]corev1.Secret, error) {
				var list corev1.SecretList
				err := r.API.List(t.Context(), &list, client.InNamespace(r.ns))
				return list.Items, err
			}).WithPolling(200 * time.Millisecond).Should(Or(BeEmpty(), HaveEach(HaveField("Finalizers", BeEmpty()))))
			lists := len(r.tap.Calls("list widgets"))
			t.Logf("%d lists for %d targets", lists, targets)
			r.Expect(lists).To(BeNumerically("<=", 20))
		})
	}
}

func TestG10AListFromBeforeTheMarkReleasesNothing(t *testing.T) {
	r := newRig(t)
	protect[*corev1.ServiceAccount](r, inuse.Options{}, nil)
	first, second := testbed.Create(r, &corev1.ServiceAccount{ObjectMeta: r.meta("first")}), testbed.Create(r, &corev1.ServiceAccount{ObjectMeta: r.meta("second")})
	r.Eventually(r.standing(first)).Should(Equal("protected"))
	r.Eventually(r.standing(second)).Should(Equal("protected"))
	defer r.tap.Hold("widgets")()
	listed, deliver := make(chan struct{}), make(chan struct{})
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		resp, err := send()
		if call.Verb == "list" && call.Resource == "widgets" {
			r.tap.Intercept(nil)
			close(listed)
			<-deliver
		}
		return resp, err
	})
	r.Delete(first)
	r.Eventually(listed).Should(BeClosed())
	r.user("unseen", "second")
	r.Delete(second)
	r.Consistently(r.standing(second)).Should(Equal("protected"))
	close(deliver)
	r.Eventually(r.standing(first)).Should(Equal("gone"))
	r.Consistently(r.standing(second)).Should(Equal("protected"))
}

func TestG10APersonCanAbandonTheWaitForUsers(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]inuse.Options{"always": {}, "only while in use": {OnlyWhileInUse: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			protect[*corev1.Secret](r, options, nil)
			r.user("w", "login")
			login := testbed.Create(r, &corev1.Secret{ObjectMeta: r.meta("login")})
			r.Eventually(r.standing(login)).Should(Equal("protected"))
			r.Delete(login)
			r.Consistently(r.standing(login)).Should(Equal("protected"))
			r.patch(login, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, belay.AnnotationAbandon, inuse.ReasonInUse))
			r.Eventually(r.standing(login)).WithTimeout(20 * time.Second).Should(Equal("gone"))
		})
	}
}
