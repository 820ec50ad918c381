package why

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/inuse"
)

const maxDoubts = 2

// assess reads what an object says of itself.
func assess(obj *object, now time.Time) *Finding {
	f := newFinding(obj.name, Exists)
	f.obj = obj
	if at := obj.meta.GetDeletionTimestamp(); at != nil {
		// A pod's timestamp is the end of its grace period.
		f.TerminatingSince = at.Add(-time.Duration(ptr.Deref(obj.meta.GetDeletionGracePeriodSeconds(), 0)) * time.Second)
	}
	switch kind := obj.resource.groupKind(); {
	case f.assessByBelay(now):
	case f.terminating():
		f.assessDeletion()
	case obj.resource.inert() || obj.partial():
	case health.BuiltIn(kind):
		f.take(health.Of(obj.Content, kind))
	default:
		f.assessAnyOperators()
	}
	return f
}

// take adopts a report.
func (f *Finding) take(r health.Report) {
	f.Reason, f.Since = Printable(r.Reason), r.Since
	switch f.say("%s", r.Message); {
	case r.Unseen():
		f.unobserved()
	case r.State == health.Ready:
		f.State = Ready
	case r.State == health.Failed:
		f.State = Stalled
	case r.State == health.Pending:
		f.State = NotReady
	default:
		f.unsure("%s", r.Message)
	}
}

// takeCondition adopts a condition, if there is one.
func (f *Finding) takeCondition(state State, c health.Content) {
	f.State, f.Reason, f.Since = state, Printable(c.Text("reason")), c.Time("lastTransitionTime")
	f.say("%s", c.Text("message"))
}

func firstOf(conditions ...health.Content) health.Content {
	return conditions[max(0, slices.IndexFunc(conditions, func(c health.Content) bool { return c != nil }))]
}

func (f *Finding) unobserved() {
	observed := f.obj.Number("status.observedGeneration", 0)
	for _, c := range f.obj.Items("status.conditions") {
		if c["type"] == status.Ready {
			observed = c.Number("observedGeneration", observed)
			if c["status"] == "False" {
				f.note("of the earlier spec it said: %s", c.Text("message"))
			}
		}
	}
	f.State, f.likeness = Unobserved, "unobserved"
	written := f.obj.Part("status")
	switch generation := f.obj.meta.GetGeneration(); {
	case observed > 0 && observed < generation:
		f.say("its controller has not seen generation %d; the status is of generation %d", generation, observed)
	case generation > 1 && (len(written) > 1 || len(written) == 1 && written["observedGeneration"] == nil):
		f.say("its controller has not seen generation %d", generation)
	default:
		f.Message, f.Since = "no controller has seen it", f.obj.created()
	}
}

