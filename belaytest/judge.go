package belaytest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file has what must hold beside coming to the state of the clean run.

func (tr *Trial) checkCleanEnd() {
	first, last := tr.states[0], tr.states[len(tr.states)-1]
	if stuck := last.terminating(); len(stuck) > 0 {
		tr.fail("deletion does not finish:\n%s", indent(stuck))
	}
	// What only the scenario or its players write is not the controller's to clear away.
	places := []string{ledgerPrefix}
	for _, c := range tr.callsThat(func(c *call) bool { return c.writes && !c.outside }) {
		places = append(places, c.resource.Resource+"/")
	}
	leaked := slices.DeleteFunc(last.beyond(first), func(line string) bool {
		return !slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(line, place) })
	})
	if len(leaked) > 0 && !tr.search.Orphans {
		tr.fail("something has leaked (if it is meant to stay, set Search.Orphans):\n%s", indent(leaked))
	}
}

// checkNotTooMany allows for all that the clean step began with beside all that it ended with, as in a rolling update.
func (tr *Trial) checkNotTooMany(now state) {
	before, after := tr.search.cleanAfter(tr.step-1), tr.search.cleanAfter(tr.step)
	both, most := maps.Clone(before), map[string]int{}
	for f, n := range after {
		both[f] = max(both[f], n)
	}
	for f, n := range both {
		if f.path == identity {
			most[f.object] += n
		}
	}
	for _, object := range slices.Sorted(maps.Keys(most)) {
		if n := now[fact{object: object}]; n > most[object] {
			tr.fail("%s: for a while there are %d, where the clean run never needs more than %d", object, n, most[object])
		}
	}
}

func (tr *Trial) checkFailureShows(now state) {
	if len(tr.search.diff(tr.search.cleanAfter(tr.step), now)) == 0 {
		return // the call was not needed
	}
	switch {
	case tr.shows(now):
	case tr.deletesNow() && len(now.terminating()) == 0:
		tr.fail("a call keeps failing, and the controller lets the object go with its cleanup undone and no Warning event")
	default:
		tr.fail("a call keeps failing and nothing on the object says so, in its status or in a Warning event")
	}
}

func (tr *Trial) checkWaitShows(now state, missing created) {
	success := tr.search.cleanAfter(tr.step)
	waits, explained := false, len(tr.reconciledObjects()) == 0
	for f := range success {
		waits = waits || f.path == "" && now[f] == 0 && f.object != tr.nameOf(missing)
	}
	for _, o := range tr.reconciledObjects() {
		told := now.statusOf(tr.nameOf(o))
		waits, explained = waits || len(told) < len(success.statusOf(tr.nameOf(o))), explained || told.explains()
		if told.mentions(regexp.MustCompile(tr.word(missing).String() + `|` + strings.TrimSuffix(missing.resource.Resource, "s"))) {
			return
		}
	}
	if waits && (!tr.shows(now) || !explained && !tr.awaitWarning()) {
		tr.fail("the controller waits for %s and nothing on the object says so, in its status or in a Warning event", tr.nameOf(missing))
	}
}

// word matches an object's name in a text.
func (tr *Trial) word(o created) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(tr.anonymous(o.key.Name)) + `\b`)
}

var trouble = regexp.MustCompile(`(?i)fail|err|unable|cannot|not ?found|missing`)

// shows wants a Warning event, or a status that the object does not also have when all goes well: before, during or after the step.
func (tr *Trial) shows(now state) bool {
	s := tr.search
	for _, o := range slices.Concat(tr.reconciledObjects(), tr.struckObjects()) {
		at := point{step: tr.step, what: tr.nameOf(o)}
		told := now.statusOf(at.what)
		isTold := func(other state) bool { return len(s.diff(other.statusOf(at.what), told)) == 0 }
		inPassing := slices.ContainsFunc(s.clean.statuses[at], isTold) && slices.ContainsFunc(s.twin.statuses[at], isTold) && !told.mentions(trouble)
		if !isTold(s.cleanAfter(tr.step-1)) && !isTold(s.cleanAfter(tr.step)) && !inPassing {
			return true
		}
	}
	return len(tr.reconciledObjects()) == 0 || tr.awaitWarning()
}

// struckObjects has the object whose pass met the fault. A pass knows only a name, so there is one for each kind that it may be.
func (tr *Trial) struckObjects() (objects []created) {
	if hit := locked(tr, func() *call { return tr.hit }); hit != nil && hit.pass != nil {
		for resource := range tr.search.served {
			objects = append(objects, created{resource, hit.pass.request.NamespacedName})
		}
	}
	return objects
}

// awaitWarning reports whether there is a Warning that was not there when the fault began. Events are sent in the background.
func (tr *Trial) awaitWarning() bool {
	before := locked(tr, func() []string { return tr.oldWarnings })
	for began := time.Now(); time.Since(began) < stillTime && tr.ctx.Err() == nil; pause(tr.ctx, relook) {
		if slices.ContainsFunc(tr.warnings(), func(version string) bool { return !slices.Contains(before, version) }) {
			return true
		}
	}
	return false
}

func (tr *Trial) forgetOldWarnings() {
	old := tr.warnings()
	tr.change(func() { tr.oldWarnings = old })
}

// warnings returns the versions of the Warning events on the scenario's objects, and on the one whose pass met the fault.
func (tr *Trial) warnings() (versions []string) {
	keys := sets.New[client.ObjectKey]()
	for _, o := range slices.Concat(tr.createdSoFar(), tr.struckObjects()) {
		keys.Insert(o.key)
	}
	for key := range keys {
		namespace := key.Namespace
		if namespace == "" {
			namespace = metav1.NamespaceDefault
		}
		events, err := tr.search.admin.Resource(corev1.SchemeGroupVersion.WithResource("events")).Namespace(namespace).List(tr.ctx, metav1.ListOptions{
			FieldSelector: fields.Set{"type": corev1.EventTypeWarning, "involvedObject.name": key.Name}.String(),
		})
		if tr.check("listing events", err); err != nil {
			return nil
		}
		for _, event := range events.Items {
			versions = append(versions, event.GetResourceVersion())
		}
	}
	return versions
}
