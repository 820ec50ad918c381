// Package clock is the one source of time for Belay's timers.
//
// A test replaces it through the manager's base context, so the code under
// test needs no option for it.
package clock

import (
	"context"
	"time"
)

// Clock tells the time and sets alarms.
type Clock interface {
	Now() time.Time
	// At calls f in its own goroutine once t has come. The time is absolute so
	// that a clock which jumps between Now and At cannot delay the alarm.
	At(t time.Time, f func()) (stop func())
}

type contextKey struct{}

// Into returns a context in which From finds c.
func Into(ctx context.Context, c Clock) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// From returns the clock in ctx, or the system's.
func From(ctx context.Context) Clock {
	if c, ok := ctx.Value(contextKey{}).(Clock); ok {
		return c
	}
	return system{}
}

type system struct{}

func (system) Now() time.Time { return time.Now() }

func (system) At(t time.Time, f func()) func() {
	timer := time.AfterFunc(time.Until(t), f)
	return func() { timer.Stop() }
}

// Earliest returns the first of the times that are set, or the zero time.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Due reports whether t is set and has come.
func Due(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }
