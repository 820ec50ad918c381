package budget

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
)

const (
	// failuresToOpen is how many items must find an endpoint unavailable, with no answer between them.
	failuresToOpen = 3
	// maxRetryAfter keeps a wild Retry-After from closing an endpoint for good.
	maxRetryAfter = time.Hour

	// After a probe succeeds, calls return in rampSteps steps: firstCalls in the first, and twice as many in each
	// next. A step is slowestStep long after a longOutage, and shorter in proportion after a shorter one.
	rampSteps, firstCalls = 10, 4
	slowestStep           = 2 * time.Second
	longOutage            = 30 * time.Second
	// Openings that follow each other within relapseTime add up to one outage.
	relapseTime = rampSteps * slowestStep
	// provenAfter is how many answers make the next opening a new one, which starts short again.
	provenAfter = 10

	// promiseTime is how long room is kept for a caller that was woken.
	promiseTime = 250 * time.Millisecond
	// safetyNet is when a queued object looks again although nobody woke it.
	safetyNet = 10 * time.Minute
)

var openBackoff = clock.Backoff{Min: time.Second, Max: time.Minute}

// endpoint is the state of one endpoint. Its budget's lock guards it.
type endpoint struct {
	budget  *Budget
	name    string
	clock   clock.Clock
	metrics endpointMetrics
	items   map[string]*item
	lastUse time.Time

	inFlight int
	// suspects are the items that have found the endpoint unavailable since it last answered.
	suspects []string

	open, probing bool
	// openings counts all of them, level those in a row, and answers those since the last.
	openings, level, answers int
	// until is the earliest start of the next call.
	until time.Time
	// outage is how long it had been open, relapses included, when it last closed.
	outage         time.Duration
	opened, closed time.Time
	cause          error
	reason         string

	waiters queue
	// promised is how many woken callers have yet to come, until promiseEnd.
	promised   int
	promiseEnd time.Time
	stopPump   func()
}

// room returns how many calls may start now and, if time alone will make more room, when.
func (e *endpoint) room(now time.Time) (n int, more time.Time) {
	n = e.budget.options.MaxInFlight - e.inFlight
	switch {
	case n <= 0 || e.probing:
		return 0, time.Time{}
	case now.Before(e.until):
		return 0, e.until
	case e.open || e.ramping(now):
		n = 1
	}
	return n, time.Time{}
}

func (e *endpoint) rampStep() time.Duration { return e.outage / (longOutage / slowestStep) }

func (e *endpoint) ramping(now time.Time) bool {
	return e.rampStep() > 0 && now.Before(e.closed.Add(rampSteps*e.rampStep()))
}

// pace keeps the next call at the ramp's distance.
func (e *endpoint) pace(now time.Time) {
	if step := e.rampStep(); e.ramping(now) {
		e.until = now.Add(step / firstCalls >> max(now.Sub(e.closed)/step, 0))
	}
}

func (e *endpoint) refuse(now time.Time) *Refusal {
	n, more := e.room(now)
	if n > 0 {
		return nil
	}
	r := &Refusal{At: clock.Latest(more, now.Add(promiseTime)), reason: ReasonBusy, notify: e.notify, safetyNet: e.safetyNet(now)}
	switch {
	case e.open:
		r.outage = e.reason == ReasonUnavailable
		r.Cause, r.reason, r.text = e.cause, e.reason, fmt.Sprintf("calls to %s are held back until it answers a probe: %v", e.name, e.cause)
	case e.ramping(now):
		r.Cause, r.text = e.cause, fmt.Sprintf("waiting for a turn to call %s, which is recovering from: %v", e.name, e.cause)
	default:
		r.text = "waiting for a turn to call " + e.name
	}
	return r
}

func (e *endpoint) safetyNet(now time.Time) time.Time {
	return clock.Latest(e.until, now).Add(safetyNet)
}

// queued returns the error of a call that has left the endpoint open: its caller takes its turn with the rest.
func (e *endpoint) queued(err error, now time.Time) error {
	p := paced(err, e.safetyNet(now), e.notify)
	p.part.Outage = e.reason == ReasonUnavailable
	if p.at = e.until; p.part.Reason == outcome.ReasonError {
		p.part.Reason = e.reason
	}
	return p
}

