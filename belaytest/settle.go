package belaytest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/status"
)

const (
	tick = 10 * time.Millisecond
	// relook is how often the state is read although the controller shows no activity.
	relook = 250 * time.Millisecond
	// eventTime is how long a careful run expects the event of a write, which may have changed nothing.
	eventTime = time.Second
	// cleanQuiet is the real time for which nothing must change, where there is no state to aim for.
	cleanQuiet = 400 * time.Millisecond

	// A run that has not come right fails after horizon on its clock, and stillTime without a change in real time.
	horizon   = 30 * time.Minute
	stillTime = 5 * time.Second
	// lastChance must pass on the clock too. On a busy machine the horizon can go by while the controller waits for an event, with retries still to come.
	lastChance = 6 * time.Minute
	// stepLimit ends a step in real time, whatever the controller is doing. Time that a busy machine takes from the run does not count.
	stepLimit = 2 * time.Minute
	// imminent is how near a retry must be for a run to wait for it although the state is right.
	imminent = time.Second
)

// watchUntil calls advance while the controller is idle, until done says so. It gives done the state, and
// for how long that has stood in real time and on the clock. While a fault lasts, done is not asked.
func (tr *Trial) watchUntil(advance func(passed time.Duration), done func(now state, still, passed time.Duration) bool) state {
	var spent time.Duration
	var now state
	var broken error
	var active, looked, changed, changedOnClock time.Time
	seen, lookedAt := -1, -1
	for {
		before := time.Now()
		pause(tr.ctx, tick)
		tr.Must(tr.ctx.Err())
		if tr.failed() || tr.cutShort() {
			panic(stopTrial{})
		}
		if spent += min(time.Since(before), 2*tick); spent > stepLimit {
			tr.fail("the controller is still busy after %s", stepLimit)
		}
		activity, busy := tr.pulse()
		if !busy {
			tr.checkWaits(min(time.Since(before), 2*tick))
		}
		if locked(tr, func() bool { return tr.crashed }) {
			tr.restart()
		}
		tr.tendLeaders()
		if busy || activity != seen {
			seen, active = activity, time.Now()
			continue
		}
		tr.checkDenied(time.Since(active))
		_, lasts := tr.faultLeft()
		// A worker may be blocked by the fault itself, as on a cache that cannot fill.
		if !tr.process.Load().idle() && (!lasts || time.Since(active) < stillTime) {
			continue
		}
		if tr.deposed != nil || slices.ContainsFunc(tr.players, func(p *process) bool { return !p.idle() }) {
			continue
		}

		// Reading the state is most of what a run costs, and while a fault lasts only the invariants need it.
		if left, _ := tr.faultLeft(); lasts && left > 0 && len(tr.invariants) == 0 {
			advance(locked(tr, func() time.Duration { return tr.Clock.Now().Sub(tr.lastsSince) }))
			continue
		}
		if activity != lookedAt || time.Since(looked) > relook {
			before := now
			if now, looked, lookedAt = tr.snapshot(activity == lookedAt), time.Now(), activity; before == nil || len(tr.search.diff(before, now)) > 0 {
				changed, changedOnClock = time.Now(), tr.Clock.Now()
			}
			broken = tr.brokenInvariant()
			if after, _ := tr.pulse(); after != activity {
				continue
			}
		}
		switch left, lasts := tr.faultLeft(); {
		case broken != nil: // the controller may only seem idle, with an event on its way, so the clock waits for that
			if looked.Sub(changed) > eventTime {
				tr.fail("an invariant is broken: %v", broken)
			}
		case lasts && left <= 0:
			tr.endFault(now)
		case lasts:
			advance(locked(tr, func() time.Duration { return tr.Clock.Now().Sub(tr.lastsSince) }))
		case done(now, time.Since(changed), tr.Clock.Now().Sub(changedOnClock)):
			return now
		default:
			advance(tr.Clock.Now().Sub(changedOnClock))
		}
	}
}

