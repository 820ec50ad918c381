package belaytest

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/clock"
)

// This file has the faults that make a settled controller look again. They find what the
// clean run cannot: that it has itself missed a wake-up.

func restRules() []rule {
	restart := nudge{what: "restart", do: (*Trial).restart}
	newGeneration := nudge{what: "new generation", do: (*Trial).renewReconciled, mayAct: true}
	return []rule{{
		fault: FaultResync, story: "the controller runs again and again, half an hour after it has settled",
		points: (*search).restingPoints,
		then:   func(tr *Trial) { tr.mustChangeNothing(nudge{what: "resync", do: (*Trial).resyncOften}) },
	}, {
		fault: FaultRestart, story: "the controller is restarted half an hour after it has settled",
		points: (*search).restingPoints,
		then:   func(tr *Trial) { tr.mustChangeNothing(restart) },
	}, {
		fault: FaultDependencyEdited, story: "the values in a dependency are changed, and later changed back",
		points: (*search).editablePoints, regenerates: true,
		then: func(tr *Trial) { tr.editDependency(restart) },
	}, {
		fault: FaultWorkloadDown, story: "a workload that was ready loses its pods",
		points: (*search).readyPoints, regenerates: true,
		then: func(tr *Trial) { tr.takeWorkloadDown(restart) },
	}, {
		fault: FaultNewGeneration, story: "the object gets a new generation with the same spec, half an hour after it has settled",
		points: func(s *search) []point { return append(s.restingPoints(), s.editablePoints()...) }, regenerates: true,
		then: func(tr *Trial) {
			if tr.plan.at.what == "" {
				tr.mustChangeNothing(newGeneration)
			} else {
				tr.editDependency(newGeneration)
			}
		},
	}}
}

func (s *search) editablePoints() []point {
	return s.besideReconciled(func(o created) bool { return s.isDependency(o) && holdsData(o) })
}

// readyPoints name the workloads that have ready pods at the end of a step.
func (s *search) readyPoints() (points []point) {
	for _, at := range s.restingPoints() {
		for _, at.what = range s.cleanAfter(at.step).readyWorkloads() {
			points = append(points, at)
		}
	}
	return points
}

// A nudge makes a settled controller look again, and tells it nothing new.
type nudge struct {
	what string
	do   func(*Trial)
	// mayAct says that a correct controller may act on it each time, as one does that runs a Job for each generation.
	mayAct bool
	// given says that the controller has had one already.
	given bool
}

// resyncs is enough for Go to walk a map of two keys in the other order, which it does about one time in eight.
const resyncs = 40

func (tr *Trial) resyncOften() {
	for range resyncs {
		tr.resync()
		tr.watchUntil(tr.advance, func(state, time.Duration, time.Duration) bool { return true })
	}
}

func (tr *Trial) renewReconciled() {
	for _, o := range tr.reconciledObjects() {
		tr.expectEvent(o.resource.Resource)
		tr.check("raising a generation in etcd", tr.search.store.raiseGeneration(tr.ctx, o))
	}
}

func (tr *Trial) mustChangeNothing(n nudge) {
	tr.checkNudge(n, "a "+n.what+" changes what had settled, so a wake-up is missing or passes do not agree", func(state, state) bool { return false })
	tr.end()
}

// checkNudge fails the run if the nudge leads to a change that is not excused.
func (tr *Trial) checkNudge(n nudge, failure string, excused func(before, now state) bool) {
	give := func(article string) state {
		tr.remark("%s %s", article, n.what)
		n.do(tr)
		return tr.rest(tr.search.Quiet)
	}
	before := tr.rest(horizon) // whatever a requeue brings about is no fault
	if !n.mayAct {
		tr.change(func() { tr.resting = maps.Clone(tr.objects) })
		defer tr.change(func() { tr.resting = nil })
	}
	if n.mayAct && clock.Due(tr.Clock.Next(), tr.Clock.Now().Add(horizon)) {
		tr.end() // it polls, and may be putting its work off until real time has passed
	}
	counts := func(fact) bool { return true }
	if after := give("the"); n.mayAct && len(tr.search.diff(before, after)) > 0 {
		once := tr.rest(horizon)
		give("another")
		routine := tr.search.routine(once, tr.rest(horizon))
		counts = func(f fact) bool {
			// A status may tell a first update from a creation.
			return !routine(f) && (n.given || !inStatus(f.path) || isWell(f) && before[f] == 0)
		}
	}
	tr.converge(failure, func(now state) []string {
		if excused(before, now) {
			return nil
		}
		return tr.search.diff(before.where(counts), now.where(counts))
	})
}

