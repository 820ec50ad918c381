package guarantees_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/test/apicall"
)

// deleting starts a controller with these steps, and returns an object that has just been deleted.
func (r *rig) deleting(steps ...belay.Stage[*Widget]) (w *Widget, restart func()) {
	r.t.Helper()
	describe := func(b *builder) { b.Cleanup(steps...) }
	stop := r.start(describe)
	w = r.widget("w")
	r.awaitReady(w)
	r.delete(w)
	return w, func() {
		stop()
		stop = r.start(describe)
	}
}

func TestG7TheFinalizerComesFirst(t *testing.T) {
	r := newRig(t)
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Verb == "patch" && call.Subresource == "" {
			return apicall.Refuse(apierrors.NewInternalError(errors.New("not now"))), nil
		}
		return send()
	})
	var stored atomic.Value
	r.start(func(b *builder) {
		b.Cleanup(belay.Step("Dropping", succeed)).Reconcile(r.counted(func(_ context.Context, _ belay.Client, w *Widget) error {
			stored.Store(r.get(w).Finalizers)
			return nil
		}))
	})
	w := r.widget("w")
	r.Expect(r.await(w, belaytest.Retrying, "Error")).To(HavePrefix("storing the finalizer"))
	r.Expect(r.passes.Load()).To(BeZero())
	r.tap.Intercept(nil)
	r.ticking(r.isReady(w))
	r.Expect(stored.Load()).To(ConsistOf(r.name))
}

func TestG5AFinalizerThatKeepsConflictingBacksOffAndShows(t *testing.T) {
	r := newRig(t)
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Verb == "patch" && call.Resource == "widgets" && call.Subresource == "" {
			return apicall.Refuse(errConflict), nil
		}
		return send()
	})
	r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", succeed)) })
	w := r.widget("w")
	r.run(time.Minute)
	r.Expect(r.await(w, belaytest.Retrying, "Error")).To(HavePrefix("storing the finalizer"))
	r.Expect(len(r.tap.Calls("patch widgets "))).To(BeNumerically("<=", 10))
}

func TestG7ASharedFinalizerStaysOnSomeoneElsesObject(t *testing.T) {
	r := newRig(t)
	const shared = "example.com/shared"
	theirs, ours := r.widget("theirs", shared), r.widget("ours", shared)
	r.delete(theirs)
	r.start(func(b *builder) {
		b.SharedFinalizer(shared).Cleanup(belay.Step("Dropping", r.counted(succeed))).Only(func(w *Widget) bool { return w.Namespace == r.ns && w.Name != "theirs" })
	})
	r.awaitReady(ours)
	r.delete(ours)
	r.awaitGone(ours)
	r.awaitPasses(1)
	r.Expect(r.get(theirs).Finalizers).To(ConsistOf(shared))
}

func TestG7NoCleanupOrSomeoneElsesMeansNoFinalizer(t *testing.T) {
	r := newRig(t)
	stop := r.start(func(b *builder) {
		b.Cleanup(belay.Step("Dropping", succeed)).Only(func(w *Widget) bool { return w.Namespace == r.ns && w.Name != "theirs" })
	})
	theirs, ours := r.widget("theirs"), r.widget("ours")
	r.awaitReady(ours)
	r.Expect(r.get(theirs).ResourceVersion).To(Equal(theirs.ResourceVersion))
	r.Expect(r.get(ours).Finalizers).To(HaveLen(1))
	stop()
	r.reconcile(succeed)
	r.Eventually(func() []string { return r.get(ours).Finalizers }).Should(BeEmpty())
}

func TestLEAKAnotherControllersFinalizerIsNeverDropped(t *testing.T) {
	r := newRig(t)
	w := r.widget("w", "example.com/first")
	// Someone else edits the list just before each of our two edits.
	var adding, removing sync.Once
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Verb == "patch" && call.Resource == "widgets" && call.Subresource == "" {
			current := r.get(w)
			if current.DeletionTimestamp == nil {
				adding.Do(func() { controllerutil.AddFinalizer(current, "example.com/second") })
			} else {
				removing.Do(func() { controllerutil.RemoveFinalizer(current, "example.com/first") })
			}
			r.Expect(r.api.Update(r.ctx, current)).To(Succeed())
		}
		return send()
	})
	r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", r.counted(succeed))) })
	r.awaitReady(w)
	r.Expect(r.get(w).Finalizers).To(ConsistOf("example.com/first", "example.com/second", r.name))
	r.delete(w)
	r.Eventually(func() []string { return r.get(w).Finalizers }).Should(ConsistOf("example.com/second"))
	r.await(w, belaytest.Waiting, "CleanedUp")
	r.awaitPasses(1)
}

