// Package status is what Belay stores on an object: the names of its
// annotations and conditions, the formats inside them, and how a status is merged.
package status

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations, documented in package belay.
const (
	AnnotationPaused  = "belay.dev/paused"
	AnnotationRetry   = "belay.dev/retry"
	AnnotationAbandon = "belay.dev/abandon"
)

// Condition types, documented in package belay.
const (
	Ready       = "Ready"
	Reconciling = "Reconciling"
	Stalled     = "Stalled"
	Progress    = "Progress"
	Paused      = "Paused"
	Abandoned   = "Abandoned"
	Watching    = "Watching"
)

// Types lists every condition type that the loop writes.
var Types = []string{Ready, Reconciling, Stalled, Progress, Paused, Abandoned, Watching}

// ReasonReconciled is the reason of a condition that is True because its work is done.
const ReasonReconciled = "Reconciled"

// State sums up an object's conditions.
type State string

// The states. An object that Belay has not yet written has none.
const (
	StateReady    State = "Ready"
	StateWaiting  State = "Waiting"
	StateRetrying State = "Retrying"
	StateOverdue  State = "Overdue"
	StateStalled  State = "Stalled"
	StatePaused   State = "Paused"
)

// Troubled reports whether something has gone wrong. An ordinary wait is no trouble.
func (s State) Troubled() bool { return s == StateRetrying || s == StateOverdue || s == StateStalled }

// StateOf reads the outcome of the last pass back from conditions, for tools that show it. It ignores a pause.
func StateOf(conditions []metav1.Condition) State {
	if c := meta.FindStatusCondition(conditions, Stalled); c != nil && c.Status == metav1.ConditionTrue {
		if strings.HasPrefix(c.Message, overduePrefix) {
			return StateOverdue
		}
		return StateStalled
	}
	if c := meta.FindStatusCondition(conditions, Reconciling); c != nil && c.Status == metav1.ConditionTrue {
		if c.Reason == string(StateRetrying) {
			return StateRetrying
		}
		return StateWaiting
	}
	if meta.IsStatusConditionTrue(conditions, Ready) {
		return StateReady
	}
	return ""
}

// Stamp sets a condition's time: now if its status has flipped, or else the stored one.
func Stamp(c *metav1.Condition, stored []metav1.Condition, now time.Time) {
	if old := meta.FindStatusCondition(stored, c.Type); old != nil && old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	} else {
		c.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second))
	}
}

// RoundUp rounds to the whole seconds that are stored, so that no deadline comes early.
func RoundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second).UTC() }
