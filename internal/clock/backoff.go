package clock

import (
	"math/rand/v2"
	"time"
)

// Backoff is a delay that doubles from Min to Max.
type Backoff struct{ Min, Max time.Duration }

// Delay returns the delay after n earlier ones. Jitter, in [0, 1), stretches it
// by up to a quarter; the result never leaves [Min, Max].
func (b Backoff) Delay(n int, jitter float64) time.Duration {
	ceiling := max(b.Min, b.Max/5*4)
	d := b.Min
	for ; n > 0 && d < ceiling; n-- {
		d *= 2
	}
	d = min(d, ceiling)
	return min(d+time.Duration(jitter*float64(d/4)), b.Max)
}

// Spread stretches a delay that a server asked for by up to a tenth, so that those who got the same answer do not return together.
func Spread(asked time.Duration, jitter float64) time.Duration {
	return asked + time.Duration(jitter*float64(asked/10))
}

// Jitter returns a random argument for Delay or Spread.
func Jitter() float64 { return rand.Float64() } //nolint:gosec // It spreads load and guards no secret.
