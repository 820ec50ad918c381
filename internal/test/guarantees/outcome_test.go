package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

var errConflict = apierrors.NewConflict(schema.GroupResource{Resource: "things"}, "x", errors.New("modified"))

func TestG1OutcomesKeepTheirMeaning(t *testing.T) {
	r := newRig(t)
	wrap := func(err error) error { return fmt.Errorf("doing it: %w", err) }
	cases := map[string]struct {
		err             error
		state           belaytest.State
		reason, message string
	}{
		"done":       {nil, belaytest.Ready, "Reconciled", ""},
		"error":      {errors.New("boom"), belaytest.Retrying, "Error", "boom"},
		"retry":      {wrap(belay.Retry("Flaky", "try %d", 2)), belaytest.Retrying, "Flaky", "doing it: try 2"},
		"wait":       {wrap(belay.Wait("Slow", "not yet")), belaytest.Waiting, "Slow", "doing it: not yet"},
		"stall":      {wrap(belay.Stall("Bad", "no")), belaytest.Stalled, "Bad", "doing it: no"},
		"throttled":  {wrap(belay.RetryAfter(time.Minute, errors.New("429"))), belaytest.Retrying, "Throttled", "doing it: 429"},
		"terminal":   {wrap(reconcile.TerminalError(errors.New("no"))), belaytest.Stalled, "TerminalError", "doing it: terminal error: no"},
		"join":       {wrap(errors.Join(belay.Wait("Slow", "a"), errors.New("b"))), belaytest.Retrying, "Error", "doing it: a; b"},
		"requeue":    {belay.FromResult(reconcile.Result{RequeueAfter: time.Second}, nil), belaytest.Waiting, "Requeued", "not finished yet (polling)"},
		"no-requeue": {belay.FromResult(reconcile.Result{}, nil), belaytest.Ready, "Reconciled", ""},
	}
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error { return cases[w.Name].err })
	for name, c := range cases {
		r.Expect(r.await(r.widget(name), c.state, c.reason)).To(Equal(c.message))
	}
}

func TestG1AStallDoesNotSilenceARetryableSibling(t *testing.T) {
	r := newRig(t)
	r.reconcile(returning(errors.Join(belay.Stall("Bad", "a"), errors.New("b"))).run)
	r.Expect(r.await(r.widget("w"), belaytest.Stalled, "Bad")).To(Equal("a; b"))
	r.clock.Advance(time.Second)
	r.awaitPasses(2)
}

func TestG1AConflictIsRetriedQuietlyUntilItLasts(t *testing.T) {
	r := newRig(t)
	s := returning(nil)
	r.reconcile(s.run)
	w := r.widget("w")
	r.awaitReady(w)
	s.set(errConflict)
	r.tap.Reset()
	r.touch(w)
	r.run(2 * time.Second)
	r.Expect(r.passes.Load()).To(BeNumerically(">", 3))
	r.Expect(r.tap.Writes()).To(BeEmpty())
	r.Expect(r.errorLogs()).To(BeEmpty())

	r.run(time.Minute)
	r.Expect(r.await(w, belaytest.Retrying, "Error")).To(ContainSubstring("modified"))
}

func TestG1DoneMayLookAgain(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(_ context.Context, c belay.Client, _ *Widget) error {
		c.RecheckAfter(time.Hour)
		c.RecheckAfter(time.Minute)
		return nil
	})
	r.awaitReady(r.widget("w"))
	r.Expect(r.nextAlarm()).To(Equal(time.Minute))
	r.clock.Advance(time.Minute)
	r.awaitPasses(2)
	r.Expect(r.tap.Writes()).To(HaveLen(1))
}

func TestG1ABadReasonDoesNotCostTheStatus(t *testing.T) {
	r := newRig(t)
	r.reconcile(returning(belay.Stall("too large", "size 9")).run)
	r.Expect(r.await(r.widget("w"), belaytest.Stalled, "InvalidReason")).To(And(HavePrefix("size 9"), ContainSubstring(`"too large" is not a valid reason`)))
}

func TestG4AStallRestsUntilSomethingChanges(t *testing.T) {
	r := newRig(t)
	stall := func(ctx context.Context, c belay.Client, _ *Widget) error {
		return errors.Join(c.Get(ctx, r.key("input"), &corev1.Secret{}), belay.Stall("Bad", "no"))
	}
	input := r.secret("input")
	stop := r.reconcile(stall)
	w := r.widget("w")
	r.await(w, belaytest.Stalled, "Bad")
	r.awaitEvents(Equal("Warning Bad: no"))
	r.tap.Reset()
	r.clock.Advance(59 * time.Minute)
	r.awaitPasses(1)
	r.Expect(r.tap.Calls()).To(BeEmpty())

	for n, change := range []func(){
		func() { r.clock.Advance(time.Minute) },
		func() { r.touch(input) },
		func() { r.annotate(w, belay.AnnotationRetry, "1") },
		func() { r.editSpec(w) },
		func() { stop(); r.reconcile(stall) },
	} {
		change()
		r.awaitPasses(n + 2)
	}
	r.Expect(r.tap.Writes()).To(HaveLen(1), "only the new generation is news")
	r.Expect(r.logLines(`"Reconciler error"`)).To(BeEmpty())
}

