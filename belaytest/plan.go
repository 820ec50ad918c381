package belaytest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// point is the nth time that a call is made in a step. With nth zero it is the end of the step, and what names an object or nothing.
type point struct {
	step, nth int
	what      string
}

// plan is one run to make.
type plan struct {
	fault Fault
	at    point
	// kind is the same for calls that the same code makes.
	kind string
	// then is the second of a pair. It strikes at the gap-th call after the first that it applies to.
	then Fault
	gap  int
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (p plan) name() string {
	name := string(p.fault)
	if p.fault != FaultSlow {
		name += fmt.Sprint("_step", p.at.step)
	}
	if p.at.what != "" {
		name += "_" + strings.Trim(notInName.ReplaceAllString(p.at.what, "-"), "-")
	}
	if p.at.nth > 0 {
		name += fmt.Sprint("_", p.at.nth)
	}
	if p.then != "" {
		name = fmt.Sprintf("%s_%s_then_%s_%d", FaultPair, name, p.then, p.gap)
	}
	return name
}

const (
	// maxRepeats bounds how many repeats of one call in one step are disturbed, since a poll has no end.
	maxRepeats = 8
	// leastDefault is the size to which the default sample is filled up.
	leastDefault = 200
	// quickSample is the size below which a sample goes without the slow run.
	quickSample = 24
	// fullPairs is how many pairs a full search draws.
	fullPairs = 64
	maxGap    = 3
)

// choose returns the runs that the flags and the options ask for.
func (s *search) choose(replay bool) []plan {
	switch {
	case replay:
		return slices.DeleteFunc(slices.Concat(s.singles(), s.pairs()), func(p plan) bool { return !strings.HasPrefix(p.name(), flagReplay) })
	case flagFull:
		return s.full()
	default:
		return sample(s.full(), s.Sample, flagSeed)
	}
}

// full is every fault at every call, and a draw of pairs.
func (s *search) full() []plan {
	return slices.Concat(s.singles(), sample(s.pairs(), fullPairs, flagSeed))
}

func (s *search) singles() []plan {
	var plans []plan
	for _, fault := range s.Faults {
		r := rules[fault]
		if r.points != nil {
			for _, at := range r.points(s) {
				plans = append(plans, plan{fault: fault, at: at, kind: cmp.Or(at.what, fmt.Sprint(at.step))})
			}
		}
		for _, c := range s.clean.calls {
			if r.applies != nil && c.nth > 0 && c.nth <= maxRepeats && r.applies(s, c) {
				plans = append(plans, plan{fault: fault, at: c.point, kind: c.kind()})
			}
		}
	}
	return plans
}

// pairs have the second fault strike while the controller recovers from the first, at calls that a clean run may never make.
func (s *search) pairs() []plan {
	if !slices.Contains(s.Faults, FaultPair) {
		return nil
	}
	var plans []plan
	for _, first := range s.singles() {
		if !slices.Contains([]Fault{FaultError, FaultLostReply, FaultCrashAfter}, first.fault) || !s.clean.callAt(first.at).writes {
			continue
		}
		for _, then := range []Fault{FaultError, FaultLostReply, FaultCrashBefore, FaultDelete} {
			for gap := 1; gap <= maxGap && slices.Contains(s.Faults, then); gap++ {
				p := first
				// A side effect that cannot be seen in the cluster is where a second fault does most harm.
				if p.then, p.gap = then, gap; !s.clean.callAt(p.at).outside || gap > 1 {
					p.kind = ""
				}
				plans = append(plans, p)
			}
		}
	}
	return plans
}

// sample has each fault meet each kind of call, then each kind in each step, and then draws from the rest.
// Within those it takes the faults in turn, so that a small sample has some of each. Zero is the default size.
func sample(plans []plan, n int, seed uint64) []plan {
	type ranked struct {
		plan
		tier, turn int
	}
	all, seen, needed := make([]ranked, len(plans)), map[string]bool{}, 0
	for i, p := range plans {
		all[i] = ranked{plan: p, tier: 2}
		kind := fmt.Sprint(p.fault, p.then, p.kind)
		if inStep := fmt.Sprint(kind, p.at.step); !seen[kind] {
			all[i].tier, seen[kind], seen[inStep] = 0, true, true
			needed++
		} else if !seen[inStep] && p.then == "" {
			all[i].tier, seen[inStep] = 1, true
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] }) //nolint:gosec // It must repeat.
	n = cmp.Or(n, max(needed, leastDefault))
	taken := map[string]int{}
	for i, p := range all {
		fault := fmt.Sprint(p.tier, p.fault)
		if p.then != "" {
			fault = fmt.Sprint(p.tier, FaultPair)
		}
		if all[i].turn = taken[fault]; p.fault == FaultSlow && n < quickSample {
			all[i].tier = 3
		}
		taken[fault]++
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.tier-b.tier, a.turn-b.turn) })
	chosen := make([]plan, min(n, len(all)))
	for i := range chosen {
		chosen[i] = all[i].plan
	}
	return chosen
}
