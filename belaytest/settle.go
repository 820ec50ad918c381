package belaytest

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/belay-k8s/belay/internal/clock"
)

const (
	tick = 10 * time.Millisecond
	// relook is how often the state is read although the controller shows no activity.
	relook = 250 * time.Millisecond
	// eventTime is how long a clean run expects the event of a write, which may have changed nothing.
	eventTime = time.Second
	// cleanQuiet is the real time for which a clean run's step must not change.
	cleanQuiet = 400 * time.Millisecond

	// A run that has not come right fails after horizon on its clock, and stillTime without a change in real time.
	horizon   = 30 * time.Minute
	stillTime = 5 * time.Second
	// stepLimit ends a step in real time, whatever the controller is doing.
	stepLimit = 2 * time.Minute
	// imminent is how near a retry must be for a run to wait for it although the state is right.
	imminent = time.Second
)

// watchUntil moves the clock on while the controller is idle, until done says so.
// It gives done the state, and for how long that has stood in real time and on the clock.
func (tr *Trial) watchUntil(done func(now state, still, passed time.Duration) bool) state {
	began := time.Now()
	var now state
	var active, looked, changed, changedOnClock time.Time
	seen, lookedAt := -1, -1
	for {
		pause(tr.ctx, tick)
		tr.Must(tr.ctx.Err())
		if tr.failed() || tr.cutShort() {
			panic(stopTrial{})
		}
		if time.Since(began) > stepLimit {
			tr.fail("the controller is still busy after %s", stepLimit)
		}
		tr.restartIfCrashed()
		activity, busy := tr.pulse()
		if busy || activity != seen {
			seen, active = activity, time.Now()
			continue
		}
		// A worker may be blocked by the fault itself, as on a cache that cannot fill.
		if !tr.process.idle() && (!tr.faultLasts() || time.Since(active) < stillTime) {
			continue
		}
		if slices.ContainsFunc(tr.players, func(p *process) bool { return !p.idle() }) {
			continue
		}

		if activity != lookedAt || time.Since(looked) > relook {
			before := now
			if now, looked, lookedAt = tr.snapshot(), time.Now(), activity; before == nil || len(tr.search.diff(before, now)) > 0 {
				changed, changedOnClock = time.Now(), tr.Clock.Now()
			}
			for _, check := range tr.invariants {
				if err := check(); err != nil {
					tr.fail("an invariant is broken: %v", err)
				}
			}
			if after, _ := tr.pulse(); after != activity {
				continue
			}
		}
		passed := tr.Clock.Now().Sub(changedOnClock)
		lasts := tr.faultLasts()
		if !lasts && done(now, time.Since(changed), passed) {
			return now
		}
		if !lasts || !tr.endFaultIfDue(now) {
			tr.advance(passed)
		}
	}
}

// advance takes small steps at first, so that whatever else runs in real time can keep up.
func (tr *Trial) advance(passed time.Duration) {
	step := min(max(passed/6, 100*time.Millisecond), 10*time.Second)
	tr.change(func() {
		if clear(tr.burst); tr.lasting != nil {
			step = min(step, tr.lastsUntil.Sub(tr.Clock.Now())-time.Millisecond)
		}
	})
	tr.Clock.Advance(step)
}

func (tr *Trial) pulse() (activity int, busy bool) {
	tr.change(func() {
		maps.DeleteFunc(tr.awaited, func(_ string, since time.Time) bool { return time.Since(since) > eventTime })
		activity, busy = tr.activity, tr.inFlight > 0 || tr.plan == nil && len(tr.awaited) > 0
	})
	return activity, busy
}

func (tr *Trial) restartIfCrashed() {
	if locked(tr, func() bool { return tr.crashed }) {
		tr.process.stop()
		tr.change(func() { tr.crashed = false })
		tr.launch()
	}
}

func (tr *Trial) faultLasts() bool { return locked(tr, func() bool { return tr.lasting != nil }) }

// settle ends a step. A clean run learns the state that the step leads to, and any other must come to it.
func (tr *Trial) settle() {
	if tr.plan == nil {
		tr.states = append(tr.states, tr.watchUntil(func(_ state, still, passed time.Duration) bool {
			return still >= cleanQuiet && passed >= tr.search.Quiet
		}))
		return
	}
	clean := tr.search.clean.states
	tr.states = append(tr.states, tr.converge(func(now state) []string {
		if tr.wasCutShort() {
			return now.beyond(clean[len(clean)-1])
		}
		return tr.search.diff(clean[min(len(tr.states), len(clean)-1)], now)
	}))
}

// awaitDeletion is settle for a run that has no counterpart in the clean one.
func (tr *Trial) awaitDeletion() {
	tr.converge(func(now state) []string {
		return slices.DeleteFunc(now.terminating(), func(line string) bool {
			return !slices.ContainsFunc(tr.createdSoFar(), func(o created) bool {
				return tr.search.clean.reconciles(o.resource) && strings.HasPrefix(line, tr.nameOf(o)+" ")
			})
		})
	})
}

