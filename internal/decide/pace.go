package decide

import (
	"cmp"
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
	// textInterval is the least time between writes that change only an error's text.
	textInterval = time.Minute

	// A failing object may run early allowanceBurst times, and then once each allowanceRefill.
	allowanceBurst  = 5
	allowanceRefill = 5 * time.Second
	// freeEchoes is how many passes in a row may follow at once on the object's own writes.
	freeEchoes = 2
)

// Memory is what is remembered of an object between passes. Losing it costs a spare attempt.
type Memory struct {
	// Next is when the object runs again if nothing happens; zero means never.
	Next time.Time
	// Deadline is when it must be judged again even if it is backing off.
	Deadline time.Time
	// Hold is the end of a server's Retry-After.
	Hold time.Time

	// Failures counts the attempts in a row that ended in an error.
	Failures uint16
	polls    uint16
	echoes   uint16
	stalled  bool
	// Warned says that an event has reported trouble, and none yet recovery.
	Warned bool

	// These are in Unix nanoseconds, since there is one Memory for each object.
	allowanceFull, lastText, lastRun, queuedSince int64
}

// Restart forgets the backoff, for work that is new.
func (m *Memory) Restart() { m.Failures, m.polls = 0, 0 }

// Fail counts a failure to start a pass at all.
func (m *Memory) Fail(now time.Time, jitter float64) {
	m.Next = clock.Latest(now.Add(retryBackoff.Delay(int(m.Failures), jitter)), m.Hold)
	m.Failures = count(m.Failures, true)
}

func count(n uint16, when bool) uint16 {
	if !when {
		return 0
	}
	return max(n, n+1)
}

// pace works out when the object runs again.
func pace(in Input, state status.State, deadline time.Time) Memory {
	m, now := in.Memory, in.Now
	if m.Deadline = deadline; in.GiveUpAt.After(now) {
		m.Deadline = clock.Earliest(deadline, in.GiveUpAt)
	}
	if in.Repeat {
		return m
	}

	m.Next, m.Hold = time.Time{}, time.Time{}
	polled := false
	for _, part := range in.Outcome.Parts {
		var next time.Time
		switch {
		case !part.At.IsZero():
			next = clock.Latest(part.At, now.Add(retryBackoff.Min))
		case part.Kind == outcome.Retry:
			next = now.Add(retryBackoff.Delay(int(m.Failures), in.Jitter))
		case part.Polled:
			next, polled = now.Add(cmp.Or(part.Every, pollBackoff.Delay(int(m.polls), in.Jitter))), true
		}
		m.Next = clock.Earliest(m.Next, next)
		if part.Hold > 0 {
			// The jitter keeps objects that got the same answer from returning together.
			hold := min(part.Hold, maxHold)
			m.Hold = clock.Latest(m.Hold, now.Add(hold+time.Duration(in.Jitter*float64(hold/10))))
		}
	}
	if in.Outcome.Queued() { // nothing was tried, so nothing was learnt
		m.queuedSince = cmp.Or(m.queuedSince, now.UnixNano())
		if loud := time.Unix(0, m.queuedSince).Add(quietQueue); loud.After(now) {
			m.Next = clock.Earliest(m.Next, loud)
		}
		return m
	}
	m.queuedSince = 0
	failing := in.Outcome.Has(outcome.Retry)
	if state == status.StateStalled || state == status.StateOverdue && !failing {
		m.Next = clock.Earliest(m.Next, now.Add(stallProbe))
	}
	if !failing {
		m.Next = clock.Earliest(m.Next, in.RecheckAt)
	}
	m.Next = clock.Latest(m.Next, m.Hold)
	m.Failures, m.polls = count(m.Failures, failing), count(m.polls, polled)
	m.stalled = in.Outcome.Has(outcome.Stall)
	return m
}

