package state

import (
	"errors"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

const deadline = DefaultDeadline

var plainPlan = Plan{Owner: finalizer, Reconcile: true, Deadline: deadline, Conditions: status.Types}

// object is all that lasts from one turn to the next.
type object struct {
	now        time.Time
	conditions []metav1.Condition
	memory     Memory
}

func newObject(t *rapid.T) *object {
	return &object{now: time.Unix(1_800_000_000, rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds"))}
}

// ending is how a turn ended.
type ending struct {
	Rest
	notices []Notice
}

// turn wakes the object, whose function then returns err.
func (o *object) turn(t *rapid.T, why Woken, err error) (d ending) {
	s, r := New(&plainPlan, o.memory), Result(why)
	at := Moment{Now: o.now, Jitter: rapid.Float64Range(0, 0.999).Draw(t, "jitter"), Object: Object{
		Marks: Marks{Generation: 1}, Stored: o.conditions, Drafted: o.conditions, Changed: func() bool { return true },
	}}
	for {
		var e Effect
		s, e, d.notices = Next(s, at, r)
		switch e := e.(type) {
		case Begin:
			r = Begun{}
		case Run:
			r = Ran{Err: err}
		case Save:
			o.conditions, r = e.Conditions, Written{}
		case Rest:
			o.memory, d.Rest = s.Memory, e
			return d
		}
	}
}

// decide runs a pass, whatever the backoff.
func (o *object) decide(t *rapid.T, err error) ending {
	o.memory.Known = false
	return o.turn(t, Woken{}, err)
}

func (o *object) record() Record { return Lead(ReadRecords(o.conditions)) }

func (o *object) sleep(t *rapid.T, most time.Duration) {
	o.now = o.now.Add(time.Duration(rapid.Int64Range(1, int64(most)).Draw(t, "sleep")))
}

func part(t *rapid.T) error {
	text := rapid.String().Draw(t, "text")
	p := outcome.New(rapid.SampledFrom([]outcome.Kind{outcome.Wait, outcome.Retry, outcome.Stall}).Draw(t, "kind"), "Reason", "%s", text)
	switch p.Kind {
	case outcome.Wait:
		p.Key, p.Polled = rapid.SampledFrom([]string{"a", "b", "; step X since ", "; by another", text}).Draw(t, "key"), rapid.Bool().Draw(t, "polled")
	case outcome.Retry:
		p.Hold = rapid.SampledFrom([]time.Duration{0, 0, time.Second, 20 * time.Minute}).Draw(t, "hold")
	default:
	}
	return p
}

func anyOutcome(t *rapid.T) error {
	return errors.Join(rapid.SliceOfN(rapid.Custom(part), 0, 3).Draw(t, "parts")...)
}

func TestDecisionsKeepTheirInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, o := NewWithT(t), newObject(t)
		for range 20 {
			err := anyOutcome(t)
			result, d := outcome.Of(err), o.decide(t, err)
			isTrue := func(name string) bool { return meta.IsStatusConditionTrue(o.conditions, name) }

			g.Expect(validation.ValidateConditions(o.conditions, nil)).To(BeEmpty())
			g.Expect([]bool{isTrue(status.Ready), isTrue(status.Reconciling), isTrue(status.Stalled)}).To(ConsistOf(true, false, false))
			g.Expect(isTrue(status.Ready)).To(Equal(err == nil))
			g.Expect(status.StateOf(o.conditions)).To(Equal(d.State))
			g.Expect(d.State == status.StateStalled).To(Equal(result.Has(outcome.Stall)))
			g.Expect(o.record().Step).To(BeEmpty(), "a key is only ever a key")
			g.Expect(len(ReadRecords(o.conditions))).To(BeNumerically("<=", 1))

			var hold time.Duration
			for _, p := range result.Parts {
				hold = max(hold, p.Hold)
			}
			wake := clock.Earliest(o.memory.Next, o.memory.Deadline)
			g.Expect(wake.IsZero()).To(Equal(err == nil), "nothing unfinished is forgotten")
			g.Expect(err == nil || wake.After(o.now)).To(BeTrue(), "no hot loop")
			if result.Has(outcome.Retry) {
				g.Expect(o.memory.Next.Sub(o.now)).To(BeNumerically(">=", max(250*time.Millisecond, hold)))
				g.Expect(o.memory.Next.Sub(o.now)).To(BeNumerically("<=", max(5*time.Minute, hold*11/10)))
			}

			// The same outcome again, even after a restart, is no news.
			again := *o
			again.memory = Memory{}
			repeat := again.decide(t, err)
			g.Expect(again.conditions).To(Equal(o.conditions))
			g.Expect(repeat.notices).To(BeEmpty())
			o.sleep(t, 5*time.Minute)
		}
	})
}

