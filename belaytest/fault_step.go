package belaytest

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func stepRules() []rule {
	dependencies := func(s *search) []point { return s.besideReconciled(s.isDependency) }
	return []rule{{
		fault: FaultResync, story: "the controller runs again half an hour after it has settled",
		points: (*search).restingPoints,
		then:   func(tr *Trial) { tr.mustChangeNothing("resync", tr.process.Load().resync) },
	}, {
		fault: FaultRestart, story: "the controller is restarted half an hour after it has settled",
		points: (*search).restingPoints,
		then:   func(tr *Trial) { tr.mustChangeNothing("restart", tr.restart) },
	}, {
		fault: FaultDependencyEdited, story: "the values in a dependency are changed, and later changed back",
		points: func(s *search) []point {
			return s.besideReconciled(func(o created) bool { return s.isDependency(o) && holdsData(o) })
		},
		then: (*Trial).editDependency, regenerates: true,
	}, {
		fault: FaultDependencyLate, story: "a dependency comes only after the object",
		points: func(s *search) []point { return firstOfEach(dependencies(s)) },
		then:   (*Trial).supplyDependency, diverges: true, regenerates: true,
	}, {
		fault: FaultDependencyMissing, story: "a dependency never comes, and then the object is deleted",
		points: func(s *search) []point { return firstOfEach(dependencies(s)) },
		then: func(tr *Trial) {
			tr.rest(lagTime)
			tr.deleteThoughRefused()
		},
		diverges: true, regenerates: true,
	}, {
		fault: FaultDependencyDeleted, story: "one object is deleted ahead of the others",
		points: func(s *search) []point { return s.besideReconciled(func(created) bool { return true }) },
		then: func(tr *Trial) {
			tr.deleteTarget()
			tr.skipToTearDown()
		},
		regenerates: true,
	}, {
		fault: FaultDependencyRemade, story: "a dependency is deleted, the controller runs, and it is made again",
		points: dependencies, then: (*Trial).remakeDependency, regenerates: true,
	}}
}

// restingPoints are the ends of the steps that leave something to reconcile.
func (s *search) restingPoints() (points []point) {
	for step := range s.clean.steps {
		if len(s.reconciledAfter(step)) > 0 {
			points = append(points, point{step: step})
		}
	}
	return points
}

func (s *search) reconciledAfter(step int) []created {
	return slices.DeleteFunc(slices.Clone(s.clean.created), func(o created) bool { return !s.reconciled[o.resource] || !s.livesAfter(step, o) })
}

func (s *search) livesAfter(step int, o created) bool {
	name := s.clean.nameOf(o)
	return s.cleanAfter(step)[fact{object: name}] > 0 && !s.cleanAfter(step).isTerminating(name)
}

// besideReconciled names the matching objects at the ends of the steps at which another is there to be reconciled.
func (s *search) besideReconciled(match func(created) bool) (points []point) {
	for _, at := range s.restingPoints() {
		for _, o := range s.clean.created {
			at.what = s.clean.nameOf(o)
			if match(o) && s.livesAfter(at.step, o) && !slices.Contains(points, at) && !slices.Equal(s.reconciledAfter(at.step), []created{o}) {
				points = append(points, at)
			}
		}
	}
	return points
}

func firstOfEach(points []point) (first []point) {
	for _, at := range points {
		if !slices.ContainsFunc(first, func(p point) bool { return p.what == at.what }) {
			first = append(first, at)
		}
	}
	return first
}

func holdsData(o created) bool {
	return o.resource.Group == "" && (o.resource.Resource == "secrets" || o.resource.Resource == "configmaps")
}

// isDependency allows for a finalizer on a Secret or a ConfigMap. Anything else that the controller writes is its work.
func (s *search) isDependency(o created) bool {
	return !s.reconciled[o.resource] && o.resource != namespaces && !slices.ContainsFunc(s.clean.calls, func(c *call) bool {
		return c.writes && c.object == o && (!holdsData(o) || !c.edits())
	})
}

// target is the object that the plan names.
func (tr *Trial) target() created {
	for _, o := range tr.createdSoFar() {
		if tr.nameOf(o) == tr.plan.at.what {
			return o
		}
	}
	tr.end() // this run's scenario has named it otherwise
	return created{}
}

