package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

const (
	// ReasonStepAbandoned is the default reason of the event for giving up.
	ReasonStepAbandoned = "StepAbandoned"
	reasonTimeout       = "Timeout"

	// An attempt is cut off when the step is due to be given up, but gets at least shortestAttempt. A first attempt
	// gets up to onlyAttempt, since it may be the only one, as when the operator was down for the step's whole time.
	shortestAttempt, onlyAttempt = time.Second, 10 * time.Second
)

func (s *State) steps() []Step { return s.plan.sequence(s.Seen.Deleting) }

func (s *State) startSteps() Effect {
	r, fresh := s.record, Record{Cleanup: s.Seen.Deleting}
	if !fresh.Cleanup {
		fresh.Key = s.key
	}
	if !r.sameSequence(fresh) {
		fresh.State, fresh.Reason, fresh.Sets, fresh.Children = r.State, r.Reason, r.Sets, r.Children
		s.record = fresh
		s.trouble = nil
	}
	return s.nextStep()
}

// nextStep turns to the first step that has not ended, or else ends the pass.
func (s *State) nextStep() Effect {
	s.step = nil
	for steps := s.steps(); s.next < len(steps) && (s.hasCleanup || !s.Seen.Deleting); s.next++ {
		if !slices.Contains(s.record.Finished, steps[s.next].Name) {
			return Inspect{Cleanup: s.Seen.Deleting, Step: s.next}
		}
	}
	s.record.Step, s.record.StepSince = "", time.Time{}
	switch {
	case s.Seen.Deleting:
		return s.release()
	case s.refusal == nil && len(s.record.Children.Places) > 0:
		return s.run(Prune, s.plan.Timeout)
	}
	return s.settle(s.refusal)
}

func (s *State) inspected(r Inspected) Effect {
	if r.Err != nil {
		return s.settle(r.Err)
	} else if !r.Applies {
		s.next++
		return s.nextStep()
	}
	s.step = &r
	name := s.steps()[s.next].Name
	if s.record.Step != name {
		s.record.Step, s.record.StepSince = name, status.RoundUp(s.at.Now)
	}
	if err := s.refusal; err != nil {
		s.refusal = nil
		return s.stepRan(Ran{MayGiveUp: true}, err)
	}
	// Store the finished steps first. Once this step has begun, an earlier one may no longer work, so a crash must
	// not repeat it.
	if s.plan.writes(status.Progress) && len(s.unsavedSteps()) > 0 {
		s.passingWait(name, status.RunningStep(name))
		return s.save(marking)
	}
	return s.runStep()
}

func (s *State) runStep() Effect {
	limit, now, since := s.plan.Timeout, s.at.Now, s.record.StepSince
	if giveUpAt := s.giveUpAt(); !giveUpAt.IsZero() {
		fair := shortestAttempt
		if s.trouble == nil || s.trouble.tried != s.record.Step {
			fair = max(fair, min(s.step.GiveUpAfter, onlyAttempt))
		}
		limit = min(limit, max(giveUpAt.Sub(now), fair))
	}
	if left := since.Add(s.step.Deadline).Sub(now); s.step.Deadline > 0 && left > 0 {
		limit = min(limit, max(left, shortestAttempt))
	}
	return s.run(s.next, limit)
}

// stepRan goes on to the next step if this one has succeeded or is to be given up. Otherwise it ends the pass.
func (s *State) stepRan(r Ran, err error) Effect {
	step, result := s.steps()[s.next], outcome.Of(err)
	if err == nil {
		s.facts = merged(s.facts, slices.DeleteFunc(slices.Clone(r.Reports), func(c metav1.Condition) bool { return c.Status != metav1.ConditionTrue }))
		return s.endStep()
	}
	if !result.Refused() {
		s.changeTrouble().tried = step.Name
	}
	untried := func(p outcome.Part) bool { return p.Refused && (!p.Outage || !step.GiveUpInOutage) }
	asked := s.asksToAbandon(step.Name)
	due := clock.Due(s.giveUpAt(), s.at.Now) && r.MayGiveUp && !slices.ContainsFunc(result.Parts, untried) && !s.quiet(s.at.Now, result)
	if !asked && !due {
		return s.settle(err)
	}
	s.abandoned = append(slices.Clip(s.abandoned), Notice{
		Reason: cmp.Or(step.GiveUpReason, ReasonStepAbandoned), Step: step.Name, Err: err,
		Message: status.GaveUp(step.Name, max(s.at.Now.Sub(s.record.StepSince), 0), asked, err),
	})
	return s.endStep()
}

// endStep marks the current step as finished, and with it the earlier ones that did not apply: it is too late to run
// those.
func (s *State) endStep() Effect {
	s.record.finish(s.steps()[:s.next+1])
	s.trouble = nil
	s.restart()
	return s.nextStep()
}

// unsavedSteps returns the steps that have finished but are not yet stored as finished.
func (s *State) unsavedSteps() []string { return s.record.finishedBeyond(s.stored) }

// takeBack marks the unsaved steps as unfinished, because the status that they set has been dropped. A step that was
// given up stays finished. It reports whether it reopened any.
func (s *State) takeBack() bool {
	lost := slices.DeleteFunc(s.unsavedSteps(), func(name string) bool {
		return slices.ContainsFunc(s.abandoned, func(n Notice) bool { return n.Step == name })
	})
	if len(lost) == 0 {
		return false
	}
	s.record.Finished = slices.DeleteFunc(slices.Clone(s.record.Finished), func(name string) bool { return slices.Contains(lost, name) })
	if s.record.Step, s.record.StepSince = "", (time.Time{}); s.record.sameSequence(s.stored) {
		s.record.Step, s.record.StepSince = s.stored.Step, s.stored.StepSince
	}
	return true
}

// giveUpAt returns when the current step may be given up, or zero for never.
func (s *State) giveUpAt() time.Time {
	if s.step == nil || s.step.GiveUpAfter <= 0 {
		return time.Time{}
	}
	return s.record.StepSince.Add(s.step.GiveUpAfter)
}

// asksToAbandon reports whether a person has named a step, or a controller that is gone.
func (s *State) asksToAbandon(name string) bool {
	return slices.ContainsFunc(strings.Split(s.Seen.Abandon, ","), func(named string) bool { return strings.TrimSpace(named) == name })
}
