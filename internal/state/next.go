package state

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// State is an object during one turn. It is a value: [Next] changes nothing that an earlier State can see.
type State struct {
	Memory
	plan *Plan
	at   Moment

	progress
	// attempt holds the results of the author's code so far.
	attempt

	began      time.Time
	hasCleanup bool
	key        string
	// running is what the last Run called.
	running int
	// next is the first step that the pass has not looked at, and limit the time that the last Run was given.
	next  int
	limit time.Duration
	write write
	// notices go out with the next effect.
	notices []Notice
}

// progress is all that a Save stores, apart from the last outcome. Memory keeps it until one succeeds.
type progress struct {
	// stored is our record as the object last had it. record may be ahead of that, until the next Save.
	record, stored Record
	// inherited are the children in the stored record from which record was made.
	inherited Children
	// abandoned are the steps that were given up. They are announced only after that is stored, since otherwise a
	// pass that repeats them would announce them twice.
	abandoned []Notice
	// facts are the True conditions that finished steps have reported. They are kept, since no pass will check them
	// again.
	facts []metav1.Condition
}

// attempt is one pass's results.
type attempt struct {
	outcome outcome.Outcome
	// step is what the author says of record.Step, if the outcome is that step's.
	step      *Inspected
	reports   []metav1.Condition
	recheckAt time.Time
	pausedBy  string
	contested bool
	// stale says that storing the finalizer met a conflict, so the pass did nothing. The first time, the cache was
	// probably just behind, and the pass is repeated at once.
	stale bool
	// refusal is the error with which the server rejected a step's status. It counts as that step's next failed
	// attempt.
	refusal error
}

// New returns the state with which an object's turn starts.
func New(plan *Plan, m Memory) State { return State{Memory: m, plan: plan} }

// Next takes in a result. It returns the new state, the next effect, and the notices to send before that effect.
func Next(s State, at Moment, r Result) (State, Effect, []Notice) {
	s.at, s.notices = at, nil
	var e Effect
	switch r := r.(type) {
	case Woken:
		e = s.woken(r)
	case Unread:
		s.backOff(at)
		e = Rest{Until: s.Next, Deferred: true}
	case Begun:
		e = s.begun(r)
	case Inspected:
		e = s.inspected(r)
	case Ran:
		e = s.ran(r)
	case Overran:
		e = s.overran()
	case Written:
		e = s.written(r.Err)
	}
	return s, e, s.notices
}

func (s *State) woken(w Woken) Effect {
	first := !s.Known
	switch verdict, until := s.admit(s.at, w, s.plan.Coalesce); verdict {
	case rest:
		return Rest{Until: until, Deferred: true}
	case judgeAgain:
		s.load()
		s.attempt = *s.trouble.held
		return s.save(repeating)
	case run:
	}
	if s.load(); s.kept != nil && s.overtaken([]string{s.kept.record.Step}) {
		return s.yield(true) // what a failed write has left is out of date
	}
	// The spec may have changed while no controller was running.
	s.forced = s.forced || first && s.lastJudgedAnotherSpec()
	s.began = s.at.Now
	return Begin{AskPause: !s.Seen.Paused, Limit: s.plan.Timeout}
}

func (s *State) begun(r Begun) Effect {
	if s.hasCleanup, s.key, s.pausedBy = r.HasCleanup, Word(r.Key), r.PausedBy; s.Seen.Paused {
		s.pausedBy = status.PausedByAnnotation
	} else if r.Err != nil {
		s.pausedBy = ""
	}
	if s.pausedBy != "" {
		s.record.pause(s.at.Now)
		return s.save(pausing)
	}
	s.record.resume(s.at.Now)
	switch {
	case r.Err != nil:
		return s.settle(r.Err)
	case s.Seen.Deleting:
		return s.startSteps()
	case !s.hasRightFinalizer():
		return s.setFinalizer(holding)
	}
	return s.reconcile()
}

// hasRightFinalizer reports whether the object has ours, under its present name, if and only if it has cleanup.
func (s *State) hasRightFinalizer() bool {
	ours := slices.DeleteFunc(slices.Clone(s.at.Finalizers), func(name string) bool { return !s.plan.Owns(name) })
	if !s.hasCleanup {
		return len(ours) == 0
	}
	return len(ours) == 1 && ours[0] == s.plan.Owner
}

