package budget

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/lease"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/tracing"
)

// Options tune a budget. The zero value suits an HTTP API.
type Options struct {
	// Classify says whether an error is the fault of the item or of the endpoint. Defaults to [HTTP].
	Classify func(error) Verdict
	// MaxInFlight caps the calls under way at one endpoint. Defaults to 8, half a controller's workers.
	MaxInFlight int
	// Timeout limits each call. Defaults to 30 s.
	Timeout time.Duration
}

// A Budget decides which calls go ahead. It is safe for concurrent use, and needs no closing.
type Budget struct {
	options Options
	metrics metrics

	mu        sync.Mutex
	endpoints map[string]*endpoint
	nextSweep time.Time
}

// New returns a budget. The name labels its metrics.
func New(name string, options Options) *Budget {
	if options.Classify == nil {
		options.Classify = HTTP
	}
	options.MaxInFlight = cmp.Or(max(options.MaxInFlight, 0), 8)
	options.Timeout = cmp.Or(max(options.Timeout, 0), 30*time.Second)
	return &Budget{options: options, metrics: metrics{budget: name}, endpoints: map[string]*endpoint{}}
}

// Do calls f if the budget allows it, and otherwise returns a [Refusal] at once.
// An error from f comes back with its identity intact.
//
// The item may be empty, for a call that concerns the endpoint as a whole. An item such as "pool/grow" is a part of
// "pool". It has its own cool-down, but when a new spec or a retry lets a call for "pool" through early, its parts
// are let through too.
//
// The endpoint's name appears in messages and metrics, so it must hold no secret.
func (b *Budget) Do(ctx context.Context, endpoint, item string, f func(context.Context) error) error {
	return tracing.Inside(ctx, trace.SpanKindInternal, func() (string, []attribute.KeyValue) {
		return "budget " + b.metrics.budget, []attribute.KeyValue{attribute.String("belay.endpoint", endpoint), attribute.String("belay.item", item)}
	}, func(ctx context.Context) error { return b.do(ctx, endpoint, item, f) })
}

func (b *Budget) do(ctx context.Context, endpoint, item string, f func(context.Context) error) (err error) {
	fence := lease.From(ctx)
	if err := fence.Check(); err != nil {
		return &Refusal{Cause: err, At: clock.From(ctx).Now().Add(time.Second), text: err.Error(), reason: lease.Reason}
	}
	ctx, release := fence.Bound(ctx)
	defer release()
	call, err := b.admit(ctx, endpoint, item)
	if err != nil {
		return err
	}
	verdict := Verdict{Class: unknown} // if f panics
	defer func() { err = b.finish(call, verdict, err) }()

	limited, cancel := context.WithTimeout(ctx, b.options.Timeout)
	defer cancel()
	err = f(limited)
	switch result := outcome.Of(err); {
	case !result.Has(outcome.Retry): // done, or the author has judged it: a wait or a stall
		verdict = Verdict{Class: Answered}
	case result.Refused(), gaveUp(ctx):
	case limited.Err() != nil:
		verdict = Verdict{Class: Unavailable}
		err = fmt.Errorf("%s did not answer within %s: %w", endpoint, b.options.Timeout, err)
	default:
		verdict = b.options.Classify(err)
		if hold := result.Worst().Hold; hold > 0 && verdict.Class != Answered { // belay.RetryAfter
			verdict.RetryAfter = max(verdict.RetryAfter, hold)
		}
	}
	return err
}

// gaveUp reports whether the caller has stopped waiting, which says nothing of the endpoint.
// A socket may meet the deadline a moment before the context does.
func gaveUp(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return ctx.Err() != nil || clock.Due(deadline, time.Now())
}

// call is one admitted call.
type call struct {
	endpoint *endpoint
	item     string
	// openings is the endpoint's count when the call began. If it has changed since, the answer is old news.
	openings         int
	probe, itemProbe bool
}

func (b *Budget) admit(ctx context.Context, name, itemName string) (call, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.endpoint(ctx, name)
	now := e.clock.Now()
	if outcome.Forced(ctx) {
		e.excuse(itemName)
	}
	it := e.items[itemName]
	e.promised = max(e.promised-1, 0)
	if refusal := cmp.Or(it.refuse(e, itemName, now), e.refuse(now)); refusal != nil {
		e.metrics.called("refused")
		e.pump()
		return call{}, refusal
	}
	c := call{endpoint: e, item: itemName, openings: e.openings, probe: e.open, itemProbe: it.coolsDown()}
	if c.itemProbe {
		it.probing = true
	}
	e.begin(now)
	return c, nil
}

// finish learns from a call, and returns its error with the time of the next try.
func (b *Budget) finish(c call, v Verdict, err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := c.endpoint
	now := e.clock.Now()
	defer e.pump()
	e.metrics.called(v.Class.String())

	it := e.items[c.item]
	if c.itemProbe {
		it.probing = false
		it.waiters.wake(it.waiters.Len())
	}
	e.end(c, v, err, it == nil || it.failures == 0, now)
	switch {
	case v.Class == unknown:
		return err
	case v.Class == Answered:
		if it != nil {
			it.recover(now)
		}
		return err
	case e.open && v.Class != Rejected:
		return e.queued(err, now)
	case c.item == "":
		return err
	}
	it = e.item(c.item)
	if it.fail(v, err, now); it.until.After(now) {
		return paced(err, it.until, nil)
	}
	return err
}

const (
	sweepInterval = time.Minute
	// idleTime is how long a key is kept after its last use, or after its cool-down.
	idleTime = time.Hour
)

// endpoint returns the state of an endpoint, and now and then frees the idle ones.
func (b *Budget) endpoint(ctx context.Context, name string) *endpoint {
	c := clock.From(ctx)
	now := c.Now()
	if now.After(b.nextSweep) {
		b.nextSweep = now.Add(sweepInterval)
		for name, e := range b.endpoints {
			if e.sweep(now) {
				delete(b.endpoints, name)
				b.metrics.release(e.metrics)
			}
		}
	}
	e := b.endpoints[name]
	if e == nil {
		e = &endpoint{budget: b, name: name, clock: c, items: map[string]*item{}, metrics: b.metrics.claim(name)}
		b.endpoints[name] = e
	}
	e.lastUse = now
	return e
}
