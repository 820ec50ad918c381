package guarantees_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

type unregistered struct{ Widget }

func nothing[T client.Object](context.Context, belay.Client, T) error { return nil }

func TestSetUpMistakesSayWhatToDo(t *testing.T) {
	r := newRig(t)
	r.options.Metrics.BindAddress = "0"
	mgr, err := ctrl.NewManager(cp.Config, r.options)
	r.Expect(err).NotTo(HaveOccurred())
	widgets := func() *builder { return belay.For[*Widget](mgr, r.name).Reconcile(succeed) }
	step := belay.Step("Dropping", succeed)
	for advice, b := range map[string]interface{ Complete() error }{
		"call its package's AddToScheme":                   belay.For[*unregistered](mgr, r.name).Reconcile(nothing),
		"add the package of *guarantees_test.unregistered": widgets().Owns(&unregistered{}),
		"call ForKind":                               belay.For[*unstructured.Unstructured](mgr, r.name).Reconcile(nothing),
		"give For a pointer to an API type":          belay.For[*metav1.PartialObjectMetadata](mgr, r.name),
		"add that field, or adapt a type of its own": belay.For[*corev1.Pod](mgr, r.name).Reconcile(nothing),
		"such as example.com/database":               belay.For[*Widget](mgr, "widgets").Reconcile(succeed),
		"call Reconcile, Steps or Cleanup":           belay.For[*Widget](mgr, r.name),
		"use one CamelCase word":                     widgets().Cleanup(belay.Step("dropping it", succeed)),
		`"gave up" is not a valid reason`:            widgets().Cleanup(step.GiveUpReason("gave up")),
		`two steps are named "Dropping"`:             widgets().Cleanup(step, step),
		"has no function":                            widgets().Steps(belay.Step[*Widget]("Dropping", nil)),
		"GiveUpAfter needs a clock on the object":    widgets().OnlyConditions(belay.ConditionReady).Cleanup(step.GiveUpAfter(time.Second)),
		"Steps needs a clock on the object":          widgets().OnlyConditions().Steps(step),
		"write one of your own with Client.Report":   widgets().OnlyConditions("Mine"),
		"is not a valid finalizer":                   widgets().Finalizer("no spaces"),
		"leave out RateLimiter":                      widgets().WithOptions(controller.Options{RateLimiter: workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]()}),
	} {
		r.Expect(b.Complete()).To(MatchError(ContainSubstring(advice)))
	}
}

func TestAdoptingObjectsThatAPlainControllerMade(t *testing.T) {
	r := newRig(t)
	const former = "example.com/old"
	live, terminating, notOurs := r.widget("live", former), r.widget("terminating", former), r.widget("not-ours", former)
	r.delete(terminating)
	r.delete(notOurs)
	r.start(func(b *builder) {
		b.Finalizer("example.com/new", former).Cleanup(belay.Step("Dropping", r.counted(succeed))).
			Only(func(w *Widget) bool { return w.Namespace == r.ns && w.Name != "not-ours" })
	})
	r.awaitGone(terminating)
	r.awaitReady(live)
	r.awaitPasses(1)
	r.Expect(r.get(live).Finalizers).To(ConsistOf("example.com/new"))
	r.Expect(r.get(notOurs).Finalizers).To(ConsistOf(former))
}

func TestAdoptingAKindThatIsNotOurs(t *testing.T) {
	r := newRig(t)
	pod := &corev1.Pod{ObjectMeta: r.meta("pod"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "none"}}}}
	r.create(pod)
	r.Expect(r.api.Status().Patch(r.ctx, pod, mergePatch(`{"status":{"conditions":[{"type":"Ready","status":"False","reason":"TheKubelets","lastProbeTime":"2020-01-01T00:00:00Z"}]}}`))).To(Succeed())
	r.manager(func(mgr ctrl.Manager) error {
		return belay.For[*corev1.Pod](mgr, r.name).Only(func(p *corev1.Pod) bool { return p.Namespace == r.ns }).
			AdaptConditions().OnlyConditions().
			Reconcile(func(ctx context.Context, c belay.Client, _ *corev1.Pod) error {
				r.passes.Add(1)
				return c.Report("example.com/gate", c.Need(ctx, r.key("login"), &corev1.Secret{}))
			}).Complete()
	})
	reasons := func() (all []string) {
		r.Expect(r.api.Get(r.ctx, r.key("pod"), pod)).To(Succeed())
		for _, c := range pod.Status.Conditions {
			all = append(all, string(c.Type)+"="+c.Reason)
		}
		return all
	}
	r.Eventually(reasons).Should(Equal([]string{"Ready=TheKubelets", "example.com/gate=NotFound"}))
	r.touch(pod)
	r.awaitPasses(2)
	r.secret("login")
	r.Eventually(reasons).Should(Equal([]string{"Ready=TheKubelets", "example.com/gate=Reconciled"}))
	r.Expect(r.tap.Writes()).To(HaveLen(2))
	r.Expect(pod.Status.Conditions[0].LastProbeTime.Year()).To(Equal(2020))
}

