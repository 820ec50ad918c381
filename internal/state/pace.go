package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

var (
	retryBackoff = clock.Backoff{Min: 250 * time.Millisecond, Max: 5 * time.Minute}
	pollBackoff  = clock.Backoff{Min: 250 * time.Millisecond, Max: 30 * time.Second}
)

const (
	// stallProbe is how often a stalled object is tried, in case it was misjudged.
	stallProbe = time.Hour
	// maxHold keeps a wild Retry-After from parking an object for good.
	maxHold = time.Hour

	// quietConflicts is how many conflicts in a row are retried with no log line, event or change of conditions.
	quietConflicts = 5
	// quietRetry is the backoff at which a failure gets an event. The fifth failure in a row reaches it.
	quietRetry = 4 * time.Second
	// quietQueue is how long an object waits for a turn at a budget before its conditions say so.
	quietQueue = 30 * time.Second

	// A failing object may run early allowanceBurst times, and then once each allowanceRefill.
	allowanceBurst  = 5
	allowanceRefill = 5 * time.Second
	// freeEchoes is how many passes in a row may follow at once on the object's own writes.
	freeEchoes = 2
)

// pace says when an object runs next. It is not stored: after a restart the object just gets one extra attempt.
type pace struct {
	// Next is when the object runs again if nothing happens; zero means never.
	Next time.Time
	// Deadline is when it must be judged again even if it is backing off.
	Deadline time.Time
	// Hold is the end of a server's Retry-After.
	Hold time.Time

	// These count what has happened in a row: attempts that failed, polls, passes for an echo, and Saves that failed.
	failures, polls, echoes, unsaved uint16
	stalled                          bool

	// These are in Unix nanoseconds, to keep each object small.
	allowanceFull, lastText, lastRun, queuedSince int64
}

// restart forgets the backoff, for work that is new.
func (p *pace) restart() { p.failures, p.polls = 0, 0 }

// backOff schedules a retry after a failure outside the author's code, such as a failed read of the object.
func (p *pace) backOff(at Moment) {
	p.Next, p.Deadline = clock.Latest(at.Now.Add(retryBackoff.Delay(int(p.failures), at.Jitter)), p.Hold), time.Time{}
	p.failures = count(p.failures, true)
}

func count(n uint16, when bool) uint16 {
	if !when {
		return 0
	}
	return max(n, n+1)
}

// quiet reports whether an outcome should go unreported. Conflicts and waits for a budget's turn do, until they have
// lasted.
func (p *pace) quiet(now time.Time, o outcome.Outcome) bool {
	return o.Conflict() && p.failures < quietConflicts ||
		o.Queued() && (p.queuedSince == 0 || now.Sub(time.Unix(0, p.queuedSince)) < quietQueue)
}

// retriesSoon reports whether the next attempt is so near that the failure needs no event yet.
func (p *pace) retriesSoon(now time.Time) bool {
	return !p.Next.IsZero() && p.Next.Sub(now) < quietRetry && retryBackoff.Delay(int(p.failures)-1, 0) < quietRetry
}

