package belaytest

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// record is what a run has seen so far. The trial's lock guards it.
type record struct {
	step  int
	steps []step
	// created are the scenario's objects, and originals has each as it was given.
	created   []created
	originals map[created]client.Object
	// uids are those of all objects that have been seen to exist.
	uids map[types.UID]bool

	// calls is the timeline, so it also has what else happened, with nth zero.
	calls    []*call
	counts   map[point]int // by step and call, with nth zero
	inFlight int
	passes   map[*pass]bool
	reads    map[*cachedRead]bool
	// activity counts calls and watch events, to tell when nothing is going on.
	activity int
	// burst counts each call since the last alarm.
	burst map[string]int
	// awaited holds, by resource, when a write was made whose event has yet to reach the controller.
	awaited map[string]time.Time
	// careful says that the run waits for those events, since it has no state to aim for.
	careful bool
	// denied holds, by resource, why the controller may not list or watch it.
	denied map[schema.GroupVersionResource]string

	// written are the resources that hold the run's state, and played those that simulators wrote in each step.
	written map[schema.GroupVersionResource]bool
	played  map[point]bool
	// touched has the names of the resources that have been written since the state was read.
	touched map[string]bool
	// versions has the last that a reply showed of each object.
	versions  map[created]string
	sightings map[field][]sighting
	// statuses are those that the controller of a clean run wrote in each step, by object.
	statuses map[point][]state
	// requested are the names that the controller was asked to reconcile, and lastError is its last pass's.
	requested map[client.ObjectKey]bool
	lastError error

	disturbance

	// finding is what went wrong, and failedIn the step.
	finding, failedIn string
}

type step struct {
	what    string
	deletes bool
}

// disturbance is how far the run's fault has got.
type disturbance struct {
	// hit is the call that met the fault, and sinceHit counts those at which the second of a pair could have struck.
	hit      *call
	sinceHit int
	// lasting is set while a fault goes on, until the clock reaches lastsUntil. Calling it ends the fault.
	lasting                func()
	lastsSince, lastsUntil time.Time
	// oldWarnings are the Warning events from before a lasting fault.
	oldWarnings []string
	// failing says that the calls which the fault covers are refused, and playersHeld that the simulators' writes are.
	failing, playersHeld bool

	crashed bool
	// thaw is set once the leader has frozen, until a second one is started.
	thaw   func()
	mark   *mark
	backup int64
	// resting is set while the controller has nothing left to do, so should change nothing. It has the objects as they were last stored.
	resting map[created]*unstructured.Unstructured
	// interrupted says that the fault has deleted objects, in the step interruptedIn, so the rest of the scenario is void.
	interrupted, tearingDown bool
	interruptedIn            int
}

func newRecord() record {
	return record{
		steps: []step{{what: "start"}}, originals: map[created]client.Object{}, uids: map[types.UID]bool{},
		counts: map[point]int{}, passes: map[*pass]bool{}, reads: map[*cachedRead]bool{}, burst: map[string]int{},
		awaited: map[string]time.Time{}, denied: map[schema.GroupVersionResource]string{},
		written: map[schema.GroupVersionResource]bool{}, played: map[point]bool{}, touched: map[string]bool{}, versions: map[created]string{},
		sightings: map[field][]sighting{}, statuses: map[point][]state{}, requested: map[client.ObjectKey]bool{},
	}
}

func locked[T any](tr *Trial, f func() T) T {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return f()
}

func (tr *Trial) change(f func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	f()
}

func (tr *Trial) failed() bool      { return locked(tr, func() bool { return tr.finding != "" }) }
func (tr *Trial) wasCutShort() bool { return locked(tr, func() bool { return tr.interrupted }) }

func (tr *Trial) interrupt() {
	tr.change(func() {
		if !tr.interrupted {
			tr.interrupted, tr.interruptedIn = true, tr.step
		}
	})
}

func (tr *Trial) crash() error {
	tr.change(func() { tr.crashed = true })
	return errCrashed
}

