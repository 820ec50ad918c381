package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

func TestG3AWaitIsQuietVisibleAndBounded(t *testing.T) {
	r := newRig(t)
	r.reconcile(needs("login"))
	w := r.widget("w")
	cause := fmt.Sprintf("waiting for secrets/%s/login: not found", r.ns)
	r.Expect(r.await(w, belaytest.Waiting, "NotFound")).To(Equal(cause))
	r.awaitMetric(1, "belay_objects", "Waiting", "NotFound")

	r.tap.Reset()
	r.clock.Advance(10*time.Minute - time.Millisecond)
	r.awaitPasses(1)
	r.Expect(r.tap.Calls()).To(BeEmpty())
	r.Expect(r.errorLogs()).To(BeEmpty())
	r.Expect(r.events()).To(BeEmpty())

	r.clock.Advance(time.Second + time.Millisecond)
	r.Expect(r.await(w, belaytest.Overdue, "NotFound")).To(Equal("overdue after 10m: " + cause))
	r.run(3 * time.Hour)
	r.awaitEvents(Equal("Warning NotFound: overdue after 10m: " + cause))
	r.Expect(r.errorLogs()).To(ConsistOf(ContainSubstring(cause)))
	r.Expect(r.metric("belay_overdue_total", "NotFound")).To(Equal(1.0))
	r.Expect(r.metric("belay_wait_seconds", "NotFound")).To(BeNumerically("~", 601, 1))
	r.Expect(r.metric("belay_passes_total", "deadline")).To(Equal(1.0))
	r.Expect(r.metric("controller_runtime_reconcile_errors_total")).To(BeZero())

	r.secret("login")
	r.awaitReady(w)
	r.awaitEvents(HavePrefix("Warning NotFound"), HavePrefix("Normal Recovered"))
	r.Expect(r.get(w).Status.Conditions).To(HaveLen(1))
	r.awaitMetric(1, "belay_objects")
}

func TestG3AMetricSaysHowLongTheOldestHasNotBeenReady(t *testing.T) {
	const metric = "belay_not_ready_seconds"
	r := newRig(t)
	stop := r.reconcile(needs("login"))
	old := r.widget("old")
	r.awaitMetric(1, "belay_objects", "Waiting")
	r.clock.Advance(2 * time.Minute)
	r.widget("new")
	r.awaitMetric(2, "belay_objects", "Waiting")
	r.clock.Advance(time.Minute)
	r.awaitMetric(180, metric, "Waiting", "NotFound")

	stop()
	r.awaitMetric(0, metric)
	r.clock.Advance(time.Minute)
	r.reconcile(needs("login"))
	r.awaitMetric(240, metric, "Waiting", "NotFound")

	r.clock.Advance(7 * time.Minute)
	r.awaitMetric(660, metric, "Overdue", "NotFound")
	r.awaitMetric(540, metric, "Waiting", "NotFound")

	r.secret("login")
	r.awaitMetric(2, "belay_objects", "Ready")
	r.Expect(r.metric(metric)).To(BeZero())

	r.annotate(old, belay.AnnotationPaused, "true")
	r.awaitMetric(1, "belay_objects", "Paused")
	r.clock.Advance(time.Minute)
	r.awaitMetric(60, metric, "Paused")
}

func TestG3TheClockIsOnTheObject(t *testing.T) {
	a, b := belay.Wait("A", "for a"), belay.Wait("B", "for b")
	type turn struct {
		err    error
		state  belaytest.State
		reason string
	}
	for name, c := range map[string]struct {
		turns         []turn
		restart, edit bool
		resets        bool
	}{
		"a restart":       {restart: true},
		"a new message":   {turns: []turn{{belay.Wait("A", "other words"), belaytest.Waiting, "A"}}},
		"a passing error": {turns: []turn{{errors.New("boom"), belaytest.Retrying, "Error"}, {a, belaytest.Waiting, "A"}}},
		"a lasting error": {turns: []turn{{errors.New("boom"), belaytest.Retrying, "Error"}}},
		"flapping":        {turns: []turn{{b, belaytest.Waiting, "B"}, {a, belaytest.Waiting, "A"}, {b, belaytest.Waiting, "B"}}},
		"real progress":   {turns: []turn{{b, belaytest.Waiting, "B"}}, resets: true},
		"a new spec":      {edit: true, resets: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := returning(a)
			stop := r.reconcile(s.run)
			w := r.widget("w")
			last := turn{a, belaytest.Waiting, "A"}
			r.await(w, last.state, last.reason)
			r.clock.Advance(6 * time.Minute)
			for n, turn := range c.turns {
				s.set(turn.err)
				r.annotate(w, belay.AnnotationRetry, fmt.Sprint(n))
				r.Eventually(func() string { return r.await(w, turn.state, turn.reason) }).Should(Equal(turn.err.Error()))
				last = turn
			}
			if c.restart {
				stop()
				r.reconcile(s.run)
				r.awaitPasses(2)
			}
			if c.edit {
				r.editSpec(w)
				r.await(w, last.state, last.reason)
			}

			r.clock.Advance(4*time.Minute + time.Second)
			if c.resets {
				r.Consistently(func() any { return r.condition(w, belay.ConditionStalled) }).Should(BeNil())
				r.clock.Advance(6 * time.Minute)
			}
			r.await(w, belaytest.Overdue, last.reason)
		})
	}
}

