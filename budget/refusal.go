package budget

import (
	"errors"
	"time"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// The reasons that a budget gives an object's conditions, where the error has none of its own.
const (
	// ReasonBusy is a wait for a turn at an endpoint that works.
	ReasonBusy = "Busy"
	// ReasonThrottled is an endpoint that has asked us to slow down.
	ReasonThrottled = outcome.ReasonThrottled
	// ReasonUnavailable is an endpoint that does not answer.
	ReasonUnavailable = "Unavailable"
)

// A Refusal is the error of a call that was not made. Find it with errors.As.
type Refusal struct {
	// Cause is the last real error, or nil if the endpoint is only busy. It is not
	// wrapped: an earlier call's NotFound must not pass for the answer to this one.
	Cause error
	// At is when a call may next be allowed.
	At time.Time

	text, reason string
	outage       bool
	notify       func(wake func()) (cancel func())
	safetyNet    time.Time
}

func (r *Refusal) Error() string { return r.text }

// Unwrap tells a Belay controller what to do.
func (r *Refusal) Unwrap() error {
	part := &outcome.Part{Kind: outcome.Retry, Reason: r.reason, Err: errors.New(r.text), At: r.At, Refused: true, Outage: r.outage, Notify: r.notify}
	if r.notify != nil {
		part.At = r.safetyNet
	}
	if r.reason == ReasonBusy {
		part.Kind, part.Key = outcome.Wait, r.reason
	}
	return part
}

// pacedError is the error of a call that was made, with the time of the next try.
type pacedError struct {
	part outcome.Part
	at   time.Time
}

func paced(err error, at time.Time, notify func(func()) func()) *pacedError {
	return &pacedError{outcome.Part{Kind: outcome.Retry, Reason: outcome.Of(err).Worst().Reason, Err: err, At: at, Notify: notify}, at}
}

func (p *pacedError) Unwrap() error { return &p.part }

func (p *pacedError) Error() string {
	if p.part.Notify != nil {
		return p.part.Error()
	}
	return status.WithNextTry(p.part.Error(), p.at)
}

// RetryAt returns when to try again after an error from [Budget.Do]. It returns false if the budget sets no time,
// and the usual backoff applies. A plain reconciler turns the time into RequeueAfter.
func RetryAt(err error) (time.Time, bool) {
	if r := (*Refusal)(nil); errors.As(err, &r) {
		return r.At, true
	}
	if p := (*pacedError)(nil); errors.As(err, &p) {
		return p.at, true
	}
	return time.Time{}, false
}
