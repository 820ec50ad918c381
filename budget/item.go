package budget

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// failuresToCool is how many failures in a row start an item's cool-down.
const failuresToCool = 3

// coolDown doubles from 2 seconds to 15 minutes. Jitter adds up to a quarter.
var coolDown = clock.Backoff{Min: 2 * time.Second, Max: 15 * time.Minute / 4 * 5}

// item is the state of an item that has failed. Its budget's lock guards it.
type item struct {
	failures       int
	until, lastUse time.Time
	cause          error
	reason         string

	probing bool
	waiters queue
}

func (e *endpoint) item(name string) *item {
	it := e.items[name]
	if it == nil {
		it = &item{}
		e.items[name] = it
	}
	return it
}

// excuse ends the cool-downs of an item and its parts. Their failures still count, so each gets one try.
func (e *endpoint) excuse(name string) {
	for other, it := range e.items {
		if part, ok := strings.CutPrefix(other, name); ok && (part == "" || part[0] == '/') {
			it.until = time.Time{}
		}
	}
}

func (it *item) coolsDown() bool { return it != nil && it.failures >= failuresToCool }

func (it *item) refuse(e *endpoint, name string, now time.Time) *Refusal {
	if it == nil || !it.probing && !now.Before(it.until) {
		return nil
	}
	r := &Refusal{Cause: it.cause, At: it.until, reason: it.reason, text: status.WithNextTry(it.cause.Error(), it.until)}
	if it.probing {
		r.At, r.safetyNet, r.text = now.Add(time.Second), now.Add(safetyNet), fmt.Sprintf("%v (another call is trying %s again)", it.cause, name)
		r.notify = func(wake func()) func() {
			e.budget.mu.Lock()
			defer e.budget.mu.Unlock()
			cancel := it.waiters.add(&e.budget.mu, wake, func() {})
			if !it.probing {
				it.waiters.wake(it.waiters.Len())
			}
			return cancel
		}
	}
	return r
}

func (it *item) fail(v Verdict, err error, now time.Time) {
	it.cause, it.reason, it.lastUse = err, outcome.Of(err).Worst().Reason, now
	// Calls that were under way together when the cool-down began are one failure.
	if now.Before(it.until) {
		return
	}
	it.failures++
	wait := v.absence()
	if it.coolsDown() {
		wait = max(wait, coolDown.Delay(it.failures-failuresToCool, clock.Jitter()))
	}
	if it.until = (time.Time{}); wait > 0 {
		it.until = status.RoundUp(now.Add(wait)) // as it will be stored
	}
}

// recover keeps the entry, so that Restore cannot bring back an older cool-down.
func (it *item) recover(now time.Time) {
	if it.failures > 0 {
		it.failures, it.until, it.cause, it.lastUse = 0, time.Time{}, nil, now
	}
}

// CoolDown describes an item's recent failures, so that you can save them in an object's status. It is zero for a
// healthy item.
type CoolDown struct {
	// Failures counts the failed calls in a row.
	Failures int
	// Until is when the next call may be made, in whole seconds, or zero.
	Until time.Time
	// Cause is the text of the last error, and Reason the reason that it gave the object's conditions.
	Cause, Reason string
}

// CoolDown returns an item's recent failures. Give them to [Budget.Restore] after a restart.
func (b *Budget) CoolDown(endpoint, item string) CoolDown {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.endpoints[endpoint]; e != nil {
		if it := e.items[item]; it != nil && it.failures > 0 {
			return CoolDown{Failures: it.failures, Until: it.until, Cause: it.cause.Error(), Reason: it.reason}
		}
	}
	return CoolDown{}
}

// Restore brings back a saved cool-down, so that an operator in a crash loop does not call again on every start. It
// does nothing if the budget already knows the item, so you can call it before every Do.
func (b *Budget) Restore(ctx context.Context, endpoint, item string, saved CoolDown) {
	if saved.Failures <= 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.endpoint(ctx, endpoint)
	if e.items[item] != nil {
		return
	}
	it := e.item(item)
	it.failures, it.lastUse, it.cause, it.reason = saved.Failures, e.lastUse, errors.New(saved.Cause), saved.Reason
	if outcome.CheckReason(it.reason) != nil {
		it.reason = outcome.ReasonError
	}
	if it.until = saved.Until; it.until.Sub(e.lastUse) > max(coolDown.Max, maxRetryAfter) {
		it.until = e.lastUse.Add(coolDown.Max) // it was saved by a clock that was wrong
	}
}

// Reset forgets an item's failures, for when their cause has been mended. A Belay
// controller rarely needs it: a new spec, a deletion and belay.dev/retry each get a try.
func (b *Budget) Reset(endpoint, item string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.endpoints[endpoint]; e != nil && e.items[item] != nil {
		e.items[item].recover(e.clock.Now())
	}
}
