package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

// pair runs two controllers for the same objects.
func (r *rig) pair(first, second func(*builder)) {
	r.start(first)
	r.manager(func(mgr ctrl.Manager) error {
		b := belay.For[*Widget](mgr, r.name+"-2").Only(func(w *Widget) bool { return w.Namespace == r.ns })
		second(b)
		return b.Complete()
	})
}

func TestG8TwoControllersEachRunTheirOwnSteps(t *testing.T) {
	r := newRig(t)
	first, second := returning(nil), returning(nil)
	var held atomic.Bool
	r.pair(
		func(b *builder) { b.Cleanup(belay.Step("Dropping", first.run), belay.Step("Waiting", needs("go"))) },
		func(b *builder) {
			b.Cleanup(belay.Step("Dropping", second.run)).PauseIf(func(ctx context.Context, c belay.Client, w *Widget) (string, error) {
				if held.Store(w.DeletionTimestamp != nil && needs("go")(ctx, c, w) != nil); held.Load() {
					return "on hold", nil
				}
				return "", nil
			})
		})
	w := r.widget("w")
	r.Eventually(func() []string { return r.get(w).Finalizers }).Should(HaveLen(2))
	r.delete(w)
	r.await(w, belaytest.Waiting, "NotFound")
	r.Eventually(held.Load).Should(BeTrue())
	r.secret("go")
	r.awaitGone(w)
	r.Expect([]int64{first.calls.Load(), second.calls.Load()}).To(Equal([]int64{1, 1}))
}

func TestHOTTwoControllersShareAnObjectsConditionsInPeace(t *testing.T) {
	r := newRig(t)
	r.pair(func(b *builder) { b.Reconcile(needs("a")) }, func(b *builder) { b.Reconcile(needs("b")) })
	w := r.widget("w")
	r.Eventually(func() any { return r.condition(w, belay.ConditionProgress) }).Should(HaveField("Message", And(ContainSubstring("/a since"), ContainSubstring("/b since"))))
	r.Consistently(func() int { return len(r.tap.Writes()) }).Should(BeNumerically("<=", 4))

	r.secret("a")
	r.Eventually(func() any { return r.condition(w, belay.ConditionProgress) }).ShouldNot(HaveField("Message", ContainSubstring("/a since")))
	r.Expect(r.isReady(w)()).To(BeFalse())
	r.Expect(r.await(w, belaytest.Waiting, "NotFound")).To(ContainSubstring("/b: not found"))
	r.secret("b")
	r.awaitReady(w)
	r.Expect(r.get(w).Status.Conditions).To(HaveLen(1))
}

func TestSTUCKTheRecordOfAControllerThatIsGoneCanBeAbandoned(t *testing.T) {
	r := newRig(t)
	stop := r.reconcile(needs("never"))
	w, renamed := r.widget("w"), r.widget("renamed")
	r.await(w, belaytest.Waiting, "NotFound")
	r.await(renamed, belaytest.Waiting, "NotFound")
	stop()
	former := r.name
	r.name += "-2"
	r.start(func(b *builder) {
		b.Reconcile(succeed).Only(func(o *Widget) bool { return o.Namespace == r.ns && o.Name == w.Name })
	})
	r.start(func(b *builder) {
		b.Reconcile(succeed).Finalizer(r.name, former).Only(func(o *Widget) bool { return o.Namespace == r.ns && o.Name == renamed.Name })
	})
	r.awaitReady(renamed)
	r.annotate(w, belay.AnnotationAbandon, former)
	r.awaitReady(w)
}

func TestHOTTwoObjectsThatFightOverAChildAreSlowedAndSaySo(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		child := &corev1.ServiceAccount{ObjectMeta: r.meta("child")}
		_, err := controllerutil.CreateOrPatch(ctx, c, child, func() error {
			child.Labels = map[string]string{"of": w.Name}
			return nil
		})
		return err
	})
	a := r.widget("a")
	r.awaitReady(a)
	b := r.widget("b")
	r.Eventually(func() float64 { return r.metric("belay_objects", "Contested") }).ShouldNot(BeZero())
	const objects, passesPerRepair, repairs, firstPasses = 2, 2, 10 + 5, 4
	r.Consistently(r.passes.Load).Should(BeNumerically("<=", objects*(passesPerRepair*repairs+firstPasses)))
	r.Eventually(r.events).Should(ContainElement(ContainSubstring("keeps undoing our changes to serviceaccounts/%s/child", r.ns)))
	r.delete(b)
	r.ticking(r.isReady(a))
}

func TestG11CodeThatIgnoresItsContextShowsAndFreesItsWorker(t *testing.T) {
	r := newRig(t)
	deaf := make(chan struct{})
	var running atomic.Int64
	r.start(func(b *builder) {
		b.WithOptions(controller.Options{MaxConcurrentReconciles: 1, ReconciliationTimeout: 10 * time.Millisecond}).
			Reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
				if w.Name != "deaf" || w.Status.ID != "" {
					return nil
				} else if running.Add(1) > 1 {
					return errors.New("two passes at once")
				}
				select {
				case <-deaf:
				case <-r.ctx.Done():
				}
				w.Status.ID = fmt.Sprint("late-", running.Load())
				return nil
			})
	})
	w := r.widget("deaf")
	r.Expect(r.await(w, belaytest.Retrying, "Hung")).To(ContainSubstring("ignores its context"))
	r.editSpec(w)
	r.awaitReady(r.widget("healthy"))
	close(deaf)
	r.awaitReady(w)
	r.Expect(r.get(w).Status.ID).To(Equal("late-1"))
	r.awaitEvents(HavePrefix("Warning Hung"), HavePrefix("Normal Recovered"))
}

func TestG2AnObjectThatBecomesOursAgainWhileItIsForgottenRuns(t *testing.T) {
	r := newRig(t)
	var heard atomic.Bool
	r.start(func(b *builder) {
		b.Reconcile(succeed).Only(func(w *Widget) bool {
			if w.Namespace == r.ns && w.Generation == 2 {
				r.patch(w, `{"spec":{"theirs":null}}`)
				r.Eventually(heard.Load).Should(BeTrue())
			}
			return w.Namespace == r.ns && w.Spec["theirs"] == ""
		}).WithPredicates(predicate.NewPredicateFuncs(func(obj client.Object) bool {
			if obj.GetNamespace() == r.ns && obj.GetGeneration() == 3 && !heard.Swap(true) {
				r.awaitMetric(0, "belay_objects") // the event is on its way to memory that is now forgotten
			}
			return true
		}))
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.patch(w, `{"spec":{"theirs":"yes"}}`)
	r.Eventually(func() int64 { return r.get(w).Status.ObservedGeneration }).Should(BeEquivalentTo(3))
}
