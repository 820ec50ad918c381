package state

import (
	"cmp"
	"flag"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

var depth = flag.Int("state.depth", 2, "try every life with up to this many faults; make explore tries 3")

// The invariants.
const (
	g1ReadyMeansDone        = "G1: Ready is written only after a pass that succeeded"
	g3DeadlinesAreMet       = "G3: what stays blocked is judged at its deadline, and is overdue from then on"
	g4NothingIsForgotten    = "G4: an unfinished object has an alarm, and its life ends"
	g5BackoffIsAFloor       = "G5: only a real change runs a failing object early"
	g6NoStatusIsLost        = "G6: status is dropped only if the server refuses it, and a finished step's is stored with it"
	g6NoNeedlessWrite       = "G6: a settled object is not written"
	g7TheFinalizerIsFirst   = "G7: no work is done without the finalizer"
	g8StepsRunInOrder       = "G8: a step runs only once the one before is stored as finished"
	g8NoStepIsRepeated      = "G8: a finished step runs again only if that was never stored, and only after a crash or a refusal"
	g8ReleaseComesLast      = "G8: the finalizer goes only once every step has ended"
	g8GivingUpTakesAFailure = "G8: a step is given up only after a real failure at or past its time, pauses left out, or on request"
	g8GivingUpIsToldOnce    = "G8: giving up is announced at most once"
	pauseHaltsEverything    = "a paused object does no work"
)

// history is what has really happened, whatever the controller believes.
type history struct {
	// ended are the steps that succeeded or could be given up. Of those, remembered have not been lost in a crash or a refusal.
	ended, remembered, told work
	succeeded, wasRefused   bool
	writeFailed             bool

	detachingSince time.Time
	// mayRun is the earliest time for another attempt under the marks of the one that failed.
	mayRun time.Time
	marks  Marks
	// overdueAt is when the same failure, of the same function, has been on the object for the whole deadline.
	overdueAt time.Time
	blocked   string
	last      error
}

func (h *history) crashed() { h.remembered, h.mayRun = 0, time.Time{} }

func (h *history) refused() { h.remembered, h.wasRefused, h.writeFailed = 0, true, true }

func (h *history) paused(d time.Duration) {
	if h.overdueAt = (time.Time{}); !h.detachingSince.IsZero() {
		h.detachingSince = h.detachingSince.Add(d)
	}
}

func (h *history) ran(w *world, name string, err error) {
	if err != nil && (name != h.blocked || err != h.last) || err == nil && name == h.blocked || w.read.Marks != h.marks { //nolint:errorlint // The very same.
		h.overdueAt = time.Time{}
	}
	result := outcome.Of(err)
	h.succeeded, h.marks, h.mayRun = err == nil, w.read.Marks, time.Time{}
	if err == nil {
		h.ended, h.remembered = h.ended|workNamed(name), h.remembered|workNamed(name)
		return
	}
	if h.blocked, h.last = name, err; result.Has(outcome.Retry) {
		h.mayRun = w.now.Add(max(retryBackoff.Min, result.Worst().Hold))
	}
	if name == "Detaching" && !result.Refused() && !w.now.Before(h.detachingSince.Add(window)) || name == w.read.Abandon {
		h.ended, h.mayRun = h.ended|workNamed(name), time.Time{}
	}
}

func (w *world) require(holds bool, invariant string) {
	if !holds {
		w.broken = cmp.Or(w.broken, invariant)
	}
}

// check looks at each effect as it is asked for.
func (w *world) check(notices []Notice) {
	h := &w.history
	mayHaveEnded := func(steps work) bool { return h.ended&steps == steps }
	for _, n := range notices {
		if n.State == "" {
			w.require(mayHaveEnded(workNamed(n.Step)), g8GivingUpTakesAFailure)
			w.require(h.told&workNamed(n.Step) == 0, g8GivingUpIsToldOnce)
			h.told |= workNamed(n.Step)
		}
	}
	switch e := w.effect.(type) {
	case Begin:
		h.succeeded, h.writeFailed = false, false
	case Run:
		name, finished := nameOf(e), w.server.record().Finished
		if name == "Detaching" {
			h.detachingSince = cmp.Or(h.detachingSince, w.now)
		}
		w.require(!w.read.Paused, pauseHaltsEverything)
		w.require(slices.Contains(w.server.finalizers, finalizer), g7TheFinalizerIsFirst)
		w.require(name != "Dropping" || slices.Contains(finished, "Detaching"), g8StepsRunInOrder)
		w.require(e.Step < 0 || !slices.Contains(finished, name) && h.remembered&workNamed(name) == 0, g8NoStepIsRepeated)
		atDeadline := h.last != errHold && w.state.due(w.now) //nolint:errorlint // The very same.
		w.require(!w.now.Before(h.mayRun) || w.read.Marks != h.marks || atDeadline, g5BackoffIsAFloor)
	case SetFinalizer:
		w.require(e.Present || mayHaveEnded(workNamed("Detaching", "Dropping")), g8ReleaseComesLast)
	case Save:
		w.require(!e.Discard || h.wasRefused, g6NoStatusIsLost)
		wasReady := meta.FindStatusCondition(w.read.conditions, status.Ready)
		if ready := meta.FindStatusCondition(e.Conditions, status.Ready); ready != nil && ready.Status == metav1.ConditionTrue {
			w.require(wasReady != nil && *ready == *wasReady || h.succeeded && h.ended&workNamed("Migrating") != 0, g1ReadyMeansDone)
			settled := wasReady != nil && *ready == *wasReady && !w.read.Paused && w.read.record().PausedSince.IsZero()
			w.require(!settled || slices.Equal(e.Conditions, w.read.conditions), g6NoNeedlessWrite)
		}
	case Rest:
		idle := e.Released || w.state.Seen.Paused || status.StateOf(w.server.conditions) == status.StateReady && !w.state.Seen.Deleting
		w.require((idle && (w.unsaved == 0 || e.Released) || !e.Until.IsZero()) && w.turns < 200, g4NothingIsForgotten)
		w.checkDeadline(e)
	}
}

func (s *State) due(now time.Time) bool { return !s.Deadline.IsZero() && !now.Before(s.Deadline) }

func (w *world) checkDeadline(e Rest) {
	h, stands := &w.history, status.StateOf(w.server.conditions)
	switch {
	case e.State == "" || e.State == status.StatePaused || h.writeFailed || h.succeeded || h.last == errStall || e.Outcome.Err == nil: //nolint:errorlint // The very same.
		if e.State != "" {
			h.overdueAt = time.Time{}
		}
	case h.overdueAt.IsZero():
		h.overdueAt = status.RoundUp(w.now).Add(testPlan.Deadline)
	case w.now.Before(h.overdueAt):
		w.require(stands == status.StateOverdue || !e.Until.After(h.overdueAt), g3DeadlinesAreMet)
	default:
		w.require(stands == status.StateOverdue, g3DeadlinesAreMet)
	}
}

// checkStored looks at the object after each write of its status.
func (w *world) checkStored() {
	abandoned := meta.FindStatusCondition(w.server.conditions, status.Abandoned) != nil
	for _, name := range w.server.record().Finished {
		w.require(w.history.ended&workNamed(name) != 0, g8GivingUpTakesAFailure)
		w.require(w.server.notes&workNamed(name) != 0 || abandoned, g6NoStatusIsLost)
	}
}

func TestEveryLifeKeepsTheGuarantees(t *testing.T) {
	for name, others := range map[string][]string{"alone": nil, "beside another finalizer": {"test/theirs"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var lives int
			if bad := newWorld(Next, others...).explore(*depth, &lives); bad != nil {
				t.Fatalf("%s\nis broken by: %s\nleaving %v", bad.broken, bad.story, bad.server.record())
			}
			t.Logf("%d lives with up to %d faults", lives, *depth)
		})
	}
}

