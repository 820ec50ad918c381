package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

const (
	// errorKey is the key under which all errors share one clock, since their text may differ on every attempt.
	errorKey = "an error to pass"
	// maxWaits bounds the keys that are stored.
	maxWaits = 16
)

// clocks says since when an outcome has blocked the object, and whether it is overdue.
type clocks struct {
	record Record
	// since is the start of the oldest part, and next the first deadline still to come.
	since, next time.Time
	// overdue is the part whose deadline passed first.
	overdue *outcome.Part
}

func (s *State) runClocks(limit time.Duration) clocks {
	c, now, inStep := clocks{record: s.record}, s.at.Now, s.step != nil
	if inStep || c.record.Generation != s.Seen.Generation {
		c.record.Waits = nil
	}
	c.record.Generation, c.record.Deadline, c.record.GiveUpAt = s.Seen.Generation, time.Time{}, s.giveUpAt()
	if !inStep {
		c.record.Waits = advance(c.record, keysOf(s.outcome), now, limit)
	}

	for _, part := range s.outcome.Parts {
		if part.Kind == outcome.Stall {
			continue
		}
		start := part.Since
		if start.IsZero() && inStep {
			start = s.record.StepSince
		} else if start.IsZero() {
			start = startOf(c.record.Waits, keyOf(part))
		}
		c.since = clock.Earliest(c.since, status.RoundUp(start))
		if part.Deadline == outcome.Never {
			continue
		}
		deadline := start.Add(cmp.Or(part.Deadline, limit))
		if !clock.Due(deadline, now) {
			c.next = clock.Earliest(c.next, deadline)
		} else if c.overdue == nil || deadline.Before(c.record.Deadline) {
			c.overdue = &part
		}
		c.record.Deadline = clock.Earliest(c.record.Deadline, deadline)
	}
	return c
}

func keyOf(part outcome.Part) string {
	if part.Kind == outcome.Retry {
		return errorKey
	}
	return storable(part.Key)
}

// keysOf returns the keys of the parts that need a stored clock.
func keysOf(o outcome.Outcome) []string {
	var keys []string
	for _, part := range o.Parts {
		if part.Kind != outcome.Stall && part.Since.IsZero() {
			keys = append(keys, keyOf(part))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// startOf returns when the wait with a key began. A key that did not fit in the record gets the latest start.
func startOf(waits []Wait, key string) time.Time {
	var latest time.Time
	for _, w := range waits {
		if w.Key == key {
			return w.Since
		}
		latest = clock.Latest(latest, w.Since)
	}
	return latest
}

// advance returns the clocks after a pass that is blocked on the sorted keys.
//
// A key not seen before is progress, so its clock starts now. Earlier keys are remembered: if the object waits for
// A, then B, then A again, B was no progress after all, and takes A's start. An error is never progress: it takes
// over the clock of the wait that it interrupts.
func advance(r Record, keys []string, at time.Time, limit time.Duration) []Wait {
	if len(keys) == 0 {
		return nil
	}
	current := func(w Wait) bool {
		_, found := slices.BinarySearch(keys, w.Key)
		return found
	}
	waits := slices.DeleteFunc(slices.Clone(r.Waits), func(w Wait) bool { return w.Key == errorKey && !current(w) })

	var oldest time.Time
	for _, w := range waits {
		if current(w) && w.Key != errorKey {
			oldest = clock.Earliest(oldest, w.Since)
		}
	}
	for i, w := range waits {
		if !oldest.IsZero() && !current(w) && w.Since.After(oldest) {
			waits[i].Since = oldest
		}
	}

	now := status.RoundUp(at)
	interrupted := startOf(waits, errorKey)
	// The error gets a new clock if the wait had a longer deadline, or none. Otherwise it could be overdue at once.
	if interrupted.IsZero() || r.State != status.StateOverdue && clock.Due(interrupted.Add(limit), at) {
		interrupted = now
	}
	for _, key := range keys {
		if slices.ContainsFunc(waits, func(w Wait) bool { return w.Key == key }) {
			continue
		}
		if len(waits) >= maxWaits {
			spare := slices.IndexFunc(waits, func(w Wait) bool { return !current(w) })
			if spare < 0 {
				break
			}
			waits = slices.Delete(waits, spare, spare+1)
		}
		if key == errorKey {
			waits = append(waits, Wait{Key: key, Since: interrupted})
		} else {
			waits = append(waits, Wait{Key: key, Since: now})
		}
	}
	return waits
}