func (tr *Trial) brokenInvariant() error {
	for _, check := range tr.invariants {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// advance takes small steps at first, so that whatever else runs in real time can keep up.
func (tr *Trial) advance(passed time.Duration) {
	step := max(passed/4, 100*time.Millisecond)
	if passed < 2*lastingTime {
		step = min(step, 10*time.Second)
	}
	tr.advanceBy(step)
}

func (tr *Trial) advanceToAlarm(time.Duration) {
	step := 10 * time.Second
	if next := tr.Clock.Next(); !next.IsZero() {
		step = min(step, next.Sub(tr.Clock.Now()))
	}
	tr.advanceBy(step)
}

func (tr *Trial) advanceBy(step time.Duration) {
	if left, lasts := tr.faultLeft(); lasts {
		step = min(step, left)
	}
	if clock.Due(tr.Clock.Next(), tr.Clock.Now().Add(step)) { // what comes next has asked for a delay
		tr.change(func() { clear(tr.burst) })
	}
	tr.Clock.Advance(step)
}

func (tr *Trial) pulse() (activity int, busy bool) {
	tr.change(func() {
		maps.DeleteFunc(tr.awaited, func(_ string, since time.Time) bool { return time.Since(since) > eventTime })
		activity, busy = tr.activity, tr.inFlight > 0
		for _, since := range tr.awaited { // a lasting fault must not be over before a hot loop has got going
			busy = busy || tr.careful || tr.failing && time.Since(since) < eventTime/10
		}
	})
	return activity, busy || clock.Due(tr.Clock.Next(), tr.Clock.Now())
}

// faultLeft returns for how much longer a fault lasts. It ends just before an alarm that was set for as long.
func (tr *Trial) faultLeft() (left time.Duration, lasts bool) {
	tr.change(func() { left, lasts = tr.lastsUntil.Sub(tr.Clock.Now())-time.Millisecond, tr.lasting != nil })
	return left, lasts
}

// endFault judges how the controller has borne a lasting fault, and lifts it.
func (tr *Trial) endFault(now state) {
	if judge := tr.rule().judge; judge != nil {
		judge(tr, now)
	}
	var end func()
	tr.change(func() {
		end, tr.lasting = tr.lasting, nil
		tr.activity++
	})
	end()
}

// settle ends a step. A clean run learns the state that the step leads to, and any other must come to it.
func (tr *Trial) settle() {
	if tr.plan == nil {
		tr.states = append(tr.states, tr.watchUntil(func(passed time.Duration) {
			if passed < tr.search.Quiet { // or how many deadlines pass would depend on the machine's speed
				tr.advance(passed)
			}
		}, func(_ state, still, passed time.Duration) bool {
			return still >= cleanQuiet && passed >= tr.search.Quiet
		}))
		if err := locked(tr, func() error { return tr.lastError }); err != nil {
			tr.remarks = append(tr.remarks, fmt.Sprintf("with no fault, %q ends in an error: %s", tr.anonymous(tr.steps[tr.step].what), status.Message(tr.anonymous(err.Error()), 300)))
		}
		return
	}
	if tr.plan.fault == FaultRestore && tr.plan.at.step == tr.step && tr.struck() {
		tr.backUp() // the fault has come in the middle of the scenario's own writes, which nobody would make again
	}
	if tr.withheld {
		tr.rest(0)
	} else {
		tr.comeToClean()
	}
	if tr.plan.at.nth == 0 && tr.plan.at.step == tr.step {
		tr.remark("the fault: %s", strings.TrimSpace(string(tr.plan.fault)+" "+tr.plan.at.what))
		tr.change(func() { tr.hit = tr.calls[len(tr.calls)-1] })
	}
	if then := tr.rule().then; then != nil && locked(tr, func() bool { return tr.hit != nil && tr.hit.step == tr.step }) {
		then(tr)
	}
}

// rest lets time pass on the clock, and then waits until nothing changes any more.
func (tr *Trial) rest(d time.Duration) state {
	tr.change(func() { tr.careful = true })
	defer tr.change(func() { tr.careful = false })
	began := tr.Clock.Now()
	return tr.watchUntil(func(time.Duration) {
		if passed := tr.Clock.Now().Sub(began); passed < max(d, imminent) {
			tr.advance(passed)
		}
	}, func(_ state, still, _ time.Duration) bool {
		return still >= cleanQuiet && tr.Clock.Now().Sub(began) >= max(d, imminent)
	})
}

func (tr *Trial) comeToClean() {
	s := tr.search
	tr.converge("the controller does not come to the state of the clean run", func(now state) []string {
		switch {
		case tr.wasCutShort(): // so no more may be left than at the clean run's end
			step := len(s.clean.states)
			if locked(tr, func() bool { return tr.tearingDown && tr.interruptedIn == tr.step }) { // the fault came in the teardown, which has more to delete
				step = tr.step
			}
			return now.beyond(s.cleanAfter(step))
		case tr.rule().diverges && tr.plan.at.nth > 0 && tr.struck():
			return nil
		}
		want := s.cleanAfter(tr.step)
		if tr.rule().regenerates {
			want, now = want.withoutAddresses(), now.withoutAddresses()
		}
		if lines := s.diff(want, now); len(lines) > 0 {
			return lines
		}
		return tr.disagreements(tr.step, now)
	})
}

// awaitDeletion is settle for a run that has no counterpart in the clean one.
func (tr *Trial) awaitDeletion() {
	tr.converge("deletion does not finish", func(now state) []string {
		return slices.DeleteFunc(now.terminating(), func(line string) bool {
			return !slices.ContainsFunc(tr.reconciledObjects(), func(o created) bool { return strings.HasPrefix(line, tr.nameOf(o)+" ") })
		})
	})
}

// converge waits until nothing is wrong, or else fails the run.
func (tr *Trial) converge(failure string, wrong func(state) []string) {
	began, resynced := tr.Clock.Now(), time.Now()
	var overdue, overdueOnClock time.Time
	tr.watchUntil(func(passed time.Duration) {
		if overdue.IsZero() {
			tr.advance(max(passed, tr.Clock.Now().Sub(began)/2))
		} else {
			tr.advanceBy(time.Second)
		}
	}, func(now state, still, stillOnClock time.Duration) bool {
		lines, passed := wrong(now), tr.Clock.Now().Sub(began)
		if len(lines) == 0 {
			return passed > 2*lastingTime || !clock.Due(tr.Clock.Next(), tr.Clock.Now().Add(imminent)) || tr.rule().diverges && tr.struck()
		}
		if tr.rule().resyncs && tr.struck() && time.Since(resynced) > cleanQuiet {
			tr.resync()
			resynced = time.Now()
		}
		if passed > tr.horizon && overdue.IsZero() {
			overdue, overdueOnClock = time.Now(), tr.Clock.Now()
		}
		stuck := still > stillTime && stillOnClock > lastChance
		if !overdue.IsZero() && (stuck || time.Since(overdue) > 4*stillTime && tr.Clock.Now().Sub(overdueOnClock) > lastChance) {
			tr.fail("%s:\n%s", failure, indent(lines))
		}
		return false
	})
}
