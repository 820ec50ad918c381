package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

// timer is a dependency whose CRD accepts more than Go can decode.
type timer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Every metav1.Duration `json:"every"`
	} `json:"spec"`
}

type timerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []timer `json:"items"`
}

func (t *timer) DeepCopyObject() runtime.Object {
	out := *t
	t.DeepCopyInto(&out.ObjectMeta)
	return &out
}

func (l *timerList) DeepCopyObject() runtime.Object {
	out := *l
	out.Items = append([]timer(nil), l.Items...)
	return &out
}

// timers installs the kind in a group of the test's own, and returns a function that describes one.
func (r *rig) timers() func(name, every string) *unstructured.Unstructured {
	gv := schema.GroupVersion{Group: r.ns + ".belay.dev", Version: "v1"}
	r.options.Scheme = testrig.Scheme()
	r.options.Scheme.AddKnownTypeWithName(gv.WithKind("Widget"), &timer{})
	r.options.Scheme.AddKnownTypeWithName(gv.WithKind("WidgetList"), &timerList{})
	metav1.AddToGroupVersion(r.options.Scheme, gv)
	r.Expect(cp.InstallCRDs(testrig.CRD(gv.Group))).To(Succeed())
	return func(name, every string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": gv.String(), "kind": "Widget",
			"metadata": map[string]any{"namespace": r.ns, "name": name}, "spec": map[string]any{"every": every},
		}}
	}
}

func (r *rig) serveTimers(served bool) {
	crd := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: "widgets." + r.ns + ".belay.dev"},
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/versions/0/served","value":%t}]`, served)
	r.Expect(r.api.Patch(r.ctx, crd, client.RawPatch(types.JSONPatchType, patch))).To(Succeed())
}

// startWithCache is start for a test that needs the manager's cache.
func (r *rig) startWithCache(describe func(*builder)) (c cache.Cache) {
	r.manager(func(mgr ctrl.Manager) error {
		c = mgr.GetCache()
		b := belay.For[*Widget](mgr, r.name).Only(func(w *Widget) bool { return w.Namespace == r.ns })
		describe(b)
		return b.Complete()
	})
	return c
}

// showsID is a function that copies the annotation "id" of the object "input" to the status.
func (r *rig) showsID(empty client.Object) belay.Func[*Widget] {
	return func(ctx context.Context, c belay.Client, w *Widget) error {
		input := empty.DeepCopyObject().(client.Object)
		err := c.Need(ctx, r.key("input"), input)
		w.Status.ID = input.GetAnnotations()["id"]
		return err
	}
}

func (r *rig) awaitUnwatched(w *Widget, reason string) {
	r.t.Helper()
	r.Eventually(func() *metav1.Condition { return r.condition(w, belay.ConditionWatching) }).Should(HaveField("Reason", reason))
}

// awaitWatched waits until a change to input reaches w with the clock standing still, so by no poll.
func (r *rig) awaitWatched(w *Widget, input client.Object) {
	r.t.Helper()
	r.ticking(r.watching(w))
	r.annotate(input, "id", "watched")
	r.Eventually(func() string { return r.get(w).Status.ID }).Should(Equal("watched"))
}

func TestG11AVersionThatIsNoLongerServedShowsAndRecovers(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"typed", "unstructured"} {
		t.Run(form, func(t *testing.T) {
			r := newRig(t)
			input := r.timers()("input", "1s")
			r.create(input)
			r.reconcile(r.showsID(map[string]client.Object{"typed": &timer{}, "unstructured": input.DeepCopy()}[form]))
			w := r.widget("w")
			r.awaitReady(w)
			r.serveTimers(false)
			r.await(w, belaytest.Waiting, "MissingCRD")
			r.serveTimers(true)
			r.ticking(r.isReady(w))
			r.awaitWatched(w, input)
		})
	}
}