// MayWrite reports whether a status that has changed is written now. If the only
// change is to text that may differ on every attempt, it may have to wait.
func (m *Memory) MayWrite(now time.Time, o outcome.Outcome, textOnly bool) bool {
	failing := o.Has(outcome.Retry)
	volatile := !o.Done() && !o.All(func(p outcome.Part) bool { return p.Kind == outcome.Wait && !p.Polled })
	if due := time.Unix(0, m.lastText).Add(textInterval); textOnly && volatile && now.Before(due) {
		if !failing { // a retry would come anyway
			m.Next = clock.Earliest(m.Next, due)
		}
		return false
	}
	if failing || textOnly && volatile {
		m.lastText = now.UnixNano()
	}
	return true
}

// Trigger is what has happened since the last pass.
type Trigger struct {
	// Override is a first sight, a deletion, or one of Belay's annotations.
	Override bool
	Spec     bool
	// Room is a budget's word that a refused call may now go ahead.
	Room       bool
	Dependency bool
	// Self is any other change to the object, such as another writer's to its status.
	Self bool
	// Echo may be nothing but the object's own write.
	Echo   bool
	Resync bool
	// Coalesce, if set, is the refill of an allowance for the dependencies of an object that is not failing.
	Coalesce time.Duration
}

// Verdict is what to do with an object that has been dequeued.
type Verdict int

// The verdicts.
const (
	// Rest leaves the object until [Admission.Until], or for good if that is zero.
	Rest Verdict = iota
	Run
	// Escalate judges the last outcome again: a deadline has come, but no attempt may be made.
	Escalate
)

// Admission is the result of [Admit].
type Admission struct {
	Verdict Verdict
	Until   time.Time
	Memory  Memory
}

// Admit is checked on entry, so that no event can get round the backoff. What
// triggered an object that rests must be offered again the next time.
func Admit(now time.Time, m Memory, t Trigger) Admission {
	run := func(echo bool) Admission {
		m.echoes, m.lastRun = count(m.echoes, echo), now.UnixNano()
		return Admission{Verdict: Run, Memory: m}
	}
	rest := func(until time.Time) Admission {
		return Admission{Until: clock.Earliest(until, m.Next, m.Deadline), Memory: m}
	}
	spend := func(refill time.Duration) Admission {
		// What was spent at a slower refill counts as the whole allowance, and no more.
		full := clock.Earliest(clock.Latest(time.Unix(0, m.allowanceFull), now), now.Add(allowanceBurst*refill))
		m.allowanceFull = full.UnixNano()
		if free := full.Add(-(allowanceBurst - 1) * refill); free.After(now) {
			return rest(free)
		}
		m.allowanceFull = full.Add(refill).UnixNano()
		return run(false)
	}
	failing := m.Failures > 0
	calm := !failing && !m.stalled
	switch {
	case t.Override:
		m.Restart()
		return run(false)
	case now.Before(m.Hold) && clock.Due(m.Deadline, now):
		return Admission{Verdict: Escalate, Memory: m}
	case now.Before(m.Hold) && (t.Spec || t.Room || t.Dependency):
		return rest(m.Hold)
	case now.Before(m.Hold):
		return rest(time.Time{})
	case t.Spec:
		m.Restart()
		return run(false)
	case t.Room, clock.Due(m.Next, now), clock.Due(m.Deadline, now), calm && (t.Dependency && t.Coalesce == 0 || t.Self || t.Resync):
		return run(false)
	case calm && t.Dependency:
		return spend(t.Coalesce)
	case t.Dependency, t.Self && !failing:
		return spend(max(allowanceRefill, t.Coalesce))
	case t.Echo && !failing:
		// A pass that writes something new each time would otherwise chase its own tail.
		if free := time.Unix(0, m.lastRun).Add(retryBackoff.Delay(int(m.echoes)-freeEchoes, 0)); m.echoes >= freeEchoes && free.After(now) {
			return rest(free)
		}
		return run(true)
	}
	return rest(time.Time{})
}
