package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// maxConflicts bounds how often one write is made again on a newer object.
const maxConflicts = 8

// purpose is why a write is made, and so what follows it.
type purpose uint8

const (
	// These set the finalizer.
	holding   purpose = iota // before any work
	releasing                // after cleanup

	// These save the status, and the pass goes on.
	marking // between two steps
	parting // before releasing an object that other finalizers hold

	// These save the status, and end the turn.
	settling  // the pass's outcome
	repeating // an outcome that no new attempt has produced
	pausing
	yielding // the stored record has changed under the pass and stays as it is, so a new pass starts from it
	stopping // the process is shutting down, and status may hold the only record of a side effect
)

// write is the write that is under way.
type write struct {
	purpose   purpose
	conflicts int
	// bare says that the server has refused the author's status, which is therefore left out.
	bare bool
	// verdict is what a Save says.
	verdict verdict
}

func (s *State) setFinalizer(why purpose) Effect {
	s.write.purpose = why
	return SetFinalizer{Present: why == holding && s.hasCleanup}
}

func (s *State) save(why purpose) Effect {
	s.write.purpose = why
	v := s.judge()
	conditions := s.conditions(&v)
	held := v.holdsBackText(s, conditions)
	if s.write.verdict = v; held {
		return s.end(nil)
	}
	save := Save{Conditions: conditions, Discard: s.write.bare}
	if v.speaks {
		save.Observed = s.Seen.Generation
	}
	if !v.quiet {
		save.State, save.Reason, save.Message = v.state, v.reason, status.Message(cmp.Or(v.text, s.pausedBy), status.MaxMessage)
	}
	return save
}

func (s *State) written(err error) Effect {
	w := &s.write
	finalizer := w.purpose == holding || w.purpose == releasing
	// A write that meets a conflict is repeated on the newer object, except for the one that adds the finalizer:
	// only a new pass can tell whether the newer object is still ours, and needs cleanup.
	if apierrors.IsConflict(err) && w.purpose != holding && w.conflicts < maxConflicts {
		w.conflicts++
		ran := s.unsavedSteps()
		if s.step != nil && w.purpose != marking {
			ran = append(ran, s.record.Step)
		}
		switch rewound := s.reload(); {
		case rewound, w.purpose == yielding:
			return s.yield(w.bare)
		case finalizer:
			return s.setFinalizer(w.purpose)
		case s.overtaken(ran):
			return s.yield(true)
		}
		return s.save(w.purpose)
	}
	w.conflicts = 0
	switch {
	case err == nil:
		return s.wrote()
	case apierrors.IsNotFound(err), s.at.Stopping:
		// If the object is really gone, an event will say so first.
		s.backOff(s.at)
		s.keep(false)
		return Rest{Until: s.Next}
	case finalizer:
		return s.finalizerFailed(err)
	}
	err = fmt.Errorf("saving the status: %w", err)
	if (apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err)) && !w.bare {
		return s.refused(err)
	}
	return s.end(err)
}

// overtaken reports whether another leader has finished all the steps that we have run. If so, its status is newer
// than ours.
func (s *State) overtaken(ran []string) bool {
	return len(ran) > 0 && s.plan.writes(status.Progress) && s.record.sameSequence(s.stored) &&
		!slices.ContainsFunc(ran, func(name string) bool { return !slices.Contains(s.stored.Finished, name) })
}

// yield ends the pass without a verdict. The author's status is stored or discarded.
func (s *State) yield(discard bool) Effect {
	s.write.purpose = yielding
	return Save{Conditions: s.at.Stored, Discard: discard}
}