// after works out when the object runs again after an attempt.
func (p *pace) after(at Moment, a attempt, state status.State) {
	now, o := at.Now, a.outcome
	p.Next, p.Hold = time.Time{}, time.Time{}
	polled := false
	for _, part := range o.Parts {
		var next time.Time
		switch {
		case !part.At.IsZero():
			next = clock.Latest(part.At, now.Add(retryBackoff.Min))
		case a.stale && p.failures == 0:
			next = now
		case part.Kind == outcome.Retry:
			next = now.Add(retryBackoff.Delay(int(p.failures), at.Jitter))
		case part.Polled:
			next, polled = now.Add(cmp.Or(part.Every, pollBackoff.Delay(int(p.polls), at.Jitter))), true
		}
		p.Next = clock.Earliest(p.Next, next)
		if part.Hold > 0 {
			p.Hold = clock.Latest(p.Hold, now.Add(clock.Spread(min(part.Hold, maxHold), at.Jitter)))
		}
	}
	// A budget delays only its own calls, so RecheckAfter still applies. It does not shorten an ordinary error's
	// backoff.
	if !slices.ContainsFunc(o.Parts, func(part outcome.Part) bool { return part.Kind == outcome.Retry && part.At.IsZero() }) {
		p.Next = clock.Earliest(p.Next, a.recheckAt)
	}
	if o.Queued() { // nothing was tried, so nothing was learnt
		p.queuedSince = cmp.Or(p.queuedSince, now.UnixNano())
		if loud := time.Unix(0, p.queuedSince).Add(quietQueue); loud.After(now) {
			p.Next = clock.Earliest(p.Next, loud)
		}
		return
	}
	p.queuedSince = 0
	failing := o.Has(outcome.Retry)
	if state == status.StateStalled || state == status.StateOverdue && !failing {
		p.Next = clock.Earliest(p.Next, now.Add(stallProbe))
	}
	if !p.Next.IsZero() {
		p.Next = clock.Latest(p.Next, p.Hold)
	}
	p.failures, p.polls, p.stalled = count(p.failures, failing), count(p.polls, polled), o.Has(outcome.Stall)
}

// admission is what to do with an object that has come out of the queue.
type admission int

const (
	rest admission = iota
	run
	// judgeAgain is for a deadline that has come while a Retry-After forbids an attempt.
	judgeAgain
)

// admit decides whether an object that has left the queue may run. Deciding here, and not when it is queued, means
// that no event can bypass the backoff. If the object must rest, admit also returns until when.
func (m *Memory) admit(at Moment, w Woken, coalesce time.Duration) (admission, time.Time) {
	now := at.Now
	start := func(echo bool) (admission, time.Time) {
		m.echoes, m.lastRun = count(m.echoes, echo), now.UnixNano()
		return run, now
	}
	if seen := m.Seen; !m.Known || seen != at.Marks {
		m.forced = m.forced || m.Known && (seen.Generation != at.Generation || seen.Deleting != at.Deleting || seen.Retry != at.Retry)
		m.Known, m.Seen = true, at.Marks
		m.restart()
		return start(false)
	}

	held := now.Before(m.Hold)
	calm := m.failures == 0 && !m.stalled && !held
	var until time.Time
	switch {
	case held && clock.Due(m.Deadline, now):
		return judgeAgain, now
	case w.Room, !held && (clock.Due(m.Next, now) || clock.Due(m.Deadline, now)):
		return start(false)
	// A kind without generations cannot tell a new spec from any other change.
	case w.Dependency, w.Self && (at.Generation == 0 || m.failures == 0):
		refill := max(allowanceRefill, coalesce)
		if calm && (coalesce == 0 || w.Self) {
			return start(false)
		} else if calm {
			refill = coalesce
		}
		if until = m.spend(now, refill); until.IsZero() {
			return start(false)
		}
	case w.Resync && calm:
		return start(false)
	case w.Echo && m.failures == 0 && !held:
		// A pass that writes something new each time would otherwise chase its own tail.
		if until = time.Unix(0, m.lastRun).Add(retryBackoff.Delay(int(m.echoes)-freeEchoes, 0)); m.echoes < freeEchoes || !until.After(now) {
			return start(true)
		}
	}
	if held && m.Next.Before(m.Hold) && !m.Next.IsZero() {
		m.Next = m.Hold
	}
	return rest, clock.Earliest(until, m.Next, m.Deadline)
}

// spend takes one early run from the allowance. If there is none, it returns when there will be.
func (p *pace) spend(now time.Time, refill time.Duration) (until time.Time) {
	// allowanceFull is when the allowance will be whole again. Cap it, in case it was spent at a slower refill.
	full := clock.Earliest(clock.Latest(time.Unix(0, p.allowanceFull), now), now.Add(allowanceBurst*refill))
	if free := full.Add(-(allowanceBurst - 1) * refill); free.After(now) {
		p.allowanceFull = full.UnixNano()
		return free
	}
	p.allowanceFull = full.Add(refill).UnixNano()
	return time.Time{}
}
