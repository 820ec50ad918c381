package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

func TestG6ALifeTakesTheLeastPossibleWritesAndPasses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cleanup bool
		writes  []string
		passes  int
	}{
		"with cleanup": {true, []string{"patch widgets ", "patch widgets/status ", "patch widgets "}, 2},
		"without":      {false, []string{"patch widgets/status "}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start(func(b *builder) {
				if b.Reconcile(succeed); c.cleanup {
					b.Cleanup(belay.Step("Dropping", succeed))
				}
			})
			const lives = 20
			var want []string
			for n := range lives {
				w := r.widget(fmt.Sprint("w", n))
				r.awaitReady(w)
				r.delete(w)
				r.awaitGone(w)
				for _, write := range c.writes {
					want = append(want, write+r.key(w.Name).String())
				}
			}
			r.awaitMetric(0, "belay_objects")
			r.Consistently(r.tap.Writes).Should(Equal(want))
			r.Expect(r.metric("belay_passes_total")).To(BeEquivalentTo(lives * c.passes))
			r.Expect(r.tap.Calls("get widgets")).To(BeEmpty())
		})
	}
}

func TestG6OtherWritersKeepTheirManagedFields(t *testing.T) {
	r := newRig(t)
	w := &Widget{ObjectMeta: r.meta("w"), Spec: map[string]string{"size": "1"}}
	w.Finalizers = []string{"example.com/theirs"}
	r.Expect(r.api.Create(r.ctx, w, client.FieldOwner("maker"))).To(Succeed())
	r.Expect(r.api.Status().Patch(r.ctx, w, mergePatch(`{"status":{"conditions":[
		{"type":"Theirs","status":"True","reason":"Fine","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`), client.FieldOwner("reporter"))).To(Succeed())
	theirs := slices.Clone(w.ManagedFields)
	r.Expect(theirs).To(HaveLen(2))

	r.start(func(b *builder) { b.Reconcile(succeed).Cleanup(belay.Step("Dropping", succeed)) })
	r.awaitReady(w)
	r.Expect(r.get(w).ManagedFields).To(And(HaveLen(4), ContainElements(theirs)))
	r.delete(w)
	r.Eventually(func() []string { return r.get(w).Finalizers }).Should(ConsistOf("example.com/theirs"))
	r.Expect(r.get(w).ManagedFields).To(ContainElements(theirs))
}

func TestG6ARestartWithEverythingSettledWritesNothing(t *testing.T) {
	r := newRig(t)
	mixed := func(ctx context.Context, c belay.Client, w *Widget) error {
		return map[string]error{"waiting": needs("login")(ctx, c, w), "stalled": belay.Stall("Bad", "no"), "failing": errors.New("boom")}[w.Name]
	}
	stop := r.reconcile(mixed)
	r.awaitReady(r.widget("ready"))
	r.await(r.widget("waiting"), belaytest.Waiting, "NotFound")
	r.await(r.widget("stalled"), belaytest.Stalled, "Bad")
	r.await(r.widget("failing"), belaytest.Retrying, "Error")
	r.Eventually(r.events).Should(HaveLen(1))
	stop()
	r.tap.Reset()
	r.clock.Advance(5 * time.Second)
	r.reconcile(mixed)
	r.awaitPasses(8)
	r.Expect(r.tap.Writes()).To(BeEmpty())
	r.Expect(r.metric("belay_passes_total", "startup")).To(BeNumerically(">=", 4))
}

func TestG6AFailureThatPassesAtOnceHasNoEvent(t *testing.T) {
	r := newRig(t)
	s := returning(errors.New("boom"))
	r.reconcile(s.run)
	w := r.widget("w")
	for range 3 {
		r.clock.Advance(r.nextAlarm())
	}
	r.Eventually(r.passes.Load).Should(BeEquivalentTo(4))
	s.set(nil)
	r.clock.Advance(r.nextAlarm())
	r.awaitReady(w)

	s.set(errors.New("lasting"))
	r.editSpec(w)
	r.run(5 * time.Second)
	r.awaitEvents(Equal("Warning Error: lasting"))
	s.set(nil)
	r.ticking(r.isReady(w))
	r.awaitEvents(Equal("Warning Error: lasting"), HavePrefix("Normal Recovered"))
}