func TestLEAKADeletionDuringTheFirstPassIsCleanedUp(t *testing.T) {
	r := newRig(t)
	var outside atomic.Int64
	r.start(func(b *builder) {
		b.Reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
			r.delete(w.DeepCopy())
			w.Status.Count = int(outside.Add(1))
			return nil
		}).Cleanup(belay.Step("Dropping", r.counted(func(_ context.Context, _ belay.Client, w *Widget) error {
			outside.Add(-int64(w.Status.Count))
			return nil
		})))
	})
	r.awaitGone(r.widget("w"))
	r.awaitPasses(1)
	r.Expect(outside.Load()).To(BeZero())
}

func TestLEAKAMissingCredentialIsNotFinishedCleanup(t *testing.T) {
	r := newRig(t)
	w, _ := r.deleting(belay.Step("Dropping", func(ctx context.Context, c belay.Client, w *Widget) error {
		return client.IgnoreNotFound(needs("login")(ctx, c, w))
	}))
	r.await(w, belaytest.Waiting, "NotFound")
	r.clock.Advance(1000 * time.Hour)
	r.await(w, belaytest.Overdue, "NotFound")
	r.secret("login")
	r.awaitGone(w)
}

func TestG8StepsRunInOrderAndResume(t *testing.T) {
	r := newRig(t)
	first, second, third := returning(nil), returning(errors.New("boom")), returning(nil)
	w, restart := r.deleting(belay.Step("First", first.run), belay.Step("Second", second.run), belay.Step("Third", third.run))
	r.await(w, belaytest.Retrying, "Second")
	restart()
	r.awaitCount(&second.calls, 2)
	r.Expect(third.calls.Load()).To(BeZero())
	second.set(nil)
	r.clock.Advance(time.Second)
	r.awaitGone(w)
	r.Expect([]int64{first.calls.Load(), second.calls.Load(), third.calls.Load()}).To(Equal([]int64{1, 3, 1}))
}

func TestG8ACrashRepeatsOnlyTheStepThatWasRunning(t *testing.T) {
	r := newRig(t)
	first := returning(nil)
	var entered atomic.Int64
	w, restart := r.deleting(belay.Step("First", first.run), belay.Step("Second", func(ctx context.Context, _ belay.Client, _ *Widget) error {
		if entered.Add(1) == 1 {
			<-ctx.Done()
		}
		return ctx.Err()
	}).GiveUpAfter(time.Hour))
	r.Eventually(entered.Load).Should(BeEquivalentTo(1))
	r.Expect(r.condition(w, belay.ConditionProgress)).To(HaveField("Reason", "Second"))
	r.clock.Advance(2 * time.Hour)
	restart()
	r.awaitGone(w)
	r.Expect([]int64{first.calls.Load(), entered.Load()}).To(Equal([]int64{1, 2}), "being stopped is no failed attempt")
}

func TestG8GiveUpCountsFromTheStepsOwnStartAcrossRestarts(t *testing.T) {
	r := newRig(t)
	slow, failing, last := returning(belay.Wait("Draining", "not yet")), returning(errors.New("403 from the zone")), returning(nil)
	w, restart := r.deleting(
		belay.Step("Slow", slow.run),
		belay.Step("RemovingDNS", failing.run).GiveUpAfter(10*time.Second),
		belay.Step("Last", last.run))
	r.await(w, belaytest.Waiting, "Draining")
	slow.set(nil)
	r.clock.Advance(time.Hour)
	r.await(w, belaytest.Retrying, "RemovingDNS")
	r.run(6 * time.Second)
	restart()
	r.run(4*time.Second - time.Millisecond)
	r.Consistently(last.calls.Load).Should(BeZero())

	r.clock.Advance(time.Second + time.Millisecond)
	r.awaitGone(w)
	r.Expect(last.calls.Load()).To(BeEquivalentTo(1))
	r.Eventually(r.events).Should(ContainElement("Warning StepAbandoned: gave up RemovingDNS after 10s: 403 from the zone"))
	r.Expect(r.logLines("Gave up")).To(ConsistOf(ContainSubstring("403 from the zone")))
	r.Expect(r.metric("belay_steps_abandoned_total", "RemovingDNS")).To(Equal(1.0))
}

