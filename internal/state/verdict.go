package state

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// textInterval is the least time between writes that change only an error's text.
const textInterval = time.Minute

// verdict is the state, the record and the schedule that follow from an outcome. It takes effect once its Save has
// been answered.
type verdict struct {
	state        status.State
	reason, text string
	// since is when the object became blocked, if it is.
	since  time.Time
	record Record
	pace   pace

	// quiet says that the outcome goes unreported, so the conditions stay as they are.
	quiet bool
	// speaks says that the conditions describe this outcome, and not another controller's. complete says that they
	// hold all the progress, so Memory need keep none.
	speaks, complete bool
}

// Judge returns the state, reason and message that an error would give a new object.
func Judge(now time.Time, err error) (state status.State, reason, message string) {
	s := New(&Plan{Deadline: DefaultDeadline}, Memory{})
	s.at.Now, s.outcome, s.write.purpose = now, outcome.Of(err), settling
	v := s.judge()
	return v.state, v.reason, status.Message(v.text, status.MaxMessage)
}

func (s *State) judge() verdict {
	why := s.write.purpose
	switch why {
	case pausing:
		return verdict{state: status.StatePaused, reason: status.Paused, record: s.record, complete: true}
	case stopping:
		return verdict{quiet: true, record: s.record, pace: s.pace}
	default:
	}

	deadline := s.plan.Deadline
	if s.step != nil {
		deadline = cmp.Or(max(s.step.Deadline, 0), deadline)
	}
	c := s.runClocks(deadline)
	v := verdict{state: status.StateReady, reason: status.ReasonReconciled, since: c.since, record: c.record, pace: s.pace}
	if !s.outcome.Done() {
		v.state, v.reason, v.text = s.describe(c.overdue, deadline)
	}
	if v.pace.Deadline = c.next; s.giveUpAt().After(s.at.Now) {
		v.pace.Deadline = clock.Earliest(c.next, s.giveUpAt())
	}
	if why == settling {
		v.pace.after(s.at, s.attempt, v.state)
	}
	if v.quiet = why == settling && s.quiet(s.at.Now, s.outcome); v.quiet {
		v.record = s.record
		return v
	}

	v.speaks, v.complete = true, true
	if v.record.State, v.record.Reason, v.record.Cause = "", "", ""; v.state != status.StateReady {
		v.record.State, v.record.Reason = v.state, v.reason
	}
	if v.reason == reasonTimeout && s.trouble != nil { // any other cause is in the message of Ready
		v.record.Cause = storable(s.trouble.cause)
	}
	return v
}

func (s *State) describe(overdue *outcome.Part, deadline time.Duration) (state status.State, reason, text string) {
	part := s.outcome.Worst()
	if text = s.outcome.Err.Error(); s.outcome.All(func(p outcome.Part) bool { return p.Polled }) {
		text = status.Polling(text)
	}
	switch {
	case part.Kind == outcome.Stall:
		state = status.StateStalled
	case overdue != nil:
		state, part = status.StateOverdue, *overdue
		text = status.OverdueMessage(cmp.Or(part.Deadline, deadline), text)
	case part.Kind == outcome.Retry:
		state = status.StateRetrying
	default:
		state = status.StateWaiting
	}
	if reason = part.Reason; s.step != nil && reason == outcome.ReasonError {
		reason = s.record.Step
	}
	return state, reason, text
}

// holdsBackText reports whether to skip a Save that would change only a message. An error's text may differ on every
// attempt, so such a change is written at most once in textInterval.
func (v *verdict) holdsBackText(s *State, conditions []metav1.Condition) bool {
	o, why := s.outcome, s.write.purpose
	if why != settling && why != repeating || v.quiet || o.Done() || o.All(func(p outcome.Part) bool { return p.Kind == outcome.Wait && !p.Polled }) {
		return false
	}
	failing, textOnly := o.Has(outcome.Retry), !s.write.bare && onlyTextDiffers(s.at.Stored, conditions) && !s.at.Changed()
	if due := time.Unix(0, v.pace.lastText).Add(textInterval); textOnly && s.at.Now.Before(due) {
		if !failing { // a retry would come anyway
			v.pace.Next = clock.Earliest(v.pace.Next, due)
		}
		return true
	}
	if failing || textOnly {
		v.pace.lastText = s.at.Now.UnixNano()
	}
	return false
}

func onlyTextDiffers(stored, conditions []metav1.Condition) bool {
	oldText := slices.Clone(conditions)
	for i, c := range oldText {
		// The text of Progress is data, and that of Abandoned is written only once.
		if old := meta.FindStatusCondition(stored, c.Type); old != nil && c.Type != status.Progress && c.Type != status.Abandoned {
			oldText[i].Message = old.Message
		}
	}
	return !slices.Equal(oldText, conditions) && slices.Equal(oldText, stored)
}