func TestHOTChangingErrorTextIsWrittenOnceAMinute(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.Cleanup(belay.Step("Dropping", succeed)).Reconcile(r.counted(func(_ context.Context, c belay.Client, _ *Widget) error {
			return c.Report("CloudReady", fmt.Errorf("request %d failed", r.passes.Load()))
		}))
	})
	w := r.widget("w")
	r.run(10 * time.Second)
	r.Expect(r.passes.Load()).To(BeNumerically("~", 6, 1))
	r.Eventually(r.tap.Writes).Should(ConsistOf(HavePrefix("patch widgets "), HavePrefix("patch widgets/status"), HavePrefix("create events")))
	r.Expect(r.await(w, belaytest.Retrying, "Error")).To(Equal("request 0 failed"))

	r.run(90 * time.Second)
	r.nextAlarm()
	r.Expect(r.tap.Writes()).To(HaveLen(4))
	r.Expect(r.await(w, belaytest.Retrying, "Error")).NotTo(Equal("request 0 failed"))
}

func TestHOTARestampedConditionIsNoChange(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(_ context.Context, c belay.Client, w *Widget) error {
		meta.RemoveStatusCondition(&w.Status.Conditions, "Mine")
		w.Status.Conditions = append(w.Status.Conditions, metav1.Condition{Type: "Mine", Status: "True", Reason: "Fine", LastTransitionTime: metav1.NewTime(c.Now())})
		c.RecheckAfter(2 * time.Second)
		return nil
	})
	r.awaitReady(r.widget("w"))
	r.run(10 * time.Second)
	r.awaitPasses(6)
	r.Expect(r.tap.Writes()).To(HaveLen(1))
}

func TestHOTATimestampInStatusDoesNotTriggerItself(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		w.Status.ID = time.Now().Format(time.RFC3339Nano)
		return nil
	})
	r.awaitReady(r.widget("w"))
	r.awaitPasses(1)
}

func TestHOTAnUnlockedWriteThatAlwaysDiffersBacksOff(t *testing.T) {
	r := newRig(t)
	r.account("child")
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		var child corev1.ServiceAccount
		if err := c.Get(ctx, r.key("child"), &child); err != nil {
			return err
		}
		return c.Patch(ctx, &child, mergePatch(`{"metadata":{"annotations":{"n":"%d"}}}`, r.passes.Load()))
	})
	r.widget("w")
	r.awaitPasses(3)
	r.run(time.Minute)
	r.Expect(r.passes.Load()).To(BeNumerically("<", 12))
}

func TestSTATUSIsSavedOnFailureToo(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		w.Status.ID = "made"
		panic("then this")
	})
	w := r.widget("w")
	r.await(w, belaytest.Retrying, "Panic")
	r.Expect(r.get(w).Status.ID).To(Equal("made"))
}

func (r *rig) rawStatus(w *Widget) map[string]any {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(testrig.GroupVersion.WithKind("Widget"))
	r.Expect(r.api.Get(r.ctx, client.ObjectKeyFromObject(w), u)).To(Succeed())
	raw, _, _ := unstructured.NestedMap(u.Object, "status")
	return raw
}

func TestSTATUSAConflictLosesNobodysFields(t *testing.T) {
	r := newRig(t)
	var once sync.Once
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		once.Do(func() {
			w.Status.ID = "ours"
			r.Expect(r.api.Status().Patch(r.ctx, w.DeepCopy(), mergePatch(`{"status":{"theirs":"x","unknownToGo":"y","conditions":[
				{"type":"Theirs","status":"True","reason":"Fine","message":"","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`))).To(Succeed())
		})
		return nil
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(r.rawStatus(w)).To(And(
		HaveKeyWithValue("id", "ours"), HaveKeyWithValue("theirs", "x"), HaveKeyWithValue("unknownToGo", "y"),
		HaveKeyWithValue("count", BeZero()), HaveKeyWithValue("conditions", HaveLen(2))))
	r.awaitPasses(2)
}

func TestSTATUSASpecEditedDuringThePassIsNotClaimedAsSeen(t *testing.T) {
	r := newRig(t)
	proceed := make(chan struct{})
	defer close(proceed)
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		if w.Generation == 1 {
			r.editSpec(w)
		} else {
			<-proceed
		}
		return nil
	})
	w := r.widget("w")
	r.Eventually(func() any { return r.condition(w, belay.ConditionReady) }).ShouldNot(BeNil())
	r.Expect(r.get(w).Status.ObservedGeneration).To(BeEquivalentTo(1))
}