func TestG8ATimeoutKeepsTheLastRealError(t *testing.T) {
	r := newRig(t)
	var hang atomic.Bool
	w, restart := r.deleting(belay.Step("Dropping", func(ctx context.Context, _ belay.Client, _ *Widget) error {
		if hang.Load() {
			<-ctx.Done()
			return ctx.Err()
		}
		return errors.New("disk is busy")
	}).GiveUpAfterFunc(func(*Widget) time.Duration { return time.Second }).GiveUpReason("FailedDrop"))
	r.await(w, belaytest.Retrying, "Dropping")
	r.nextAlarm()
	hang.Store(true)
	restart()
	r.clock.Advance(2 * time.Second)
	r.awaitGone(w)
	r.Eventually(r.events).Should(ContainElement(MatchRegexp(`^Warning FailedDrop: gave up Dropping .*no answer within .*disk is busy$`)))
}

func TestG8ARefusalIsNoAttempt(t *testing.T) {
	r := newRig(t)
	s := returning(belay.Retry("Throttled", "dropping: %w", &outcome.Part{Kind: outcome.Retry, Reason: "Refused", Err: errors.New("no room"), Refused: true}))
	w, _ := r.deleting(belay.Step("Dropping", s.run).GiveUpAfter(time.Second))
	r.run(time.Minute)
	r.await(w, belaytest.Retrying, "Throttled")
	r.Expect(r.errorLogs()).To(BeEmpty())
	s.set(errors.New("a real failure"))
	r.clock.Advance(5 * time.Minute)
	r.awaitGone(w)
}

func TestG8AbsenceIsConfirmedUncached(t *testing.T) {
	r := newRig(t)
	exists := func(ctx context.Context, c belay.Client, _ *Widget) error {
		var all corev1.ServiceAccountList
		got, listed := c.Get(ctx, r.key("child"), &corev1.ServiceAccount{}), c.List(ctx, &all, client.InNamespace(r.ns))
		if got == nil && len(all.Items) == 1 {
			return belay.Wait("StillThere", "the child exists")
		}
		return errors.Join(client.IgnoreNotFound(got), listed)
	}
	r.start(func(b *builder) { b.Reconcile(exists).Cleanup(belay.Step("Dropping", exists)) })
	w := r.widget("w")
	r.awaitReady(w)
	release := r.tap.Hold("serviceaccounts")
	child := r.account("child")
	r.delete(w)
	r.await(w, belaytest.Waiting, "StillThere")
	release()
	r.delete(child)
	r.awaitGone(w)
}

func TestG8AFailedRemovalOfTheFinalizerRepeatsNoStep(t *testing.T) {
	r := newRig(t)
	s := returning(nil)
	w, restart := r.deleting(belay.Step("Dropping", func(ctx context.Context, c belay.Client, w *Widget) error {
		r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
			if call.Verb == "patch" && call.Subresource == "" {
				return apicall.Refuse(apierrors.NewInternalError(errors.New("not now"))), nil
			}
			return send()
		})
		return s.run(ctx, c, w)
	}))
	r.Expect(r.await(w, belaytest.Retrying, "Error")).To(HavePrefix("removing the finalizer"))
	r.tap.Intercept(nil)
	restart()
	r.awaitGone(w)
	r.Expect(s.calls.Load()).To(BeEquivalentTo(1))
}