func TestG3NoMixOfErrorsRestartsAndKnownWaitsPutsOffTheDeadline(t *testing.T) {
	wait := func(key string) error { return outcome.New(outcome.Wait, key, "waiting") }
	rapid.Check(t, func(t *rapid.T) {
		o := newObject(t)
		start := o.now
		for _, key := range []string{"A", "B", "A"} {
			o.decide(t, wait(key))
			o.sleep(t, time.Minute)
		}
		for range 30 {
			if rapid.Bool().Draw(t, "restart") {
				o.memory = Memory{}
			}
			d := o.decide(t, rapid.SampledFrom([]error{wait("A"), wait("B"), errors.New("x"), errors.Join(wait("B"), errors.New("y"))}).Draw(t, "outcome"))
			due := status.RoundUp(start).Add(deadline)
			NewWithT(t).Expect(d.State == status.StateOverdue).To(Equal(!o.now.Before(due)))
			if d.State != status.StateOverdue {
				NewWithT(t).Expect(o.memory.Deadline).To(BeTemporally("==", due))
			}
			// The controller is woken at the deadline, whatever else it does.
			before := o.now
			if o.sleep(t, time.Minute); before.Before(due) && o.now.After(due) {
				o.now = due
				o.decide(t, wait("A"))
			}
		}
	})
}

func TestAFirstErrorAfterAnEndlessWaitIsNotOverdue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := newObject(t)
		o.decide(t, &outcome.Part{Kind: outcome.Wait, Reason: "Hook", Key: "hook", Deadline: outcome.Never, Err: errors.New("waiting")})
		o.sleep(t, 100*time.Hour)
		NewWithT(t).Expect(o.decide(t, errors.New("blip")).State).To(Equal(status.StateRetrying))
	})
}

func TestTheStoredClocksAreBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := newObject(t)
		var waits []error
		for _, key := range rapid.SliceOfN(rapid.StringN(1, 2000, -1), 20, 40).Draw(t, "keys") {
			waits = append(waits, &outcome.Part{Kind: outcome.Wait, Reason: "R", Key: key, Err: errors.New("waiting")})
		}
		g := NewWithT(t)
		o.decide(t, errors.Join(waits...))
		g.Expect(validation.ValidateConditions(o.conditions, nil)).To(BeEmpty())
		g.Expect(len(o.record().Waits)).To(BeNumerically("<=", 16))
		o.now = o.now.Add(deadline + time.Second)
		slices.Reverse(waits)
		g.Expect(o.decide(t, errors.Join(waits...)).State).To(Equal(status.StateOverdue))
	})
}

func TestG5NoStormOfEventsOutrunsTheAllowance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, o := NewWithT(t), newObject(t)
		start, failure := o.now, rapid.SampledFrom([]error{errors.New("x"), outcome.New(outcome.Stall, "R", "x")}).Draw(t, "failure")
		o.decide(t, failure)
		early, owed := 0, false
		for range 200 {
			o.sleep(t, 500*time.Millisecond)
			owed = owed || rapid.Bool().Draw(t, "dependency")
			due := clock.Due(o.memory.Next, o.now)
			if a := o.turn(t, Woken{Dependency: owed, Resync: true}, failure); !a.Deferred {
				g.Expect(owed || due).To(BeTrue())
				if owed = false; !due {
					early++
				}
			} else if owed {
				g.Expect(a.Until).To(BeTemporally("~", o.now, 5*time.Second), "deferred, never dropped")
			}
		}
		g.Expect(early).To(BeNumerically("<=", 5+int(o.now.Sub(start)/(5*time.Second))))
	})
}

// Both formats are on users' objects, so these texts must always parse.
func TestTheProgressFormatsAreFixed(t *testing.T) {
	g, at := NewWithT(t), time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	read := func(text string) Record {
		r := testPlan.recordIn([]metav1.Condition{{Type: "Progress", Message: text}}, at)
		r.text = ""
		return r
	}
	const clocks = "step Later since 2027-01-02T03:04:05Z; waiting for secrets/prod/a since b since 2027-01-02T03:04:05Z; deadline 2027-01-02T03:04:05Z; generation 3"
	want := Record{
		Cleanup: true, Finished: []string{"Detaching", "Dropping"}, Step: "Later", StepSince: at, Generation: 3, Deadline: at,
		Waits: []Wait{{Key: "secrets/prod/a since b", Since: at}},
	}
	g.Expect(read("cleanup; finished Dropping; "+clocks)).To(Equal(want), "format 1")
	g.Expect(read("cleanup; finished SomeoneElses")).To(BeZero())

	want.Owner, want.State, want.Reason, want.PausedSince, want.Sets, want.Cause = finalizer, status.StateRetrying, "Timeout", at, []string{"A", "Ready"}, "disk is busy"
	const text = "by test/ours; state Retrying Timeout; cleanup; finished Detaching Dropping; " + clocks + "; paused 2027-01-02T03:04:05Z; sets A Ready; cause disk is busy"
	g.Expect(want.String()).To(Equal(text))
	g.Expect(read("by test/theirs; finished Migrating; " + text + "; a field from the future; step damaged")).To(Equal(want))
}
