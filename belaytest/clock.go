package belaytest

import (
	"context"
	"sync"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
)

// A Clock moves Belay's timers: backoff, polls, deadlines and budgets. It runs
// as the real one does until it is frozen. The time limit of a pass stays real.
//
//	clock := belaytest.NewClock()
//	cp.Manager(t, ctrl.Options{BaseContext: clock.Context}, setup)
//	clock.Advance(11 * time.Minute)
type Clock struct {
	mu     sync.Mutex
	ahead  time.Duration
	frozen time.Time
	alarms map[*alarm]struct{}
}

type alarm struct {
	at    time.Time
	timer *time.Timer
}

// NewClock returns a running clock that shows the real time.
func NewClock() *Clock { return &Clock{alarms: map[*alarm]struct{}{}} }

// Context returns a context whose Belay controllers and budgets use this clock.
// It fits a manager's BaseContext option.
func (c *Clock) Context() context.Context { return clock.Into(context.Background(), c) }

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

func (c *Clock) now() time.Time {
	if c.frozen.IsZero() {
		return time.Now().Round(0).Add(c.ahead)
	}
	return c.frozen.Add(c.ahead)
}

// Advance moves the clock on, and sets off the alarms that are then due.
func (c *Clock) Advance(d time.Duration) { c.change(func() { c.ahead += d }) }

// Freeze stops the clock, so that only Advance moves it. It returns the clock.
func (c *Clock) Freeze() *Clock {
	c.change(func() { c.frozen, c.ahead = c.now(), 0 })
	return c
}

// Next returns when the first alarm is due, or the zero time if none is set.
func (c *Clock) Next() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	var next time.Time
	for a := range c.alarms {
		next = clock.Earliest(next, a.at)
	}
	return next
}

// At calls f in its own goroutine when the clock reaches t, unless stop is called first.
func (c *Clock) At(t time.Time, f func()) (stop func()) {
	a := &alarm{at: t}
	take := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, set := c.alarms[a]
		delete(c.alarms, a)
		a.timer.Stop()
		return set
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alarms[a] = struct{}{}
	a.timer = time.AfterFunc(time.Hour, func() {
		if take() {
			f()
		}
	})
	c.arm(a)
	return func() { take() }
}

func (c *Clock) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	for a := range c.alarms {
		c.arm(a)
	}
}

func (c *Clock) arm(a *alarm) {
	if wait := a.at.Sub(c.now()); wait <= 0 || c.frozen.IsZero() {
		a.timer.Reset(wait)
	} else {
		a.timer.Stop()
	}
}