func TestG8AForwardSequenceRunsOnce(t *testing.T) {
	r := newRig(t)
	cordon, drain, remove, uncordon := returning(nil), returning(errors.New("pods remain")), returning(nil), returning(nil)
	r.start(func(b *builder) {
		b.Steps(
			belay.Step("Cordoning", cordon.run),
			belay.Step("Draining", drain.run).GiveUpAfter(time.Minute),
			belay.Step("Removing", remove.run).If(func(w *Widget) bool { return w.Generation > 1 }),
		).Cleanup(belay.Step("Cordoning", uncordon.run))
	})
	w := r.widget("w")
	r.await(w, belaytest.Retrying, "Draining")
	r.clock.Advance(61 * time.Second)
	r.awaitReady(w)
	r.Expect(r.condition(w, belay.ConditionAbandoned)).To(HaveField("Message", "gave up Draining after 60s: pods remain"))
	r.Expect(remove.calls.Load()).To(BeZero())
	r.editSpec(w)
	r.awaitReady(w)
	r.delete(w)
	r.awaitGone(w)
	r.Expect([]int64{cordon.calls.Load(), drain.calls.Load(), remove.calls.Load(), uncordon.calls.Load()}).To(Equal([]int64{1, 2, 1, 1}))
}

func TestG8NoWorkerIsHeldBetweenTries(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.Cleanup(belay.Step("Dropping", returning(errors.New("boom")).run).GiveUpAfter(time.Hour)).
			WithOptions(controller.Options{MaxConcurrentReconciles: 1})
	})
	stuck := r.widget("stuck")
	r.awaitReady(stuck)
	r.delete(stuck)
	r.await(stuck, belaytest.Retrying, "Dropping")
	r.awaitReady(r.widget("other"))
}

func TestSTUCKAStepHoldsEscalatesAndCanBeAbandoned(t *testing.T) {
	r := newRig(t)
	next := returning(nil)
	w, _ := r.deleting(
		belay.Step("Uninstalling", returning(errors.New("the tenant cluster is dead")).run).DeadlineFunc(func(*Widget) time.Duration { return time.Hour }),
		belay.Step("Next", next.run))
	r.await(w, belaytest.Retrying, "Uninstalling")
	r.clock.Advance(1000 * time.Hour)
	r.Expect(r.await(w, belaytest.Overdue, "Uninstalling")).To(Equal("overdue after 60m: the tenant cluster is dead"))
	r.awaitMetric(1, "belay_deletions_held")
	r.annotate(w, belay.AnnotationAbandon, "SomeOtherStep")
	r.Consistently(next.calls.Load).Should(BeZero())
	r.annotate(w, belay.AnnotationAbandon, "SomeOtherStep, Uninstalling")
	r.awaitGone(w)
	r.awaitMetric(0, "belay_deletions_held")
	r.Expect(next.calls.Load()).To(BeEquivalentTo(1))
	r.Eventually(r.events).Should(ContainElement(MatchRegexp("^Warning StepAbandoned: gave up Uninstalling .*belay.dev/abandon.*: the tenant cluster is dead$")))
}

func TestSTUCKForegroundDeletionFinishes(t *testing.T) {
	r := newRig(t)
	cp.NeedControllers(t)
	r.start(func(b *builder) {
		b.Cleanup(belay.Step("Dropping", r.counted(succeed))).Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			child := &corev1.ConfigMap{ObjectMeta: r.meta("child")}
			return errors.Join(controllerutil.SetControllerReference(w, child, scheme), client.IgnoreAlreadyExists(c.Create(ctx, child)))
		})
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(r.api.Delete(r.ctx, w, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
	r.awaitGone(w)
	r.awaitGone(&corev1.ConfigMap{ObjectMeta: r.meta("child")})
	r.awaitPasses(1)
}

func TestSTUCKAnObjectThatLeftTheFilterIsStillCleanedUp(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.Cleanup(belay.Step("Dropping", r.counted(succeed))).Only(func(w *Widget) bool { return w.Namespace == r.ns && w.Spec == nil })
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.editSpec(w)
	r.awaitMetric(0, "belay_objects")
	r.delete(w)
	r.awaitGone(w)
	r.awaitPasses(1)
}

func TestG8AStepKeepsItsClockAndBackoffWhileTheyCannotBeStored(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]error{"quiet conflicts": errConflict, "status is refused": errors.New("boom")} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := returning(failure)
			r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", s.run).GiveUpAfter(time.Minute)) })
			w := r.widget("w")
			r.awaitReady(w)
			r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
				if call.Subresource == "status" && !apierrors.IsConflict(failure) {
					return apicall.Refuse(apierrors.NewInternalError(errors.New("not now"))), nil
				}
				return send()
			})
			r.delete(w)
			r.run(59 * time.Second)
			r.Expect(s.calls.Load()).To(BeNumerically("<", 10))
			r.nextAlarm()
			r.clock.Advance(2 * time.Second)
			r.awaitGone(w)
		})
	}
}