func TestG3DeadlinesAreTheAuthorsToChoose(t *testing.T) {
	r := newRig(t)
	began := r.clock.Now()
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		wait := belay.Wait("Slow", "not yet")
		return map[string]error{
			"never": wait.NoDeadline(),
			"short": wait.Deadline(time.Minute),
			"past":  wait.Since(began.Add(-time.Hour)),
		}[w.Name]
	})
	never, short := r.widget("never"), r.widget("short")
	r.await(r.widget("past"), belaytest.Overdue, "Slow")
	r.await(never, belaytest.Waiting, "Slow")
	r.await(short, belaytest.Waiting, "Slow")
	r.clock.Advance(61 * time.Second)
	r.await(short, belaytest.Overdue, "Slow")
	r.clock.Advance(1000 * time.Hour)
	r.Consistently(func() any { return r.condition(never, belay.ConditionStalled) }).Should(BeNil())
}

func TestG3WhatCannotBeWatchedIsPolledWithBackoff(t *testing.T) {
	r := newRig(t)
	s := returning(belay.Wait("Provisioning", "the cloud is at work").Poll())
	r.reconcile(s.run)
	w := r.widget("w")
	r.Expect(r.await(w, belaytest.Waiting, "Provisioning")).To(HaveSuffix("(polling)"))
	r.run(5 * time.Minute)
	r.Expect(r.passes.Load()).To(BeNumerically("~", 17, 3))
	r.Expect(r.tap.Writes()).To(HaveLen(1))
	r.Expect(r.errorLogs()).To(BeEmpty())
	s.set(nil)
	r.ticking(r.isReady(w))
}

func TestG3WithoutAConditionClocksAreInMemory(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) { b.Reconcile(r.counted(needs("login"))).OnlyConditions() })
	r.widget("w")
	r.awaitPasses(1)
	r.Expect(r.tap.Writes()).To(BeEmpty())
	r.clock.Advance(11 * time.Minute)
	r.awaitEvents(HavePrefix("Warning NotFound: overdue after 10m"))
	r.Expect(r.tap.Calls("patch widgets")).To(BeEmpty())
}

func TestPauseHaltsAnObjectAndItsCleanup(t *testing.T) {
	r := newRig(t)
	drop := returning(errors.New("boom"))
	r.start(func(b *builder) {
		b.Reconcile(r.counted(succeed)).Cleanup(belay.Step("Dropping", drop.run).GiveUpAfter(time.Minute))
	})
	w := r.widget("w")
	r.awaitReady(w)
	pause := func(value string) {
		r.annotate(w, belay.AnnotationPaused, value)
		r.Eventually(func() bool { return r.condition(w, belay.ConditionPaused) != nil }).Should(Equal(value == "true"))
	}
	pause("true")
	r.awaitMetric(1, "belay_objects", "Paused")
	r.editSpec(w)
	r.delete(w)
	r.awaitPasses(1)
	r.Expect(drop.calls.Load()).To(BeZero())

	pause("false")
	r.await(w, belaytest.Retrying, "Dropping")
	pause("true")
	r.clock.Advance(time.Hour)
	r.awaitCount(&drop.calls, 1)
	pause("false")
	r.awaitCount(&drop.calls, 2)
	r.Expect(r.get(w).Finalizers).NotTo(BeEmpty(), "the pause did not use up the step's minute")
	r.clock.Advance(63 * time.Second)
	r.awaitGone(w)
}

func TestPauseIfFollowsWhatItReads(t *testing.T) {
	r := newRig(t)
	hold := r.secret("hold")
	r.start(func(b *builder) {
		b.Reconcile(succeed).Cleanup(belay.Step("Dropping", succeed)).
			PauseIf(func(ctx context.Context, c belay.Client, w *Widget) (string, error) {
				if err := needs("hold")(ctx, c, w); err == nil {
					return "on hold", nil
				}
				return "", nil
			})
	})
	w := r.widget("w")
	r.Eventually(func() any { return r.condition(w, belay.ConditionPaused) }).Should(HaveField("Message", "on hold"))
	r.Expect(r.get(w).Finalizers).To(BeEmpty())
	r.delete(hold)
	r.awaitReady(w)
}

func TestG3AStoredClockInTheFutureStartsNow(t *testing.T) {
	r := newRig(t)
	right := r.clock
	r.options.BaseContext = func() context.Context {
		wrong := belaytest.NewClock().Freeze()
		wrong.Advance(1000 * time.Hour)
		return wrong.Context()
	}
	stop := r.reconcile(needs("login"))
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	stop()
	r.options.BaseContext = right.Context
	r.reconcile(needs("login"))
	r.Expect(r.nextAlarm()).To(BeNumerically("<=", 10*time.Minute+time.Second))
}