func (s *State) reconcile() Effect {
	switch {
	case s.at.Haunted:
		return s.settle(outcome.New(outcome.Wait, "EarlierCleanup", "%s", status.EarlierCleanup))
	case !s.plan.Reconcile:
		return s.startSteps()
	}
	return s.run(Reconcile, s.plan.Timeout)
}

func (s *State) run(step int, limit time.Duration) Effect {
	if s.at.Stopping {
		return s.save(stopping)
	}
	s.running, s.limit = step, limit
	return Run{Cleanup: s.Seen.Deleting, Step: step, Limit: limit, Forced: s.forced}
}

func (s *State) ran(r Ran) Effect {
	s.write.bare, s.record.Children = false, r.Children
	if s.plan.writes(status.Progress) && meta.FindStatusCondition(s.at.Stored, status.Progress) == nil {
		s.stored = Record{} // the function may have replaced the whole status, which undoes no step
	}
	if s.reload() { // the function may have refreshed the object
		return s.yield(false)
	}
	s.reports = merged(s.reports, r.Reports)
	s.recheckAt = clock.Earliest(s.recheckAt, r.RecheckAt)
	if len(r.Contested) > 0 {
		s.noteFight(s.at.Now, r.Contested, !s.contested)
		s.contested = true
	}
	err := s.explain(r)
	switch {
	case err != nil && s.at.Stopping:
		return s.save(stopping)
	case s.step != nil:
		return s.stepRan(r, err)
	case err != nil, s.running == Prune:
		return s.settle(err)
	}
	return s.startSteps()
}

// explain returns the error of a run. A timeout alone tells a person nothing, so it adds the last real failure to
// one.
func (s *State) explain(r Ran) error {
	t := s.changeTrouble()
	switch {
	case r.Err == nil:
		t.cause = ""
	case r.TimedOut && outcome.Of(r.Err).All(func(p outcome.Part) bool { return p.Reason == outcome.ReasonError }):
		return &outcome.Part{Kind: outcome.Retry, Reason: reasonTimeout, Err: status.NoAnswer(s.limit, r.Err, t.cause)}
	default:
		t.cause = status.Message(r.Err.Error(), status.MaxEventNote)
	}
	return r.Err
}

func (s *State) overran() Effect {
	s.reload()
	// This Save has none of the author's status, so it must not say that a step has finished.
	s.record.Finished, s.abandoned, s.facts, s.reports = s.stored.Finished, nil, nil, nil
	s.outcome = outcome.Of(outcome.New(outcome.Retry, "Hung", "%s", status.Hung(s.limit)))
	return s.save(repeating)
}

// settle ends the pass with an outcome.
func (s *State) settle(err error) Effect {
	s.outcome = outcome.Of(errors.Join(err, s.fight(s.at.Now)))
	return s.save(settling)
}

// release removes our finalizer once cleanup has ended.
func (s *State) release() Effect {
	others := slices.DeleteFunc(slices.Clone(s.at.Finalizers), s.plan.Owns)
	if len(others) == 0 {
		return s.setFinalizer(releasing)
	}
	// The object will linger, and must not go on saying that we hold it.
	s.passingWait("CleanedUp", status.CleanedUp(others))
	return s.save(parting)
}

// passingWait sets the outcome for a Save in the middle of a pass: a wait, with no deadline, for what the pass does
// next.
func (s *State) passingWait(reason, message string) {
	wait := outcome.New(outcome.Wait, reason, "%s", message)
	wait.Since, wait.Deadline = s.at.Now, outcome.Never
	s.outcome = outcome.Of(wait)
}

func (s *State) finalizerFailed(err error) Effect {
	verb := "storing"
	if s.write.purpose == releasing {
		verb = "removing"
	}
	s.stale = s.write.purpose == holding && apierrors.IsConflict(err)
	return s.settle(fmt.Errorf("%s the finalizer %s: %w", verb, s.plan.Owner, err))
}