// before plants a bug that changes what Next is given, and after one that changes what it answers.
func before(bug func(*State, *Moment, *Result)) transition {
	return func(s State, at Moment, r Result) (State, Effect, []Notice) {
		bug(&s, &at, &r)
		return Next(s, at, r)
	}
}

func after[E Effect](bug func(*State, *E, *[]Notice)) transition {
	return func(s State, at Moment, r Result) (State, Effect, []Notice) {
		s, e, notices := Next(s, at, r)
		if typed, ok := e.(E); ok {
			bug(&s, &typed, &notices)
			e = typed
		}
		return s, e, notices
	}
}

func TestAPlantedBugBreaksEachInvariant(t *testing.T) {
	t.Parallel()
	for invariant, buggy := range map[string]transition{
		g1ReadyMeansDone: before(func(s *State, _ *Moment, r *Result) {
			if ran, ok := (*r).(Ran); ok && ran.Err == errStall && s.step == nil && len(s.record.Finished) > 0 { //nolint:errorlint // The very same.
				*r = Ran{}
			}
		}),
		g3DeadlinesAreMet: before(func(s *State, _ *Moment, _ *Result) { s.record.Waits = nil }),
		g4NothingIsForgotten: after(func(_ *State, e *Rest, _ *[]Notice) {
			if e.State == status.StateStalled {
				e.Until = time.Time{}
			}
		}),
		g5BackoffIsAFloor: before(func(_ *State, _ *Moment, r *Result) {
			if why, ok := (*r).(Woken); ok && why.Self {
				*r = Woken{Dependency: true}
			}
		}),
		g6NoStatusIsLost: after(func(s *State, e *Save, _ *[]Notice) { e.Discard = s.unsaved > 0 }),
		g6NoNeedlessWrite: after(func(s *State, e *Save, _ *[]Notice) {
			if c := meta.FindStatusCondition(e.Conditions, status.Progress); c != nil {
				c.LastTransitionTime = metav1.NewTime(s.at.Now)
			}
		}),
		g7TheFinalizerIsFirst: before(func(s *State, _ *Moment, r *Result) {
			if _, ok := (*r).(Written); ok && s.write.purpose == holding {
				*r = Written{}
			}
		}),
		g8StepsRunInOrder: before(func(s *State, _ *Moment, r *Result) {
			if _, ok := (*r).(Inspected); ok {
				s.stored = s.record
			}
		}),
		g8NoStepIsRepeated: after(func(s *State, _ *Rest, _ *[]Notice) { s.kept = nil }),
		g8ReleaseComesLast: before(func(s *State, _ *Moment, r *Result) {
			if _, ok := (*r).(Inspected); ok && s.Seen.Deleting && s.next == 1 {
				*r = Inspected{}
			}
		}),
		g8GivingUpTakesAFailure: before(func(_ *State, _ *Moment, r *Result) {
			if ran, ok := (*r).(Ran); ok && ran.Err == errRefused { //nolint:errorlint // The very same.
				*r = Ran{Err: errBoom, MayGiveUp: true}
			}
		}),
		g8GivingUpIsToldOnce: after(func(s *State, _ *Save, notices *[]Notice) { *notices = s.abandoned }),
		pauseHaltsEverything: before(func(s *State, _ *Moment, r *Result) {
			if _, ok := (*r).(Begun); ok && s.Seen.Deleting && len(s.record.Finished) < 2 {
				s.Seen.Paused = false
			}
		}),
	} {
		var lives int
		NewWithT(t).Expect(newWorld(buggy).explore(2, &lives)).To(WithTransform(func(bad *world) string {
			return cmp.Or(bad, &world{}).broken
		}, Equal(invariant)))
	}
}