var well = regexp.MustCompile(`(?i)^status\.((conditions\[(ready|available)\]\.status|ready) true|(phase|state) (ready|running|available|active|healthy|succeeded))$`)

func isWell(f fact) bool { return well.MatchString(f.path + " " + f.value) }

// routine picks the facts that a controller changes at each nudge, going by the states around one. If objects come or go, that is all but its verdict.
func (s *search) routine(before, after state) func(fact) bool {
	changed, makesObjects := map[field]bool{}, false
	for f := range s.differences(before, after) {
		changed[f.anyItem()], makesObjects = true, makesObjects || f.path == ""
	}
	return func(f fact) bool { return changed[f.anyItem()] || makesObjects && !isWell(f) }
}

// checkOrder looks at an object that a settled controller has just stored.
func (tr *Trial) checkOrder(c *call, obj *unstructured.Unstructured) {
	var old *unstructured.Unstructured
	tr.change(func() {
		if tr.resting != nil {
			old, tr.resting[c.object] = tr.resting[c.object], obj
		}
	})
	if old == nil {
		return
	}
	name := tr.objectName(c.resource.Resource, obj)
	for _, f := range slices.SortedFunc(maps.Keys(reordered(inOrder(name, old), inOrder(name, obj))), field.compare) {
		if !ignores(tr.search.Ignore, f.path) {
			tr.fail("%s is written again with the same content in another order, and each such write can cause another pass; sort what comes from a map", f)
		}
	}
}

func (tr *Trial) editDependency(n nudge) {
	if n.given = n.mayAct; n.given {
		n.do(tr)
		tr.rest(horizon)
	}
	target, settled := tr.target(), tr.rest(0)
	var original map[string]string
	tr.remark("%s is edited", tr.plan.at.what)
	_, err := tr.edit(target, "", func(obj *unstructured.Unstructured) {
		original, _, _ = unstructured.NestedStringMap(obj.Object, "data")
		_ = unstructured.SetNestedStringMap(obj.Object, edited(original, target.resource.Resource == "secrets"), "data")
	})
	if err != nil || len(original) == 0 { // it is immutable, or empty
		tr.end()
	}
	tr.checkNudge(n, "the edit of "+tr.plan.at.what+" takes effect only after a "+n.what+", so a wake-up is missing", func(before, now state) bool {
		// The new values may be of no use. Nobody need find that out before the next pass.
		return len(tr.search.diff(before.verdicts(), now.verdicts())) > 0
	})

	tr.remark("%s is put right", tr.plan.at.what)
	_, err = tr.edit(target, "", func(obj *unstructured.Unstructured) {
		_ = unstructured.SetNestedStringMap(obj.Object, original, "data")
	})
	tr.Must(err)
	tr.converge("the controller does not recover once "+tr.plan.at.what+" is put right", func(now state) []string {
		was := settled.verdicts().where(func(f fact) bool { return now[fact{object: f.object}] > 0 }) // a Job may have made way for a newer one
		return slices.DeleteFunc(tr.search.diff(was, now.verdicts()), func(line string) bool { return !strings.Contains(line, " - ") })
	})
	tr.end()
}

func (tr *Trial) takeWorkloadDown(n nudge) {
	name, settled := tr.plan.at.what, tr.rest(0)
	tr.change(func() { tr.playersHeld = true }) // or they would make it ready again
	for o, obj := range tr.objects {
		if tr.objectName(o.resource.Resource, obj) == name {
			_, err := tr.edit(o, "status", losePods)
			tr.Must(client.IgnoreNotFound(err))
		}
	}
	others := func(f fact) bool { return f.object != name || !inStatus(f.path) }
	tr.checkNudge(n, "the controller learns that "+name+" is down only after a "+n.what+", so a wake-up is missing", func(before, _ state) bool {
		// It has noticed, and may well count its tries from then on.
		return len(tr.search.diff(settled.where(others), before.where(others))) > 0
	})
	tr.end()
}

// edited adds text with a space in it, so that an address does not turn into someone else's.
func edited(data map[string]string, encoded bool) map[string]string {
	const suffix = " (edited)"
	data = maps.Clone(data)
	for key, value := range data {
		if data[key] = value + suffix; encoded {
			plain, _ := base64.StdEncoding.DecodeString(value) // the server has encoded it
			data[key] = base64.StdEncoding.EncodeToString(append(plain, suffix...))
		}
	}
	return data
}