func (tr *Trial) converge(wrong func(state) []string) state {
	began := tr.Clock.Now()
	return tr.watchUntil(func(now state, still, _ time.Duration) bool {
		lines, passed := wrong(now), tr.Clock.Now().Sub(began)
		if len(lines) == 0 {
			return passed > 2*lastingTime || !clock.Due(tr.Clock.Next(), tr.Clock.Now().Add(imminent))
		}
		if passed > horizon && (still > stillTime || passed > 4*horizon) {
			tr.fail("the controller does not come to the state of the clean run:\n%s", indent(lines))
		}
		return false
	})
}

func indent(lines []string) string {
	const most = 12
	if len(lines) > most {
		lines = append(lines[:most:most], "...")
	}
	return "  " + strings.Join(lines, "\n  ")
}

func (tr *Trial) checkCleanEnd() {
	first, last := tr.states[0], tr.states[len(tr.states)-1]
	if stuck := last.terminating(); len(stuck) > 0 {
		tr.fail("deletion does not finish:\n%s", indent(stuck))
	}
	// What only the scenario or its players write is not the controller's to clear away.
	places := []string{ledgerPrefix}
	tr.change(func() {
		for _, c := range tr.calls {
			if c.writes && !c.outside {
				places = append(places, c.resource.Resource+"/")
			}
		}
	})
	leaked := slices.DeleteFunc(last.beyond(first), func(line string) bool {
		return !slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(line, place) })
	})
	if len(leaked) > 0 && !tr.search.Orphans {
		tr.fail("something has leaked (if it is meant to stay, set Search.Orphans):\n%s", indent(leaked))
	}
}

// endFaultIfDue judges how the controller has borne a lasting fault, and lifts it.
func (tr *Trial) endFaultIfDue(now state) bool {
	var hit *call
	var repeats int
	var until time.Time
	var end func()
	tr.change(func() { hit, repeats, until, end = tr.hit, tr.repeats, tr.lastsUntil, tr.lasting })
	if tr.Clock.Now().Before(until.Add(-time.Millisecond)) {
		return false
	}
	switch tr.plan.fault {
	case FaultWatchLag:
	case FaultThrottle:
		if repeats > 2 {
			tr.fail("the controller ignores Retry-After: told to stay away for %s, it called %d more times", retryAfter, repeats)
		}
	default:
		tr.checkItShows(now)
		tr.checkOthersGoOn(hit)
	}
	tr.change(func() { tr.lasting = nil })
	end()
	return true
}

// checkItShows wants a Warning event, or a status that is neither the old one nor that of success.
func (tr *Trial) checkItShows(now state) {
	s := tr.search
	before, success := tr.states[len(tr.states)-1], s.clean.states[min(len(tr.states), len(s.clean.states)-1)]
	if len(s.diff(success, now)) == 0 {
		return // the call was not needed
	}
	reconciled := slices.DeleteFunc(tr.createdSoFar(), func(o created) bool { return !s.clean.reconciles(o.resource) })
	for _, o := range reconciled {
		name := tr.nameOf(o)
		if told := now.statusOf(name); len(s.diff(before.statusOf(name), told)) > 0 && len(s.diff(success.statusOf(name), told)) > 0 {
			return
		}
	}
	// Events are sent in the background.
	for began := time.Now(); len(reconciled) > 0 && !tr.warned(); pause(tr.ctx, relook) {
		if time.Since(began) > stillTime {
			tr.fail("a call has failed for %s and nothing on the object says so, in its status or in a Warning event", lastingTime)
			return
		}
	}
}

// warned reports whether there is a Warning that was not there when the fault began.
func (tr *Trial) warned() bool {
	before := locked(tr, func() []string { return tr.oldWarnings })
	return slices.ContainsFunc(tr.warnings(), func(version string) bool { return !slices.Contains(before, version) })
}

// warnings returns the versions of the Warning events on the scenario's objects.
func (tr *Trial) warnings() (versions []string) {
	for _, o := range tr.createdSoFar() {
		events, err := tr.search.admin.Resource(corev1.SchemeGroupVersion.WithResource("events")).Namespace(o.key.Namespace).List(tr.ctx, metav1.ListOptions{
			FieldSelector: fields.Set{"type": corev1.EventTypeWarning, "involvedObject.name": o.key.Name}.String(),
		})
		if err != nil {
			tr.fail("listing events: %v", err)
			return nil
		}
		for _, event := range events.Items {
			versions = append(versions, event.GetResourceVersion())
		}
	}
	return versions
}

func (tr *Trial) checkOthersGoOn(hit *call) {
	prefix := tr.search.Independent
	if prefix == "" || !strings.HasPrefix(hit.what, prefix) {
		return
	}
	for at := range tr.search.clean.counts {
		if at.step == hit.step && strings.HasPrefix(at.what, prefix) && locked(tr, func() bool { return tr.counts[at] == 0 }) {
			tr.fail("one item that keeps failing holds up the others: %q was never tried", at.what)
		}
	}
}
