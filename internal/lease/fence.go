// Package lease stops a leader's work once its Lease may have run out.
//
// client-go gives up leadership only after it has tried for RenewDeadline to
// renew, and a process that was frozen starts trying when it thaws. By then
// another may have led for a long time. A Fence is asked before each piece of
// work instead, and answers from the time of the last renewal.
package lease

import (
	"context"
	"sync"
	"time"

	"github.com/belay-k8s/belay/internal/outcome"
)

// Reason is the reason of [ErrLapsed].
const Reason = "LeaseLapsed"

// ErrLapsed is the error of work that a Fence has stopped. As with a budget's refusal, that was no attempt.
var ErrLapsed error = func() *outcome.Part {
	part := outcome.New(outcome.Retry, Reason, "this replica's Lease may have run out, so another may be the leader")
	part.Refused = true
	return part
}()

// A Fence knows whether a Lease that was once held is certainly still held. A nil or zero
// Fence stops nothing: what a standby does is meant to be done without the Lease.
type Fence struct {
	mu sync.Mutex
	// term ends when the Lease may have run out. A renewal after that starts a new one.
	term    context.Context //nolint:containedctx // It is a signal, and carries no request.
	endTerm context.CancelFunc
	alarm   *time.Timer
	// The monotonic clock may stand still while a machine is suspended, and the wall clock may be
	// set back. The term ends by whichever is first.
	until, wallUntil time.Time
}

type contextKey struct{}

// Into returns a context in which From finds f.
func Into(ctx context.Context, f *Fence) context.Context {
	return context.WithValue(ctx, contextKey{}, f)
}

// From returns the Fence in ctx, or nil.
func From(ctx context.Context) *Fence {
	f, _ := ctx.Value(contextKey{}).(*Fence)
	return f
}

// Check returns [ErrLapsed] if the Lease may have run out.
func (f *Fence) Check() error {
	if term := f.current(); term != nil && term.Err() != nil {
		return ErrLapsed
	}
	return nil
}

// Bound returns a context that ends when the Lease may have run out.
func (f *Fence) Bound(ctx context.Context) (_ context.Context, release func()) {
	term := f.current()
	if term == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(term, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// current reads the clocks itself, since after a thaw any goroutine may run before the alarm's.
func (f *Fence) current() context.Context {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.term != nil && f.due() {
		f.endTerm()
	}
	return f.term
}

func (f *Fence) due() bool {
	now := time.Now()
	return !now.Before(f.until) || !now.Before(f.wallUntil)
}

// extend lets work go on until a time.
func (f *Fence) extend(until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.term == nil || f.term.Err() != nil {
		f.term, f.endTerm = context.WithCancel(context.Background())
	}
	if f.alarm != nil {
		f.alarm.Stop()
	}
	f.until, f.wallUntil, f.alarm = until, until.Round(0), time.AfterFunc(time.Until(until), f.endTerm)
}

// lapse stops work until the next renewal.
func (f *Fence) lapse() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.term != nil {
		f.endTerm()
	}
}
