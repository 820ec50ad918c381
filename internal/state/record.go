package state

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/status"
)

// Record is what one controller stores in an object's Progress condition, to carry on after a restart.
type Record struct {
	// Owner is empty in a record of format 1.
	Owner string
	// State and Reason are those of the last pass. They are empty if it succeeded.
	State  status.State
	Reason string

	// Cleanup says which sequence Finished and Step belong to.
	Cleanup bool
	// Key is what the forward sequence runs for, such as a version.
	Key string
	// Finished are the steps that succeeded, were given up, or did not apply when their turn came.
	Finished []string
	// Step is the one that has begun, at StepSince.
	Step      string
	StepSince time.Time

	// Waits are the clocks of what Reconcile has waited for under Generation.
	Waits      []Wait
	Generation int64
	// Deadline is when the object becomes overdue, and GiveUpAt when Step may be given up. Both are for people;
	// Belay computes its own.
	Deadline, GiveUpAt time.Time
	PausedSince        time.Time

	// Sets names the conditions that this controller wants to set. See conditions.go.
	Sets []string
	// Cause is the last real failure, while attempts time out.
	Cause    string
	Children Children

	// text is the record as it was read. Another controller's is written back as that, with any fields that we do not know.
	text string
}

// Wait is the clock of one key.
type Wait struct {
	Key   string
	Since time.Time
}

// Lead returns the record that an object's Progress is named after: the first that is blocked, or else the first.
func Lead(records []Record) Record {
	if i := slices.IndexFunc(records, func(r Record) bool { return r.Owner != "" && r.blocked() }); i >= 0 {
		return records[i]
	} else if len(records) == 0 {
		return Record{}
	}
	return records[0]
}

func (r Record) blocked() bool { return r.State != "" || r.Step != "" || !r.PausedSince.IsZero() }

func (r Record) empty() bool {
	return !r.blocked() && len(r.Finished)+len(r.Sets)+len(r.Children.Places)+len(r.Children.Jobs) == 0
}

// heading returns the status and the reason of Progress.
func (r Record) heading() (metav1.ConditionStatus, string) {
	switch {
	case r.Owner == "" || !r.blocked():
		return metav1.ConditionTrue, "Finished"
	case r.Step != "":
		return metav1.ConditionFalse, r.Step
	case r.State == "":
		return metav1.ConditionFalse, status.Paused
	case r.State == status.StateStalled && len(r.Waits) == 0:
		return metav1.ConditionFalse, status.Stalled
	}
	return metav1.ConditionFalse, status.Reconciling
}

func (r Record) sameSequence(other Record) bool {
	return r.Cleanup == other.Cleanup && r.Key == other.Key
}

// finishedBeyond returns the steps that have finished in r, but not in other.
func (r Record) finishedBeyond(other Record) []string {
	return slices.DeleteFunc(slices.Clone(r.Finished), func(name string) bool {
		return r.sameSequence(other) && slices.Contains(other.Finished, name)
	})
}

func (r *Record) finish(steps []Step) {
	for _, step := range steps {
		if !slices.Contains(r.Finished, step.Name) {
			r.Finished = append(slices.Clip(r.Finished), step.Name)
		}
	}
}

func (r *Record) claim(conditionType string, sets bool) {
	switch i := slices.Index(r.Sets, conditionType); {
	case sets && i < 0:
		r.Sets = append(slices.Clip(r.Sets), conditionType)
		slices.Sort(r.Sets)
	case !sets && i >= 0:
		r.Sets = slices.Delete(slices.Clone(r.Sets), i, i+1)
	}
}

func (r *Record) pause(now time.Time) {
	r.PausedSince = cmp.Or(r.PausedSince, now.Truncate(time.Second).UTC())
}

// resume ends a pause, and moves the clocks on so that its length does not count.
func (r *Record) resume(now time.Time) {
	if !r.PausedSince.IsZero() {
		r.shift(max(now.Sub(r.PausedSince), 0), now)
		r.PausedSince = time.Time{}
	}
}

// shift moves every clock later by d, but none past now: a start in the future was stored by a clock that was wrong.
func (r *Record) shift(d time.Duration, now time.Time) {
	later := func(t time.Time) time.Time { return status.RoundUp(clock.Earliest(t.Add(d), now)) }
	if r.Step != "" {
		r.StepSince = later(r.StepSince)
	}
	r.Waits = slices.Clone(r.Waits)
	for i := range r.Waits {
		r.Waits[i].Since = later(r.Waits[i].Since)
	}
}

// placeIn returns the index of our record, or -1. A record of format 1 names no owner, and counts as ours unless it
// names steps that we do not have.
func (p *Plan) placeIn(records []Record) int {
	if i := slices.IndexFunc(records, func(r Record) bool { return p.Owns(r.Owner) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(records, func(r Record) bool {
		names := slices.DeleteFunc(append(slices.Clone(r.Finished), r.Step), func(name string) bool { return name == "" })
		return r.Owner == "" && (len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return indexOf(p.sequence(r.Cleanup), name) >= 0 }))
	})
}

// replace puts our record among an object's, unless it has nothing to say.
func (p *Plan) replace(records []Record, ours Record) []Record {
	i := p.placeIn(records)
	if ours.text = ""; i < 0 {
		i, records = len(records), append(records, ours)
	}
	if records[i] = ours; ours.empty() {
		return slices.Delete(records, i, i+1)
	}
	return records
}

// recordIn returns our record among an object's conditions.
func (p *Plan) recordIn(conditions []metav1.Condition, now time.Time) Record {
	records := ReadRecords(conditions)
	var r Record
	if i := p.placeIn(records); i >= 0 && p.writes(status.Progress) {
		r = records[i]
	}
	if r.Owner == "" && !slices.ContainsFunc(records, func(r Record) bool { return r.Owner != "" && len(r.Sets) > 0 }) {
		p.inferState(&r, conditions)
	}
	if steps := p.sequence(r.Cleanup); r.Owner == "" && len(r.Finished) == 1 {
		// Format 1 names only the last step that ended.
		last := indexOf(steps, r.Finished[0])
		r.Finished = nil
		r.finish(steps[:last+1])
	}
	r.shift(0, now)
	return r
}

// inferState fills in what only the other conditions tell: in format 1, and where Progress is not stored.
func (p *Plan) inferState(r *Record, conditions []metav1.Condition) {
	find := func(conditionType string, s metav1.ConditionStatus) *metav1.Condition {
		if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status == s && p.writes(conditionType) {
			return c
		}
		return nil
	}
	if paused := find(status.Paused, metav1.ConditionTrue); paused != nil && paused.Reason == status.Paused {
		r.PausedSince = paused.LastTransitionTime.UTC()
	}
	ready, stalled, reconciling := find(status.Ready, metav1.ConditionFalse), find(status.Stalled, metav1.ConditionTrue), find(status.Reconciling, metav1.ConditionTrue)
	switch {
	case stalled != nil && !r.Deadline.IsZero() && !stalled.LastTransitionTime.Time.Before(r.Deadline):
		r.State, r.Reason = status.StateOverdue, stalled.Reason
	case stalled != nil:
		r.State, r.Reason = status.StateStalled, stalled.Reason
	case ready != nil && reconciling != nil && reconciling.Reason == string(status.StateRetrying):
		r.State, r.Reason = status.StateRetrying, ready.Reason
	case ready != nil:
		r.State, r.Reason = status.StateWaiting, ready.Reason
	}
}