func (s *State) wrote() Effect {
	why, v := s.write.purpose, &s.write.verdict
	switch why {
	case holding:
		return s.reconcile()
	case yielding:
		s.kept, s.trouble, s.Next, s.Hold = nil, nil, s.at.Now, time.Time{}
		return Rest{Until: s.Next}
	default:
	}
	if why == releasing || v.complete {
		s.notices, s.abandoned, s.facts = s.abandoned, nil, nil
	}
	switch why {
	case releasing:
		s.Memory = Memory{}
		return Rest{Released: true}
	case parting:
		s.record, s.stored = v.record, v.record
		return s.setFinalizer(releasing)
	case marking:
		s.record, s.stored = v.record, v.record
		// Start over if a conflict has shown that the object's marks have changed, or that another leader has
		// finished this step.
		if s.at.Marks != s.Seen || slices.Contains(s.record.Finished, s.record.Step) {
			s.Next = s.at.Now
			s.keep(true)
			return Rest{Until: s.Next}
		}
		return s.runStep()
	default:
		return s.end(nil)
	}
}

// refused handles a status that the server has rejected. It saves again without the author's changes, so that the
// conditions can say why.
func (s *State) refused(err error) Effect {
	why := s.write.purpose
	s.write.bare, s.reports, s.facts = true, nil, nil
	reopened := s.takeBack()
	switch {
	case why == pausing || why == stopping:
		return s.save(why)
	case reopened && (why == marking || why == parting || s.outcome.Done()):
		s.refusal, s.next = err, 0
		return s.nextStep()
	case reopened:
		s.step = nil
	}
	s.addFailure(err)
	if why == repeating {
		return s.save(repeating)
	}
	return s.save(settling)
}

// addFailure makes a failure of our own part of the outcome.
func (s *State) addFailure(err error) {
	if why := s.write.purpose; why == settling || why == repeating {
		err = errors.Join(err, s.outcome.Err)
	}
	s.outcome = outcome.Of(err)
}

// end ends the turn after its last Save, which failed unless err is nil.
func (s *State) end(err error) Effect {
	v, why := s.write.verdict, s.write.purpose
	if err != nil {
		attempt := s.attempt
		if s.addFailure(err); why != repeating {
			s.write.purpose = settling
		}
		if v = s.judge(); why == pausing {
			v.record = s.record
		}
		// No attempt may come before a Retry-After, but the write need not wait for one.
		if !v.pace.Hold.IsZero() {
			v.pace.Deadline = clock.Earliest(v.pace.Deadline, s.at.Now.Add(retryBackoff.Delay(int(v.pace.unsaved), s.at.Jitter)))
			defer func() { s.trouble.held = &attempt }()
		}
	}
	s.announce(v)
	s.pace, s.record = v.pace, v.record
	s.unsaved = count(s.unsaved, err != nil)
	s.forced = s.forced && v.quiet
	s.keep(err == nil && v.complete)

	rest := Rest{Until: clock.Earliest(s.Next, s.Deadline), Deferred: why == repeating, Outcome: s.outcome}
	if !v.quiet {
		rest.State, rest.Reason = v.state, v.reason
		rest.Failed = why != repeating && slices.ContainsFunc(s.outcome.Parts, func(p outcome.Part) bool { return p.Kind == outcome.Retry && !p.Refused })
	}
	return rest
}

// announce sends one notice when the object gets into trouble, and one when it recovers. A failure that is about to
// be retried gets none yet.
func (s *State) announce(v verdict) {
	if v.quiet {
		return
	}
	was := s.record
	var news bool
	switch v.state {
	case status.StateReady:
		news = s.warned
	case status.StateRetrying:
		news = !s.warned && !v.pace.retriesSoon(s.at.Now)
	case status.StateOverdue:
		news = was.State != v.state
	case status.StateStalled:
		news = was.State != v.state || was.Reason != v.reason
	default:
	}
	s.warned = (s.warned || news) && v.state != status.StateReady
	if s.hushed = v.state == status.StateRetrying && !s.warned; news {
		n := Notice{State: v.state, Reason: v.reason, Message: v.text, Err: s.outcome.Err}
		if s.step != nil {
			n.Step = s.record.Step
		}
		s.notices = append(slices.Clip(s.notices), n)
	}
}