func TestSTATUSSurvivesTheAuthorsOwnUpdate(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		if w.Spec != nil {
			return nil
		}
		w.Status.ID, w.Spec = "pending", map[string]string{"defaulted": "yes"}
		return c.Update(ctx, w)
	})
	w := r.widget("w")
	r.Eventually(func() any { return r.get(w).Status }).Should(And(HaveField("ID", "pending"), HaveField("ObservedGeneration", int64(2))))
}

func TestSTATUSAFailedWriteIsRetried(t *testing.T) {
	r := newRig(t)
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Subresource == "status" {
			return apicall.Refuse(apierrors.NewInternalError(errors.New("etcd is away"))), nil
		}
		return send()
	})
	r.reconcile(succeed)
	w := r.widget("w")
	r.run(5 * time.Second)
	r.awaitEvents(ContainSubstring("saving the status: Internal error occurred: etcd is away"))
	r.tap.Intercept(nil)
	r.ticking(r.isReady(w))
}

func TestG6CheckpointPrecedesTheSideEffect(t *testing.T) {
	r := newRig(t)
	var stored atomic.Value
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		w.Status.ID = "intent"
		if err := c.Checkpoint(ctx); err != nil {
			return err
		}
		stored.Store(r.get(w).Status.ID)
		w.Status.ID = ""
		return nil
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(stored.Load()).To(Equal("intent"))
	r.Expect(r.get(w).Status.ID).To(BeEmpty())
	r.awaitPasses(1)
}

func TestG6ACheckpointThatLosesARaceStoresNothing(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		if w.Status.ID != "" {
			return nil
		}
		r.Expect(r.api.Status().Patch(r.ctx, w.DeepCopy(), mergePatch(`{"status":{"id":"the other leader's"}}`))).To(Succeed())
		w.Status.ID = "ours"
		return c.Checkpoint(ctx)
	})
	w := r.widget("w")
	r.ticking(r.isReady(w))
	r.Expect(r.get(w).Status.ID).To(Equal("the other leader's"))
}

func TestSIZEALongErrorIsCutBetweenRunes(t *testing.T) {
	r := newRig(t)
	r.reconcile(returning(errors.Join(errors.New(strings.Repeat("世界", 10_000)+"\xff"), errors.New("the short part"))).run)
	message := r.await(r.widget("w"), belaytest.Retrying, "Error")
	r.Expect(len(message)).To(BeNumerically("<=", 32768))
	r.Expect(utf8.ValidString(message) && !strings.ContainsRune(message, utf8.RuneError)).To(BeTrue())
	r.Expect(message).To(HaveSuffix("the short part"))
	r.run(5 * time.Second)
	r.awaitEvents(HaveSuffix("the short part"))
}

func TestSIZEAStatusThatTheServerRefusesIsReported(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		w.Status.ID = strings.Repeat("x", 65)
		return nil
	})
	r.Expect(r.await(r.widget("w"), belaytest.Retrying, "Error")).To(MatchRegexp(`^saving the status: .*status\.id: Too long`))
}

func TestSILENTAFailureReplacesAnOldReady(t *testing.T) {
	r := newRig(t)
	s := returning(nil)
	r.reconcile(s.run)
	w := r.widget("w")
	r.awaitReady(w)
	s.set(errors.New("sync failed"))
	r.touch(w)
	r.Expect(r.await(w, belaytest.Retrying, "Error")).To(Equal("sync failed"))
	r.run(11 * time.Minute)
	r.Expect(r.await(w, belaytest.Overdue, "Error")).To(Equal("overdue after 10m: sync failed"))
	r.awaitEvents(Equal("Warning Error: sync failed"), Equal("Warning Error: overdue after 10m: sync failed"))
}

func TestNOWAKEAPartsConditionFollowsItsOutcome(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		err := c.Report("LoginReady", needs("login")(ctx, c, w))
		if err != nil {
			return c.Report("Optional", err)
		}
		return nil
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.Expect(r.condition(w, "LoginReady")).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", "NotFound")))
	r.secret("login")
	r.awaitReady(w)
	r.Expect(r.condition(w, "LoginReady")).To(HaveField("Status", metav1.ConditionTrue))
	r.Expect(r.condition(w, "Optional")).To(BeNil(), "a False that is no longer reported must not stay")
}

func TestNOWAKEAStallMisjudgedAsPermanentRecovers(t *testing.T) {
	r := newRig(t)
	s := returning(belay.Stall("InvalidRole", "the role is not usable"))
	r.reconcile(s.run)
	w := r.widget("w")
	r.await(w, belaytest.Stalled, "InvalidRole")
	s.set(nil)
	r.run(time.Hour)
	r.awaitReady(w)
}