func TestG8AVersionThatIsNotServedIsNoProofOfAbsence(t *testing.T) {
	r := newRig(t)
	input := r.timers()("input", "1s")
	r.create(input)
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		return client.IgnoreNotFound(c.Get(ctx, r.key("input"), &timer{}, belay.Live(), belay.Untracked()))
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.serveTimers(false)
	r.Eventually(func() error { return r.api.Get(r.ctx, r.key("input"), input) }).ShouldNot(Succeed())
	r.editSpec(w)
	r.await(w, belaytest.Retrying, "MissingCRD")
}

func TestG11APermissionThatIsTakenAwayShowsAndRecovers(t *testing.T) {
	t.Parallel()
	for resource, empty := range map[string]client.Object{"serviceaccounts": &corev1.ServiceAccount{}, "secrets": &corev1.Secret{}} {
		t.Run(resource, func(t *testing.T) {
			r := newRig(t)
			input := map[string]client.Object{"serviceaccounts": r.account("input"), "secrets": r.secret("input")}[resource]
			r.start(func(b *builder) { b.Reconcile(r.showsID(empty)).Owns(empty) })
			w := r.widget("w")
			r.awaitReady(w)
			r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
				if call.Resource == resource && call.Verb != "get" {
					return apicall.Refuse(apierrors.NewForbidden(corev1.Resource(resource), "", errors.New("taken away"))), nil
				}
				return send()
			})
			r.tap.Drop()
			r.awaitUnwatched(w, "Forbidden")
			r.awaitMetric(1, "belay_watch_blocked")
			r.annotate(input, "id", "polled")
			r.ticking(func() bool { return r.get(w).Status.ID == "polled" })

			r.tap.Intercept(nil)
			r.awaitWatched(w, input)
			r.awaitMetric(0, "belay_watch_blocked")
		})
	}
}

func TestG11AnInformerThatIsRemovedShowsAndRecovers(t *testing.T) {
	t.Parallel()
	eachCache(t, func(r *rig) {
		input, doomed := r.account("input"), r.account("doomed")
		var gone atomic.Pointer[event.DeleteEvent]
		informers := r.startWithCache(func(b *builder) {
			b.Reconcile(r.showsID(&corev1.ServiceAccount{})).Watches(&corev1.ServiceAccount{}, handler.Funcs{}, predicate.Funcs{
				DeleteFunc: func(e event.DeleteEvent) bool {
					return e.Object.GetUID() == doomed.UID && gone.CompareAndSwap(nil, &e)
				},
			})
		})
		w := r.widget("w")
		r.awaitReady(w)
		r.Expect(informers.RemoveInformer(r.ctx, &corev1.ServiceAccount{})).To(Succeed())
		r.awaitUnwatched(w, "WatchStopped")
		r.awaitMetric(1, "belay_watch_blocked")
		r.delete(doomed)
		r.awaitWatched(w, input)
		r.Expect(gone.Load()).To(HaveField("DeleteStateUnknown", true))
	})
}

func TestG11ADependencyThatGoCannotDecodeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"before the watch", "after the first page", "during the watch"} {
		t.Run(when, func(t *testing.T) {
			r := newRig(t)
			newTimer := r.timers()
			input, bad := newTimer("input", "1s"), newTimer("undecodable", "now and then")
			r.create(input)
			r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
				if query := call.Request.URL.Query(); when == "after the first page" && query.Has("limit") && !query.Has("resourceVersion") {
					query.Set("limit", "1")
					call.Request.URL.RawQuery = query.Encode()
				}
				return send()
			})
			informers := r.startWithCache(func(b *builder) { b.Reconcile(r.showsID(&timer{})) })
			if when == "during the watch" {
				r.awaitReady(r.widget("first"))
			}
			r.create(bad)
			w := r.widget("w")
			r.awaitReady(w)
			r.awaitUnwatched(w, "Undecodable")
			ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
			defer cancel()
			r.Expect(informers.WaitForCacheSync(ctx)).To(BeTrue(), "a readiness check")
			r.delete(bad)
			r.awaitWatched(w, input)
		})
	}
}