func (e *endpoint) begin(now time.Time) {
	e.inFlight++
	e.metrics.inFlight.Inc()
	if e.probing = e.open; !e.open {
		e.pace(now)
	}
	e.pump()
}

// absence is how long an endpoint or an item is left alone at the server's request.
func (v Verdict) absence() time.Duration {
	return min(clock.Spread(min(v.RetryAfter, maxRetryAfter), clock.Jitter()), maxRetryAfter)
}

// end learns what a call says of the endpoint. An item that was failing already says little.
func (e *endpoint) end(c call, v Verdict, err error, itemWasWell bool, now time.Time) {
	e.inFlight--
	e.metrics.inFlight.Dec()
	e.lastUse = now
	if c.probe {
		e.probing = false
	}
	if c.openings != e.openings {
		if v.Class == Throttled && e.open {
			e.until = clock.Latest(e.until, now.Add(v.absence()))
		}
		return
	}
	switch v.Class {
	case Answered, Rejected:
		e.suspects = nil
		if e.answers++; e.answers >= provenAfter || !e.open && !e.ramping(now) {
			e.level = 0
		}
		if e.open {
			e.open, e.closed, e.until = false, now, now
			e.outage = min(e.outage+now.Sub(e.opened), longOutage)
			e.pace(now)
			e.metrics.open.Dec()
		}
	case Throttled:
		e.trip(ReasonThrottled, v, err, now)
	case Unavailable:
		if c.item == "" || itemWasWell && !slices.Contains(e.suspects, c.item) {
			e.suspects = append(e.suspects, c.item)
		}
		if e.open || len(e.suspects) >= failuresToOpen {
			e.trip(ReasonUnavailable, v, err, now)
		}
	default:
	}
}

func (e *endpoint) trip(reason string, v Verdict, err error, now time.Time) {
	if !e.open {
		e.metrics.open.Inc()
		if e.opened = now; now.Sub(e.closed) > relapseTime {
			e.outage = 0
		}
	}
	// The fault was the endpoint's, so the items that found it are not to blame.
	for _, name := range e.suspects {
		if it := e.items[name]; it != nil {
			it.recover(now)
		}
	}
	e.until = now.Add(max(openBackoff.Delay(e.level, clock.Jitter()), v.absence()))
	e.open, e.cause, e.reason, e.suspects, e.answers = true, err, reason, nil, 0
	e.openings++
	e.level++
}

func (e *endpoint) notify(wake func()) (cancel func()) {
	e.budget.mu.Lock()
	defer e.budget.mu.Unlock()
	defer e.pump()
	return e.waiters.add(&e.budget.mu, wake, e.pump)
}

// pump wakes as many waiters as there is room for, and sets an alarm for when there will be more.
func (e *endpoint) pump() {
	if e.stopPump != nil {
		e.stopPump()
		e.stopPump = nil
	}
	if e.waiters.Len() == 0 {
		return
	}
	now := e.clock.Now()
	if clock.Due(e.promiseEnd, now) {
		e.promised = 0
	}
	n, next := e.room(now)
	if woken := e.waiters.wake(n - e.promised); woken > 0 {
		e.promised, e.promiseEnd = e.promised+woken, now.Add(promiseTime)
	}
	if n > 0 { // a woken caller may never come
		next = e.promiseEnd
	}
	if !next.IsZero() && e.waiters.Len() > 0 {
		e.stopPump = e.clock.At(next, func() {
			e.budget.mu.Lock()
			defer e.budget.mu.Unlock()
			e.pump()
		})
	}
}

// sweep frees the idle items, and reports whether the whole endpoint is idle.
func (e *endpoint) sweep(now time.Time) bool {
	idle := func(a, b time.Time) bool { return now.Sub(clock.Latest(a, b)) > idleTime }
	maps.DeleteFunc(e.items, func(_ string, it *item) bool { return !it.probing && idle(it.lastUse, it.until) })
	gone := len(e.items) == 0 && e.inFlight == 0 && e.waiters.Len() == 0 && idle(e.lastUse, e.until)
	if gone && e.open {
		e.metrics.open.Dec()
	}
	return gone
}
