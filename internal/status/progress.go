package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Record is the content of the Progress condition. Its message is a list of
// fields joined by "; ", of which a reader skips those it does not know:
//
//	cleanup; finished Draining; step DeletingNode since T; waiting for KEY since T; deadline T; generation 3
type Record struct {
	// Cleanup says which sequence Finished and Step belong to.
	Cleanup  bool
	Finished string // the last step that ended
	Step     string // the step that has begun
	// StepSince is when Step began.
	StepSince time.Time

	// Waits are the clocks of what Reconcile has waited for under Generation.
	Waits      []Wait
	Generation int64
	// Deadline is when the object becomes overdue. It is for people; Belay computes its own.
	Deadline time.Time
}

// Wait is the clock of one key.
type Wait struct {
	Key   string
	Since time.Time
}

const maxKey = 320 // room for any reference

// Key returns key in a form that survives being stored.
func Key(key string) string {
	return Cut(strings.Join(strings.Fields(strings.ReplaceAll(strings.ToValidUTF8(key, "?"), ";", ",")), " "), maxKey)
}

// RoundUp rounds to the whole seconds that are stored, so that no deadline comes early.
func RoundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second).UTC() }

// Shift moves every clock later, to leave out a pause.
func (r *Record) Shift(d time.Duration) {
	if r.Step != "" {
		r.StepSince = RoundUp(r.StepSince.Add(d))
	}
	for i := range r.Waits {
		r.Waits[i].Since = RoundUp(r.Waits[i].Since.Add(d))
	}
}

// Condition returns the record as a condition: False since the given time if
// the object is blocked, or else True. It returns nil if there is nothing to store.
func (r Record) Condition(blockedSince time.Time) *metav1.Condition {
	var fields []string
	add := func(when bool, format string, args ...any) {
		if when {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	add(r.Cleanup, "cleanup")
	add(r.Finished != "", "finished %s", r.Finished)
	add(r.Step != "", "step %s since %s", r.Step, stamp(r.StepSince))
	for _, w := range r.Waits {
		add(true, "waiting for %s since %s", w.Key, stamp(w.Since))
	}
	add(!r.Deadline.IsZero(), "deadline %s", stamp(r.Deadline))
	// A condition type of the author's own may have no observedGeneration.
	add(len(r.Waits) > 0, "generation %d", r.Generation)

	c := &metav1.Condition{Type: Progress, Message: strings.Join(fields, "; ")}
	switch {
	case !blockedSince.IsZero():
		c.Status, c.Reason, c.LastTransitionTime = metav1.ConditionFalse, cmp.Or(r.Step, Reconciling), metav1.NewTime(blockedSince)
	case r.Step != "":
		c.Status, c.Reason, c.LastTransitionTime = metav1.ConditionFalse, r.Step, metav1.NewTime(r.StepSince)
	case r.Finished != "":
		c.Status, c.Reason = metav1.ConditionTrue, "Finished"
	default:
		return nil
	}
	return c
}

// ReadRecord parses the Progress condition. A field that is damaged counts as absent.
func ReadRecord(conditions []metav1.Condition) Record {
	var r Record
	c := meta.FindStatusCondition(conditions, Progress)
	if c == nil {
		return r
	}
	for field := range strings.SplitSeq(c.Message, "; ") {
		name, value, _ := strings.Cut(field, " ")
		switch name {
		case "cleanup":
			r.Cleanup = true
		case "finished":
			r.Finished = value
		case "step":
			if step, since, ok := cutSince(value); ok {
				r.Step, r.StepSince = step, since
			}
		case "waiting":
			if key, since, ok := cutSince(strings.TrimPrefix(value, "for ")); ok {
				r.Waits = append(r.Waits, Wait{key, since})
			}
		case "deadline":
			r.Deadline, _ = time.Parse(time.RFC3339, value)
		case "generation":
			r.Generation, _ = strconv.ParseInt(value, 10, 64)
		}
	}
	return r
}

func cutSince(text string) (what string, since time.Time, ok bool) {
	const word = " since "
	i := strings.LastIndex(text, word)
	if i < 0 {
		return "", time.Time{}, false
	}
	since, err := time.Parse(time.RFC3339, text[i+len(word):])
	return text[:i], since, err == nil
}