func TestSTATUSAFailedWriteLosesNothing(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]*apierrors.StatusError{
		"500": apierrors.NewInternalError(errors.New("etcd is away")), "429": apierrors.NewTooManyRequests("later", 0), "timeout": apierrors.NewTimeoutError("slow", 0),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var failed atomic.Bool
			r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
				if call.Subresource == "status" && !failed.Swap(true) {
					return apicall.Refuse(failure), nil
				}
				return send()
			})
			var made atomic.Int64
			r.reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
				if w.Status.ID == "" {
					w.Status.ID = fmt.Sprint("remote-", made.Add(1))
				}
				return nil
			})
			w := r.widget("w")
			r.ticking(r.isReady(w))
			r.Expect(r.get(w).Status.ID).To(Equal("remote-1"))
		})
	}
}

func TestSTATUSAConflictLosesNoEntryOfAList(t *testing.T) {
	r := newRig(t)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.ns}}
	r.create(node)
	r.manager(func(mgr ctrl.Manager) error {
		return belay.For[*corev1.Node](mgr, r.name).Only(func(n *corev1.Node) bool { return n.Name == r.ns }).OnlyConditions().
			Reconcile(func(_ context.Context, _ belay.Client, n *corev1.Node) error {
				if len(n.Status.VolumesAttached) == 0 {
					r.Expect(r.api.Status().Patch(r.ctx, n.DeepCopy(), mergePatch(`{"status":{"volumesAttached":[{"name":"theirs","devicePath":"a"}]}}`))).To(Succeed())
					n.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "ours", DevicePath: "b"}}
				}
				return nil
			}).Complete()
	})
	r.Eventually(func() []corev1.AttachedVolume {
		r.Expect(r.api.Get(r.ctx, client.ObjectKeyFromObject(node), node)).To(Succeed())
		return node.Status.VolumesAttached
	}).Should(ContainElement(HaveField("DevicePath", "b")))
	r.Expect(node.Status.VolumesAttached).To(HaveLen(2))
}

func TestG6AReportedConditionIsTrueOnlyWhileItIsChecked(t *testing.T) {
	r := newRig(t)
	early, part := returning(nil), returning(nil)
	reconcile := func(ctx context.Context, c belay.Client, w *Widget) error {
		if err := early.run(ctx, c, w); err != nil || w.Spec["drop"] != "" {
			return err
		}
		return c.Report("CacheReady", part.run(ctx, c, w))
	}
	stop := r.reconcile(reconcile)
	w := r.widget("w")
	r.awaitReady(w)

	early.set(errors.New("boom"))
	r.editSpec(w)
	r.await(w, belaytest.Retrying, "Error")
	r.Expect(r.condition(w, "CacheReady")).To(HaveField("Status", metav1.ConditionUnknown))

	early.set(nil)
	for _, last := range []error{nil, belay.Stall("Full", "no room")} {
		part.set(last)
		r.patch(w, `{"spec":{"drop":null,"edit":%q}}`, fmt.Sprint(last))
		r.Eventually(func() any { return r.condition(w, "CacheReady") }).Should(HaveField("Status", map[bool]metav1.ConditionStatus{true: "True", false: "False"}[last == nil]))
		stop()
		r.patch(w, `{"spec":{"drop":"yes"}}`)
		stop = r.reconcile(reconcile)
		r.awaitReady(w)
		r.Expect(r.get(w).Status.Conditions).To(HaveLen(1))
	}
}

func TestG6WhatAFinishedStepReportedStays(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.Steps(belay.Step("Draining", func(_ context.Context, c belay.Client, _ *Widget) error { return c.Report("Drained", nil) }))
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.editSpec(w)
	r.awaitReady(w)
	r.Expect(r.condition(w, "Drained")).To(HaveField("Status", metav1.ConditionTrue))
}

func TestG6AskingAboutAnOptionalKindIsNoTrouble(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		monitor := &unstructured.Unstructured{}
		monitor.SetAPIVersion("monitoring.example.com/v1")
		monitor.SetKind("Monitor")
		if err := c.Get(ctx, r.key("m"), monitor); !meta.IsNoMatchError(err) {
			return fmt.Errorf("the kind should be missing: %w", err)
		}
		return nil
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(r.get(w).Status.Conditions).To(HaveLen(1))
}