// withholds reports whether the fault keeps the scenario from creating an object.
func (tr *Trial) withholds(o created) bool {
	return tr.plan != nil && tr.rule().diverges && tr.plan.at.nth == 0 && !tr.struck() && tr.nameOf(o) == tr.plan.at.what
}

// mustChangeNothing finds what the clean run cannot: that it has itself missed a wake-up.
func (tr *Trial) mustChangeNothing(what string, disturb func()) {
	before := tr.rest(horizon) // whatever a requeue brings about is no fault
	tr.change(func() { tr.atRest = true })
	tr.remark("the %s", what)
	disturb()
	tr.rest(tr.search.Quiet)
	tr.converge("a "+what+" changes what had settled, so a wake-up is missing or passes do not agree", func(now state) []string {
		return tr.search.diff(before, now)
	})
	tr.end()
}

func (tr *Trial) editDependency() {
	target, settled := tr.target(), tr.rest(0)
	var original map[string]string
	_, err := tr.edit(target, "", func(obj *unstructured.Unstructured) {
		original, _, _ = unstructured.NestedStringMap(obj.Object, "data")
		_ = unstructured.SetNestedStringMap(obj.Object, edited(original, target.resource.Resource == "secrets"), "data")
	})
	if err != nil || len(original) == 0 { // it is immutable, or empty
		tr.end()
	}
	tr.remark("%s is edited", tr.plan.at.what)
	before := tr.rest(horizon)
	tr.remark("the restart")
	tr.restart()
	tr.rest(tr.search.Quiet)
	tr.converge("the edit of "+tr.plan.at.what+" takes effect only after a restart, so a wake-up is missing", func(now state) []string {
		// The new values may be of no use. Nobody need find that out before the next pass.
		if len(tr.search.diff(before.verdicts(), now.verdicts())) > 0 {
			return nil
		}
		return tr.search.diff(before, now)
	})

	_, err = tr.edit(target, "", func(obj *unstructured.Unstructured) {
		_ = unstructured.SetNestedStringMap(obj.Object, original, "data")
	})
	tr.Must(err)
	tr.remark("%s is put right", tr.plan.at.what)
	tr.converge("the controller does not recover once "+tr.plan.at.what+" is put right", func(now state) []string {
		return slices.DeleteFunc(tr.search.diff(settled.verdicts(), now.verdicts()), func(line string) bool { return !strings.Contains(line, " - ") })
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

func (tr *Trial) supplyDependency() {
	target := tr.target()
	tr.checkWaitShows(tr.rest(lastingTime), target)
	tr.remark("%s is created", tr.plan.at.what)
	tr.Must(tr.Client.Create(tr.ctx, locked(tr, func() client.Object { return tr.originals[target] })))
	tr.withheld = false
	tr.comeToClean()
}

func (tr *Trial) deleteTarget() {
	tr.remark("%s is deleted", tr.plan.at.what)
	tr.expectEvent(tr.target().resource.Resource)
	tr.Must(tr.remove(tr.ctx, tr.target()))
	tr.rest(lagTime)
}

func (tr *Trial) remakeDependency() {
	target := tr.target()
	objects := tr.search.admin.Resource(target.resource).Namespace(target.key.Namespace)
	old, err := objects.Get(tr.ctx, target.key.Name, metav1.GetOptions{})
	tr.Must(err)
	tr.deleteTarget()
	tr.process.Load().resync()
	tr.rest(lagTime)

	for _, name := range []string{"uid", "resourceVersion", "finalizers", "managedFields"} {
		unstructured.RemoveNestedField(old.Object, "metadata", name)
	}
	tr.remark("%s is made again", tr.plan.at.what)
	tr.expectEvent(target.resource.Resource)
	if _, err = objects.Create(tr.ctx, old, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		tr.skipToTearDown() // a finalizer holds it
	}
	tr.Must(err)
	if status, ok := old.Object["status"]; ok {
		_, err = tr.edit(target, "status", func(obj *unstructured.Unstructured) { obj.Object["status"] = status })
		tr.Must(client.IgnoreNotFound(err)) // there is no such subresource, so it was created too
	}
	tr.rest(0)
	tr.comeToClean()
}
