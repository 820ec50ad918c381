// Package decide is Belay's policy, as pure functions: whether a pass may run
// ([Admit]), and given its outcome what is written and when the next one is ([Decide]).
package decide

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

const (
	// quietConflicts is how many conflicts in a row pass without a word.
	quietConflicts = 5
	// quietQueue is how long an object waits for a budget's turn without a word.
	quietQueue = 30 * time.Second

	resting = "resting until the object, or something that it read, changes"
)

// Input is all that a decision depends on.
type Input struct {
	Now time.Time
	// Jitter is a random number in [0, 1).
	Jitter float64

	Outcome outcome.Outcome
	// Repeat says that Outcome is the last pass's, judged again only because a deadline has come.
	Repeat bool
	// Generation is the one that the pass read.
	Generation int64
	// Stored are the object's conditions before the pass.
	Stored []metav1.Condition
	Record status.Record
	Memory Memory

	// InStep says that Outcome is that of Record.Step.
	InStep bool
	// Deadline applies to the parts that have none of their own.
	Deadline time.Duration
	// GiveUpAt, if set, is when the step must be tried again whatever the backoff.
	GiveUpAt time.Time
	// RecheckAt, if set, is when the author wants to look again.
	RecheckAt time.Time
}

// Decision is what to write and what to remember.
type Decision struct {
	State           status.State
	Reason, Message string
	// Quiet says to leave the conditions as they are and to report nothing.
	Quiet bool
	// Conditions are those of [Owned] that the object should now have.
	Conditions []metav1.Condition
	// Event is the type of the event to emit, with Reason and Note, or empty.
	Event, Note string
	Memory      Memory
}

// Owned are the condition types that a decision sets or removes.
var Owned = []string{status.Ready, status.Reconciling, status.Stalled, status.Progress}

// Decide turns the outcome of a pass into conditions, an event and the next pass's time.
func Decide(in Input) Decision {
	was := status.StateOf(in.Stored)
	clocks := runClocks(in, was)
	d := Decision{State: status.StateReady, Reason: status.ReasonReconciled}
	if !in.Outcome.Done() {
		var text string
		d.State, d.Reason, text = judge(in, clocks)
		d.Message, d.Note = status.Message(text, status.MaxMessage), status.Message(text, status.MaxEventNote)
	}
	d.Memory = pace(in, d.State, clocks.next)
	if d.Quiet = Quiet(in.Now, in.Outcome, in.Memory); d.Quiet {
		return d
	}
	d.Conditions = conditions(in, d, clocks)

	troubled := in.Memory.Warned || was.Troubled()
	ready := meta.FindStatusCondition(in.Stored, status.Ready)
	switch {
	case d.State == status.StateReady && troubled:
		d.Event = corev1.EventTypeNormal
	case d.State == status.StateRetrying && !troubled,
		d.State == status.StateOverdue && was != d.State,
		d.State == status.StateStalled && (was != d.State || ready == nil || ready.Reason != d.Reason):
		d.Event = corev1.EventTypeWarning
	}
	d.Memory.Warned = d.State.Troubled() || troubled && d.State != status.StateReady
	return d
}

// Quiet reports whether an outcome is only a lost race or a turn in a queue, which are no news until they last.
func Quiet(now time.Time, o outcome.Outcome, m Memory) bool {
	return o.Conflict() && m.Failures < quietConflicts ||
		o.Queued() && (m.queuedSince == 0 || now.Sub(time.Unix(0, m.queuedSince)) < quietQueue)
}

func judge(in Input, clocks clocks) (state status.State, reason, message string) {
	part := in.Outcome.Worst()
	message = in.Outcome.Err.Error()
	if in.Outcome.All(func(p outcome.Part) bool { return p.Polled }) {
		message += " (polling)"
	}
	switch {
	case part.Kind == outcome.Stall:
		state = status.StateStalled
	case clocks.overdue != nil:
		state, part = status.StateOverdue, *clocks.overdue
		message = status.OverdueMessage(cmp.Or(part.Deadline, in.Deadline), message)
	case part.Kind == outcome.Retry:
		state = status.StateRetrying
	default:
		state = status.StateWaiting
	}
	if reason = part.Reason; in.InStep && reason == outcome.ReasonError {
		reason = in.Record.Step
	}
	return state, reason, message
}

func conditions(in Input, d Decision, clocks clocks) []metav1.Condition {
	ready := metav1.Condition{Type: status.Ready, Status: metav1.ConditionFalse, Reason: d.Reason, Message: d.Message}
	var others []metav1.Condition
	switch d.State {
	case status.StateWaiting, status.StateRetrying:
		others = append(others, metav1.Condition{Type: status.Reconciling, Status: metav1.ConditionTrue, Reason: string(d.State), Message: d.Message})
	case status.StateStalled, status.StateOverdue:
		others = append(others, metav1.Condition{Type: status.Stalled, Status: metav1.ConditionTrue, Reason: d.Reason, Message: d.Message})
	default:
		ready.Status = metav1.ConditionTrue
	}
	if progress := clocks.record.Condition(clocks.since); progress != nil {
		others = append(others, *progress)
	} else if d.State == status.StateStalled {
		// Other controllers write Stalled too. This tells people and tools that the object will recover by itself.
		others = append(others, metav1.Condition{Type: status.Progress, Status: metav1.ConditionFalse, Reason: status.Stalled, Message: resting})
	}
	all := slices.Insert(others, 0, ready)
	for i := range all {
		all[i].ObservedGeneration = in.Generation
		if all[i].LastTransitionTime.IsZero() {
			status.Stamp(&all[i], in.Stored, in.Now)
		}
	}
	return all
}