func TestG8AStepWhoseStatusCouldNotBeWrittenDoesNotRunAgain(t *testing.T) {
	r := newRig(t)
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Subresource == "status" {
			return apicall.Refuse(apierrors.NewInternalError(errors.New("not now"))), nil
		}
		return send()
	})
	r.start(func(b *builder) {
		b.Steps(belay.Step("Making", r.counted(func(_ context.Context, _ belay.Client, w *Widget) error {
			w.Status.ID = "made"
			return nil
		})), belay.Step("Next", succeed))
	})
	w := r.widget("w")
	r.run(time.Minute)
	r.nextAlarm()
	r.tap.Intercept(nil)
	r.clock.Advance(2 * time.Minute)
	r.awaitReady(w)
	r.Expect(r.passes.Load()).To(BeEquivalentTo(1))
	r.Expect(r.get(w).Status.ID).To(Equal("made"))
}

func TestG8AStepWhoseStatusIsRefusedRunsAgain(t *testing.T) {
	for name, after := range map[string][]belay.Stage[*Widget]{"last": nil, "not last": {belay.Step("Next", succeed)}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var id atomic.Value
			id.Store(strings.Repeat("x", 100)) // the schema allows 64
			r.start(func(b *builder) {
				b.Steps(append([]belay.Stage[*Widget]{belay.Step("Making", func(_ context.Context, _ belay.Client, w *Widget) error {
					w.Status.ID, _ = id.Load().(string)
					return nil
				})}, after...)...)
			})
			w := r.widget("w")
			r.await(w, belaytest.Retrying, "Making")
			r.nextAlarm()
			id.Store("made")
			r.clock.Advance(time.Minute)
			r.awaitReady(w)
			r.Expect(r.get(w).Status.ID).To(Equal("made"))
		})
	}
}

func TestG8GiveUpIfHoldsForAnyOtherFailure(t *testing.T) {
	r := newRig(t)
	down := errors.New("down")
	step := returning(errors.New("no login"))
	w, _ := r.deleting(belay.Step("Dropping", step.run).GiveUpAfter(time.Second).GiveUpIf(func(_ *Widget, err error) bool { return errors.Is(err, down) }))
	r.await(w, belaytest.Retrying, "Dropping")
	r.run(time.Minute)
	r.nextAlarm()
	r.Expect(r.get(w).Finalizers).NotTo(BeEmpty())
	r.Expect(step.calls.Load()).To(BeNumerically("<", 15), "it backs off past its time")
	step.set(down)
	r.clock.Advance(5 * time.Minute)
	r.awaitGone(w)
}

func TestG7TheFinalizerFollowsCleanupIf(t *testing.T) {
	r := newRig(t)
	step := returning(errors.New("boom"))
	r.start(func(b *builder) {
		b.Reconcile(succeed).Cleanup(belay.Step("Dropping", step.run)).CleanupIf(func(w *Widget) bool { return w.Spec["policy"] == "Delete" })
	})
	w := r.widget("w")
	for _, policy := range []string{"Keep", "Delete", "Keep", "Delete"} {
		r.patch(w, `{"spec":{"policy":%q}}`, policy)
		r.awaitReady(w)
		r.Expect(len(r.get(w).Finalizers) > 0).To(Equal(policy == "Delete"), policy)
	}
	r.delete(w)
	r.await(w, belaytest.Retrying, "Dropping")
	r.patch(w, `{"spec":{"policy":"Keep"}}`)
	r.awaitGone(w)
}

func TestG8AStepThatAnUpgradeInsertsRunsToo(t *testing.T) {
	r := newRig(t)
	first, inserted, last := returning(nil), returning(nil), returning(nil)
	stop := r.start(func(b *builder) { b.Steps(belay.Step("First", first.run), belay.Step("Last", last.run)) })
	r.awaitReady(r.widget("w"))
	stop()
	r.start(func(b *builder) {
		b.Steps(belay.Step("First", first.run), belay.Step("Inserted", inserted.run), belay.Step("Last", last.run))
	})
	r.awaitCount(&inserted.calls, 1)
	r.Expect(first.calls.Load() + last.calls.Load()).To(BeEquivalentTo(2))
}