// assessByBelay reads what Belay's engine and its in-use holds write, and reports whether that settles the state.
func (f *Finding) assessByBelay(now time.Time) bool {
	obj := f.obj
	if c := obj.Condition(status.Abandoned, "True"); c != nil {
		f.note("abandoned: %s", c.Text("message"))
	}
	if c := obj.Condition(status.Watching, "False"); c != nil {
		f.note("watching: %s", c.Text("message"))
	}
	var conditions []metav1.Condition
	if slices.ContainsFunc(obj.Items("status.conditions"), func(c health.Content) bool {
		return c["type"] == status.Progress || c["type"] == status.Paused || c["type"] == status.Stalled || c["type"] == inuse.ConditionReleased
	}) {
		for _, c := range obj.Items("status.conditions") {
			conditions = append(conditions, *as[metav1.Condition](c))
		}
	}
	// A deletion raises the generation, so these are read whatever theirs is.
	find := func(conditionType, is string) health.Content {
		for _, c := range obj.Items("status.conditions") {
			if c["type"] == conditionType && c["status"] == is {
				return c
			}
		}
		return nil
	}
	record, progress := state.Lead(state.ReadRecords(conditions)), meta.FindStatusCondition(conditions, status.Progress)
	f.byBelay = progress != nil && (record.Owner != "" || record.Step != "" || len(record.Finished) > 0 || progress.Reason == status.Reconciling || progress.Reason == status.Stalled)
	stands, stalled := State(status.StateOf(conditions)), find(status.Stalled, "True")
	switch paused, held := find(status.Paused, "True"), find(inuse.ConditionReleased, "False"); {
	case paused != nil:
		f.takeCondition(Paused, paused)
		f.idle = true
		return true
	case held != nil && f.terminating() && (held["reason"] == inuse.ReasonInUse || !f.byBelay):
		f.takeCondition(Terminating, held)
		return true
	case stands == "" || stands == Ready || !f.byBelay && stalled == nil:
		return false
	case !f.terminating() && cmp.Or(stalled.Number("observedGeneration", 0), obj.Number("status.observedGeneration", obj.meta.GetGeneration())) < obj.meta.GetGeneration():
		if !f.byBelay && obj.Condition(status.Ready, "False").Number("observedGeneration", 0) > 0 {
			return false
		}
		f.unobserved()
		return true
	}
	f.takeCondition(stands, firstOf(find(status.Ready, "False"), stalled, find(status.Reconciling, "True")))
	if f.byBelay && stands != Stalled {
		f.Since = progress.LastTransitionTime.Time
	} else if stalled != nil {
		f.Since = stalled.Time("lastTransitionTime")
	}
	f.Step, f.Deadline, f.GiveUpAt = Printable(record.Step), record.Deadline, record.GiveUpAt
	f.Message, f.NextAttempt = status.CutNextTry(f.Message)
	// A wait is in order until its deadline, and for ever if it has none.
	f.idle = stands == Waiting
	if stands != Overdue && stands != Stalled && !f.Deadline.IsZero() && now.Sub(f.Deadline) > time.Minute {
		f.State, f.idle = Overdue, false
		f.note("guess: its controller is not running, or it would have marked it Stalled at the deadline")
	}
	return true
}

// assessDeletion keeps what the status says only if that may be about the deletion.
func (f *Finding) assessDeletion() {
	f.State = Terminating
	if health.BuiltIn(f.obj.resource.groupKind()) {
		return
	}
	if c := f.obj.Condition("Deleting", "True"); c.Text("message") != "" {
		f.takeCondition(Terminating, c)
	} else if in := health.Infer(f.obj.Content); in.Explains && (in.State == health.Pending || in.State == health.Failed) {
		f.take(in.Report)
		f.State = Terminating
	}
}

func (f *Finding) assessAnyOperators() {
	obj, known := f.obj, operatorOf(f.obj.resource)
	in := health.Infer(obj.Content, known.phases...)
	f.take(in.Report)
	f.ended = in.Ended
	for _, doubt := range in.Doubts[:min(len(in.Doubts), maxDoubts)] {
		f.note("%s", doubt)
	}
	if known.refine != nil {
		known.refine(f)
	}
	observed := obj.Number("status.observedGeneration", 0)
	if f.State == NotReady && observed > 0 && observed < obj.meta.GetGeneration() &&
		!slices.ContainsFunc(obj.Items("status.conditions"), func(c health.Content) bool { return c.Number("observedGeneration", 0) > observed }) {
		f.note("this may be of an earlier spec: the status is of generation %d, and the spec of %d", observed, obj.meta.GetGeneration())
	}
	switch {
	case in.Paused && f.State == Ready:
		f.note("it is paused, so its status may be out of date")
	case in.Paused:
		if f.Message != "" && !f.Unsure && f.State != Unobserved && !strings.EqualFold(f.Message, f.Reason) {
			f.note("its status says: %s", f.Message)
		}
		f.State, f.Message, f.Unsure, f.idle, f.likeness = Paused, "it has been paused or suspended", false, true, ""
	case f.State == NotReady && in.Reason == "Running": // a run, such as a pipeline's
		f.State, f.idle = Waiting, true
	case f.State == NotReady && in.Reason != "" && obj.Condition(status.Reconciling, "True").Text("reason") == in.Reason && obj.Condition(status.Ready, "False") == nil:
		f.State = Waiting
	}
}
