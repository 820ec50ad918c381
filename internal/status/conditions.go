// Package status is what Belay stores on an object: the names of its
// annotations and conditions, the formats inside them, and how a status is merged.
package status

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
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

const overduePrefix = "overdue after "

// OverdueMessage is the message of an object that has been blocked past its deadline.
func OverdueMessage(deadline time.Duration, cause string) string {
	return overduePrefix + duration.HumanDuration(deadline) + ": " + cause
}

// StateOf reads the outcome of the last pass back from conditions. It ignores a pause.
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

// Limits of the API, in bytes.
const (
	MaxMessage   = 32 * 1024
	MaxEventNote = 1024
)

const (
	ellipsis = "..."
	minShare = 200
)

// Message makes one line of at most limit bytes from an error's text. The lines
// of a join share the room, so that one long part does not push out the others.
func Message(text string, limit int) string {
	lines := strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return r == '\n' || r == '\r' })
	const separator = "; "
	if joined := strings.Join(lines, separator); len(joined) <= limit {
		return joined
	}
	share := max(limit/len(lines)-len(separator), minShare)
	for i := range lines {
		lines[i] = Cut(lines[i], share)
	}
	return Cut(strings.Join(lines, separator), limit)
}

// Few joins the first n texts, and counts the rest, as in "a, b and 3 more".
func Few(texts []string, n int, separator string) string {
	if len(texts) <= n {
		return strings.Join(texts, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(texts[:n], separator), len(texts)-n)
}

// Cut shortens text to at most limit bytes, between runes.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Stamp sets a condition's time: now if its status has flipped, or else the stored one.
func Stamp(c *metav1.Condition, stored []metav1.Condition, now time.Time) {
	if old := meta.FindStatusCondition(stored, c.Type); old != nil && old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	} else {
		c.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second))
	}
}

// WithNextTry adds to a message when the next attempt is.
func WithNextTry(message string, at time.Time) string {
	return message + " (next try at " + at.UTC().Format(time.RFC3339) + ")"
}

var nextTry = regexp.MustCompile(` \(next try at (\S+)\)`)

// CutNextTry undoes WithNextTry, wherever in a longer message that is.
func CutNextTry(message string) (rest string, at time.Time) {
	m := nextTry.FindStringSubmatch(message)
	if m == nil {
		return message, at
	}
	at, _ = time.Parse(time.RFC3339, m[1])
	return strings.Replace(message, m[0], "", 1), at
}