func TestG4DeletionStartsCleanupOnAStalledObject(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.Reconcile(returning(belay.Stall("Bad", "no")).run).Cleanup(belay.Step("Dropping", r.counted(succeed)))
	})
	w := r.widget("w")
	r.await(w, belaytest.Stalled, "Bad")
	r.delete(w)
	r.awaitGone(w)
	r.awaitPasses(1)
}

func TestG5BackoffIsAFloor(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) { b.Reconcile(r.counted(returning(errors.New("boom")).run)).Deadline(24 * time.Hour) })
	w := r.widget("w")
	r.await(w, belaytest.Retrying, "Error")

	r.touch(w)
	r.Expect(r.api.Status().Patch(r.ctx, r.get(w), mergePatch(`{"status":{"theirs":"x"}}`))).To(Succeed())
	r.awaitPasses(1)

	for floor := 250 * time.Millisecond; floor < 20*time.Minute; floor *= 2 {
		d := r.nextAlarm()
		r.Expect(d).To(And(BeNumerically(">=", min(floor, 4*time.Minute)), BeNumerically("<=", min(floor*5/4, 5*time.Minute))))
		r.clock.Advance(d)
	}

	for _, reset := range []func(){func() { r.editSpec(w) }, func() { r.annotate(w, belay.AnnotationRetry, "now") }} {
		r.run(time.Minute)
		r.nextAlarm()
		before := r.passes.Load()
		reset()
		r.awaitPasses(int(before) + 1)
		r.Eventually(r.nextAlarm).Should(BeNumerically("<", 400*time.Millisecond))
	}
	r.Expect(r.metric("controller_runtime_reconcile_errors_total")).To(BeNumerically(">=", r.passes.Load()-1))
}

func TestG5AChurningDependencyIsDeferredNeverDropped(t *testing.T) {
	r := newRig(t)
	input := r.account("input")
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		var a corev1.ServiceAccount
		if err := c.Get(ctx, r.key("input"), &a); err != nil || a.Annotations["fixed"] != "" {
			return err
		}
		return belay.Stall("Bad", "no")
	})
	w := r.widget("w")
	r.await(w, belaytest.Stalled, "Bad")
	for n := range 5 {
		r.touch(input)
		r.Eventually(r.passes.Load).Should(BeEquivalentTo(n + 2))
	}
	for range 20 {
		r.touch(input)
	}
	r.annotate(input, "fixed", "yes")
	r.awaitPasses(6)
	r.clock.Advance(5 * time.Second)
	r.awaitReady(w)
}

func TestG5RetryAfterIsObeyedAndADeadlineStillMet(t *testing.T) {
	r := newRig(t)
	r.reconcile(returning(errors.Join(errors.New("soon"), belay.RetryAfter(20*time.Minute, errors.New("429")))).run)
	w := r.widget("w")
	r.await(w, belaytest.Retrying, "Error")
	r.touch(w)
	r.clock.Advance(10*time.Minute + time.Second)
	r.Expect(r.await(w, belaytest.Overdue, "Error")).To(Equal("overdue after 10m: soon; 429"))
	r.clock.Advance(9 * time.Minute)
	r.awaitPasses(1)
	r.clock.Advance(3 * time.Minute)
	r.awaitPasses(2)
	r.annotate(w, belay.AnnotationRetry, "a person knows better")
	r.awaitPasses(3)
}

func TestG5OnePartsRetryAfterFreezesNeitherEditsNorRepairs(t *testing.T) {
	r := newRig(t)
	child := &corev1.ServiceAccount{ObjectMeta: r.meta("child")}
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		return errors.Join(client.IgnoreAlreadyExists(c.Create(ctx, child.DeepCopy())), belay.RetryAfter(time.Hour, errors.New("429")))
	})
	w := r.widget("w")
	r.await(w, belaytest.Retrying, "Throttled")
	r.delete(child.DeepCopy())
	r.Eventually(func() error { return r.api.Get(r.ctx, r.key("child"), child.DeepCopy()) }).Should(Succeed())
	r.editSpec(w)
	r.await(w, belaytest.Retrying, "Throttled")
}

func TestG5AReasonOfYourOwnKeepsTheRetryAfterInside(t *testing.T) {
	r := newRig(t)
	r.reconcile(returning(belay.Retry("CloudBusy", "creating: %w", belay.RetryAfter(time.Minute, errors.New("429")))).run)
	r.await(r.widget("w"), belaytest.Retrying, "CloudBusy")
	r.Expect(r.nextAlarm()).To(BeNumerically(">=", time.Minute))
}

func TestG1AnOwnershipConflictIsReportedAtOnce(t *testing.T) {
	r := newRig(t)
	apply := func(ctx context.Context, c client.Client, who string) error {
		return c.Apply(ctx, corev1ac.ConfigMap("shared", r.ns).WithData(map[string]string{"k": who}), client.FieldOwner(who))
	}
	r.Expect(apply(r.ctx, r.api, "someone")).To(Succeed())
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error { return apply(ctx, c, "us") })
	r.Expect(r.await(r.widget("w"), belaytest.Retrying, "FieldConflict")).To(And(ContainSubstring("someone"), ContainSubstring(".data.k")))
}