func TestG11AClusterThatNeverAnswersHoldsNoWorker(t *testing.T) {
	r := newRig(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		select {
		case <-req.Context().Done():
		case <-r.ctx.Done():
		}
	}))
	t.Cleanup(silent.Close)
	remote, err := belay.Connect(r.ctx, &rest.Config{Host: silent.URL})
	r.Expect(err).NotTo(HaveOccurred())
	r.start(func(b *builder) {
		b.WithOptions(controller.Options{MaxConcurrentReconciles: 1, ReconciliationTimeout: 100 * time.Millisecond}).
			Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
				far, account := remote.Client(c), &corev1.ServiceAccount{ObjectMeta: r.meta("far")}
				switch w.Name {
				case "get":
					return far.Need(ctx, r.key("far"), account)
				case "list":
					return far.List(ctx, &corev1.ServiceAccountList{}, belay.Live(), belay.Untracked())
				}
				return far.Create(ctx, account, belay.Untracked())
			})
	})
	for _, name := range []string{"get", "list", "create"} {
		r.await(r.widget(name), belaytest.Retrying, "Timeout")
	}
}

func TestG11ABlockedHandlerHoldsUpNoOtherController(t *testing.T) {
	r := newRig(t)
	input := r.account("input")
	block := func(obj client.Object) bool {
		if obj.GetNamespace() == r.ns && obj.GetName() == "poison" {
			<-r.ctx.Done()
		}
		return false
	}
	r.manager(func(mgr ctrl.Manager) error {
		return errors.Join(
			belay.For[*Widget](mgr, r.name+"-blocked").WithPredicates(predicate.NewPredicateFuncs(block)).Only(func(*Widget) bool { return false }).
				Watches(input, belay.Observe(func(obj client.Object) { block(obj) }, nil)).Reconcile(succeed).Complete(),
			belay.For[*Widget](mgr, r.name).Only(func(w *Widget) bool { return w.Namespace == r.ns }).
				Reconcile(r.showsID(&corev1.ServiceAccount{})).Complete())
	})
	r.awaitReady(r.widget("first"))
	r.account("poison")
	r.widget("poison")
	w := r.widget("w")
	r.awaitReady(w)
	r.awaitWatched(w, input)
}

func TestG11WatchesAreBoundedAndEndWithTheirLastReader(t *testing.T) {
	r := newRig(t)
	r.options.Cache.DefaultNamespaces = map[string]cache.Config{r.ns: {}}
	last := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cp.Namespace(t), Name: "input"}}
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		for n := range 80 {
			if err := c.Get(ctx, client.ObjectKey{Namespace: fmt.Sprint(r.ns, "-", n), Name: "input"}, &corev1.Secret{}); !apierrors.IsNotFound(err) {
				return err
			}
		}
		return c.Need(ctx, client.ObjectKeyFromObject(last), &corev1.Secret{})
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.Expect(r.tap.Calls("watch secrets", r.ns+"-63")).NotTo(BeEmpty())
	r.Expect(r.tap.Calls("watch secrets", r.ns+"-64")).To(BeEmpty())
	r.create(last)
	r.ticking(r.isReady(w))

	r.delete(w)
	r.awaitMetric(0, "belay_objects")
	r.Eventually(r.clock.Next).Should(BeZero())
	r.clock.Advance(time.Minute)
	r.Eventually(func() bool { return r.tap.Watched("secrets") }).Should(BeFalse())
}

func TestG11DisableForStartsNoWatch(t *testing.T) {
	r := newRig(t)
	r.options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ServiceAccount{}}}
	r.start(func(b *builder) {
		b.Index(&corev1.ServiceAccount{}, "name", byName).Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			var list corev1.ServiceAccountList
			err := errors.Join(
				client.IgnoreAlreadyExists(c.Create(ctx, &corev1.ServiceAccount{ObjectMeta: r.meta("child")})),
				c.List(ctx, &list, client.InNamespace(r.ns), client.MatchingFields{"name": "child"}))
			w.Status.Count = len(list.Items)
			return errors.Join(err, needs("login")(ctx, c, w))
		})
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.secret("login")
	r.ticking(r.isReady(w))
	r.Expect(r.get(w).Status.Count).To(Equal(1))
	r.Expect(append(r.tap.Calls("watch secrets"), r.tap.Calls("watch serviceaccounts")...)).To(BeEmpty())
}
