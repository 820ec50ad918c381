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

// Wait says that the object cannot go on until something else happens. The pass
// runs again when anything that it read changes; if what it awaits is outside
// the cluster, add [Waiting.Poll]. Past its deadline the object is Stalled, and
// keeps listening.
//
// The reason is one CamelCase word. The message should name what is awaited (see [Ref]).
func Wait(reason, format string, args ...any) Waiting {
	return Waiting{*outcome.New(outcome.Wait, reason, format, args...)}
}

func (w Waiting) Error() string { return w.part.Error() }
func (w Waiting) Unwrap() error { return &w.part }

// For says what is awaited. Moving on to a key not awaited before is progress,
// and starts a new clock. Defaults to the reason.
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

// NoDeadline lets the wait last for ever without escalating.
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

// Stall says that trying again will not help until something changes: the
// object, or anything that the pass read. In case that is a misjudgement, the
// object is also tried once after a restart and once an hour.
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

// FromResult adapts a helper written for a plain reconciler. It reads a requeue
// as a polled wait, so the object is not Ready meanwhile; for a periodic look at
// a finished object use [Client.RecheckAfter]. As in controller-runtime, an
// error outranks the result.
func FromResult(result reconcile.Result, err error) error {
	if err != nil || result.RequeueAfter <= 0 && !result.Requeue { //nolint:staticcheck // Old helpers still set it.
		return err
	}
	return Wait("Requeued", "not finished yet").PollEvery(result.RequeueAfter)
}

// State is how an object stands after a pass.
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

// Summary is what the condition Ready says of an outcome.
type Summary struct {
	State           State
	Reason, Message string
}

// SummaryOf returns what an error would make of a new object, for a status that tells of each part.
// For the object as a whole use [Builder.Summarize], which also knows of deadlines and pauses.
func SummaryOf(err error) (s Summary) {
	s.State, s.Reason, s.Message = state.Judge(time.Now(), err)
	return s
}

// IsWait reports whether err is a wait, or a join of nothing but waits.
func IsWait(err error) bool { return is(err, outcome.Wait) }

// IsStall reports whether err is a stall, or a join of nothing but stalls.
func IsStall(err error) bool { return is(err, outcome.Stall) }

func is(err error, kind outcome.Kind) bool {
	return outcome.Of(err).All(func(p outcome.Part) bool { return p.Kind == kind })
}
