package belay

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
)

// Waiting is the error that [Wait] returns. Its methods return a changed copy.
type Waiting struct{ part outcome.Part }

// Wait returns an error which says that the object cannot go on until something else happens. It is not logged or
// retried. The next pass runs when anything that this one read changes, so if you wait for something outside the
// cluster, add [Waiting.Poll].
//
// After its deadline, 10 minutes by default, the object gets the condition Stalled. It is still woken as before.
//
// The reason is one CamelCase word. The message should name what is awaited (see [Ref]).
func Wait(reason, format string, args ...any) Waiting {
	return Waiting{*outcome.New(outcome.Wait, reason, format, args...)}
}

func (w Waiting) Error() string { return w.part.Error() }
func (w Waiting) Unwrap() error { return &w.part }

// For sets the key by which Belay tells one wait from another. Defaults to the reason. When an object moves on to a
// key that it has not waited for before, that counts as progress, and its deadline starts again.
func (w Waiting) For(key string) Waiting {
	w.part.Key = key
	return w
}

// Deadline sets how long the wait may last. Zero keeps the default, which is
// the controller's (see [Builder.Deadline]).
func (w Waiting) Deadline(d time.Duration) Waiting {
	w.part.Deadline = max(d, 0)
	return w
}

// NoDeadline lets the wait last for ever without making the object Stalled.
func (w Waiting) NoDeadline() Waiting {
	w.part.Deadline = outcome.Never
	return w
}

// Since counts the deadline from t, such as when a pod was scheduled. Defaults
// to when the wait was first returned or, in a step, to the step's start.
func (w Waiting) Since(t time.Time) Waiting {
	w.part.Since = t
	return w
}

// Poll is for what cannot be watched: the pass runs again with backoff, from
// 250 ms to 30 s.
func (w Waiting) Poll() Waiting { return w.PollEvery(0) }

// PollEvery is [Waiting.Poll] at a fixed interval.
func (w Waiting) PollEvery(d time.Duration) Waiting {
	w.part.Polled, w.part.Every = true, max(d, 0)
	return w
}

// Stall returns an error which says that trying again will not help, as with an invalid spec. The object gets the
// condition Stalled, and rests until it changes, or anything that the pass read does. In case the error was not
// permanent after all, the object is also tried after a restart and once an hour.
func Stall(reason, format string, args ...any) error {
	return outcome.New(outcome.Stall, reason, format, args...)
}

// Retry is a plain error with a reason of your choice. Like any error it is
// retried with backoff, from 250 ms to 5 min.
func Retry(reason, format string, args ...any) error {
	return outcome.New(outcome.Retry, reason, format, args...)
}

// RetryAfter passes on a server's Retry-After: err is retried after d (at most an
// hour), and sooner only if the spec or something that the pass read changes.
// It returns nil if err is nil.
func RetryAfter(d time.Duration, err error) error {
	if err == nil {
		return nil
	}
	reason := outcome.Of(err).Worst().Reason
	if reason == outcome.ReasonError {
		reason = outcome.ReasonThrottled
	}
	return &outcome.Part{Kind: outcome.Retry, Reason: reason, Err: err, Hold: d}
}

// FromResult turns the result of a helper that was written for a plain reconciler into an error. A requeue becomes a
// polled wait, so the object is not Ready meanwhile; to look at a finished object again, use [Client.RecheckAfter].
// As in controller-runtime, the result is ignored if err is not nil.
func FromResult(result reconcile.Result, err error) error {
	if err != nil || result.RequeueAfter <= 0 && !result.Requeue { //nolint:staticcheck // Old helpers still set it.
		return err
	}
	return Wait("Requeued", "not finished yet").PollEvery(result.RequeueAfter)
}

// State sums up an object after a pass, in one word.
type State = status.State

// The states.
const (
	StateReady    = status.StateReady
	StateWaiting  = status.StateWaiting
	StateRetrying = status.StateRetrying
	// StateOverdue is a wait or an error that has outlasted its deadline.
	StateOverdue = status.StateOverdue
	StateStalled = status.StateStalled
	StatePaused  = status.StatePaused
)

// Summary is an object's state, with the reason and the message of its condition Ready.
type Summary struct {
	State           State
	Reason, Message string
}

// SummaryOf returns the summary that an error would give a new object. Use it for a status that describes each part
// of the work. For the object as a whole use [Builder.Summarize], which also knows of deadlines and pauses.
func SummaryOf(err error) (s Summary) {
	s.State, s.Reason, s.Message = state.Judge(time.Now(), err)
	return s
}

// IsWait reports whether err is a wait, or a join of nothing but waits.
func IsWait(err error) bool { return outcome.Of(err).Only(outcome.Wait) }

// IsStall reports whether err is a stall, or a join of nothing but stalls.
func IsStall(err error) bool { return outcome.Of(err).Only(outcome.Stall) }
