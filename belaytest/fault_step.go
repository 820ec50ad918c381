package belaytest

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func stepRules() []rule {
	dependencies := func(s *search) []point { return s.besideReconciled(s.isDependency) }
	return []rule{{
		fault: FaultDependencyLate, story: "a dependency comes only after the object",
		points: func(s *search) []point { return firstOfEach(dependencies(s)) },
		then:   (*Trial).supplyDependency, slow: true, diverges: true, regenerates: true,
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

func (tr *Trial) supplyDependency() {
	target := tr.target()
	tr.checkWaitShows(tr.rest(lastingTime), target)
	tr.checkOthersDoNotWait(target)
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
	tr.resync()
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