func TestAdoptingOneControllerWhileTheOthersStay(t *testing.T) {
	r := newRig(t)
	seen := make(chan string, 1000)
	r.manager(func(mgr ctrl.Manager) error {
		return errors.Join(
			ctrl.NewControllerManagedBy(mgr).For(&Widget{}).Complete(reconcile.Func(func(_ context.Context, req ctrl.Request) (ctrl.Result, error) {
				if req.Namespace == r.ns {
					seen <- req.Name
				}
				return ctrl.Result{}, nil
			})),
			belay.For[*Widget](mgr, r.name).Only(func(w *Widget) bool { return w.Namespace == r.ns }).Reconcile(succeed).Complete(),
			belay.For[*Widget](mgr, r.name+"-2").Only(func(w *Widget) bool { return w.Namespace == r.ns }).Reconcile(r.counted(succeed)).OnlyConditions().Complete())
	})
	r.awaitReady(r.widget("w"))
	r.Eventually(seen).Should(Receive(Equal("w")))
	r.Eventually(r.passes.Load).ShouldNot(BeZero())
}

func TestAdoptingWatchesSourcesAndPredicates(t *testing.T) {
	r := newRig(t)
	outside := make(chan event.GenericEvent)
	r.start(func(b *builder) {
		b.Reconcile(r.counted(succeed)).
			WithPredicates(predicate.GenerationChangedPredicate{}).
			WatchesRawSource(source.Channel(outside, &handler.EnqueueRequestForObject{})).
			Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, a client.Object) []reconcile.Request {
				return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(a)}}
			}))
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.touch(w)
	r.awaitPasses(1)
	for n, change := range []func(){
		func() { r.account("w") },
		func() { outside <- event.GenericEvent{Object: w} },
		func() { r.annotate(w, belay.AnnotationRetry, "past the predicate") },
	} {
		change()
		r.awaitPasses(n + 2)
	}
}

func TestAdoptingTheManagersResyncStillRunsAPass(t *testing.T) {
	r := newRig(t)
	r.options.Cache.SyncPeriod = ptr.To(1200 * time.Millisecond)
	failing := returning(errors.New("boom"))
	r.start(func(b *builder) {
		b.Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			if w.Name == "failing" {
				return failing.run(ctx, c, w)
			}
			return nil
		})
	})
	r.await(r.widget("failing"), belaytest.Retrying, "Error")
	r.widget("w")
	r.Eventually(func() float64 { return r.metric("belay_passes_total", "resync") }).WithPolling(100 * time.Millisecond).ShouldNot(BeZero())
	r.Expect(failing.calls.Load()).To(BeEquivalentTo(1), "a resync does not bypass the backoff")
}

func TestAnObjectMadeAnewUnderItsNameStartsAfresh(t *testing.T) {
	r := newRig(t)
	s := returning(belay.RetryAfter(time.Hour, errors.New("429")))
	r.reconcile(s.run)
	w := r.widget("w")
	r.await(w, belaytest.Retrying, "Throttled")
	s.set(nil)
	r.delete(w)
	r.awaitReady(r.widget("w"))
	r.awaitMetric(1, "belay_objects")
}

func TestAdoptingAHandlerThatGivesAClusterScopedObjectANamespace(t *testing.T) {
	r := newRig(t)
	r.manager(func(mgr ctrl.Manager) error {
		return belay.For[*corev1.Namespace](mgr, r.name).Only(func(ns *corev1.Namespace) bool { return ns.Name == r.ns }).OnlyConditions().
			Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, a client.Object) []reconcile.Request {
				return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: a.GetNamespace(), Name: a.GetNamespace()}}}
			})).
			Reconcile(func(context.Context, belay.Client, *corev1.Namespace) error {
				r.passes.Add(1)
				return nil
			}).Complete()
	})
	r.awaitPasses(1)
	r.account("a")
	r.awaitPasses(2)
}
