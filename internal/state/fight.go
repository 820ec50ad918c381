package state

import (
	"slices"
	"time"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// Two writers that want different things of one object would undo each other's writes as fast as the server allows.
// Stalling the object makes the fight visible, and slows it down, since a stalled object's early runs are rationed
// (see allowanceBurst).
const (
	// fightRounds is how many repairs in a row make a fight.
	fightRounds = 10
	// fightCalm is how long without a repair ends it. It is well above the allowance's refill.
	fightCalm = 3 * allowanceRefill
)

// contest counts the passes that have had to write something again.
type contest struct {
	rounds uint16
	// generation is the spec that they were for.
	generation int64
	ends       time.Time
	over       []string
}

func (m *Memory) noteFight(now time.Time, over []string, newRound bool) {
	c := contest{generation: m.Seen.Generation, ends: now.Add(fightCalm), over: over}
	// It is a fight only if the same object had to be repaired before.
	again := func(ref string) bool { return slices.Contains(m.contest.over, ref) }
	if m.contest != nil && now.Before(m.contest.ends) && m.contest.generation == c.generation && slices.ContainsFunc(over, again) {
		c.rounds = m.contest.rounds
	}
	if newRound {
		c.rounds = count(c.rounds, true)
	}
	m.contest = &c
}

// fight returns the stall for a fight that is going on.
func (m *Memory) fight(now time.Time) error {
	if m.contest != nil && !now.Before(m.contest.ends) {
		m.contest = nil
	}
	if m.contest == nil || m.contest.rounds < fightRounds {
		return nil
	}
	stall := outcome.New(outcome.Stall, "Contested", "%s", status.Contested(m.contest.over))
	stall.At = m.contest.ends
	return stall
}