// cutShort reports whether the scenario is still going on though its objects have been deleted.
func (tr *Trial) cutShort() bool {
	return locked(tr, func() bool { return tr.interrupted && !tr.tearingDown })
}

// deletesNow reports whether objects are going. A pass that has yet to hear of that may make a child again, for the garbage collector.
func (tr *Trial) deletesNow() bool {
	return locked(tr, func() bool { return tr.interrupted || tr.steps[tr.step].deletes })
}

// rule is that of the run's fault, or of the first of a pair. A clean run has an empty one.
func (tr *Trial) rule() rule {
	if tr.plan == nil {
		return rule{}
	}
	return rules[tr.plan.fault]
}

func (tr *Trial) struck() bool {
	return locked(tr, func() bool { return tr.hit != nil || tr.plan.fault == FaultSlow })
}

// fail keeps the first failure. The scenario's goroutine notices it.
func (tr *Trial) fail(format string, args ...any) {
	tr.change(func() {
		if tr.finding == "" && !tr.over {
			tr.finding, tr.failedIn = fmt.Sprintf(format, args...), tr.anonymous(tr.steps[tr.step].what)
		}
	})
}

// check is Must for the kit's own work, in any goroutine.
func (tr *Trial) check(doing string, err error) {
	if err != nil {
		tr.fail("belaytest itself failed in %s: %v", doing, err)
	}
}

// remark puts something that is no call in the timeline.
func (tr *Trial) remark(format string, args ...any) {
	tr.change(func() {
		tr.calls = append(tr.calls, &call{point: point{step: tr.step, what: fmt.Sprintf(format, args...)}})
		tr.activity++
		clear(tr.burst)
	})
}

func (tr *Trial) beginStep(s step) {
	tr.change(func() {
		tr.step, tr.steps = tr.step+1, append(tr.steps, s)
		clear(tr.burst)
	})
}

func (tr *Trial) lastFor(d time.Duration, end func()) {
	tr.change(func() { tr.lasting, tr.lastsSince, tr.lastsUntil = end, tr.Clock.Now(), tr.Clock.Now().Add(d) })
}

// callsThat returns copies of the matching calls so far.
func (tr *Trial) callsThat(match func(*call) bool) (calls []call) {
	tr.change(func() {
		for _, c := range tr.calls {
			if c.nth > 0 && match(c) {
				calls = append(calls, *c)
			}
		}
	})
	return calls
}

// callAt returns a call of a run that is over, or an empty one.
func (tr *Trial) callAt(at point) *call {
	if i := slices.IndexFunc(tr.calls, func(c *call) bool { return c.point == at }); i >= 0 {
		return tr.calls[i]
	}
	return &call{}
}

func (tr *Trial) createdSoFar() []created {
	return locked(tr, func() []created { return slices.Clone(tr.created) })
}

func (tr *Trial) reconciledObjects() []created {
	return slices.DeleteFunc(tr.createdSoFar(), func(o created) bool { return !tr.search.reconciled[o.resource] })
}

// reconciledResources picks, among the resources of the scenario's objects, those whose status the controller
// writes. If there are none, it goes by the names that the controller was given, and by what it updates.
func (tr *Trial) reconciledResources() map[schema.GroupVersionResource]bool {
	const updated, named, statusWritten = 1, 2, 4
	signs, strongest := map[schema.GroupVersionResource]int{}, updated
	for _, o := range tr.createdSoFar() {
		if locked(tr, func() bool { return tr.requested[o.key] }) {
			signs[o.resource] |= named
		}
		for _, c := range tr.callsThat(func(c *call) bool { return c.resource == o.resource && c.edits() }) {
			if signs[o.resource] |= updated; c.subresource == "status" {
				signs[o.resource] |= statusWritten
			}
		}
		signs[o.resource] = min(signs[o.resource], statusWritten)
		strongest = max(strongest, signs[o.resource])
	}
	reconciled := map[schema.GroupVersionResource]bool{}
	for resource, sign := range signs {
		if sign == strongest {
			reconciled[resource] = true
		}
	}
	return reconciled
}
