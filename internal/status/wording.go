package status

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// This file is what Belay itself says on an object. No rule depends on it.

// Messages with nothing to fill in.
const (
	PausedByAnnotation = "paused by the annotation " + AnnotationPaused + ": remove it to resume"
	NotChecked         = "the last pass ended before it checked this"
	EarlierCleanup     = "waiting for the cleanup of an earlier object of this name, whose events say what holds it"
)

const overduePrefix = "overdue after "

// OverdueMessage is the message of an object that has been blocked past its deadline.
func OverdueMessage(deadline time.Duration, cause string) string {
	return overduePrefix + duration.HumanDuration(deadline) + ": " + cause
}

// Polling marks a wait that no event will end.
func Polling(cause string) string { return cause + " (polling)" }

// RunningStep is the message between two steps.
func RunningStep(step string) string { return "running step " + step }

// CleanedUp is the message of an object that only others' finalizers hold.
func CleanedUp(others []string) string {
	return "cleanup has ended; other finalizers were " + strings.Join(others, ", ")
}

// NoAnswer is the error of an attempt that timed out, with the last real failure if there was one.
func NoAnswer(limit time.Duration, err error, cause string) error {
	if cause != "" {
		cause = "; before that: " + cause
	}
	return fmt.Errorf("no answer within %s: %w%s", duration.HumanDuration(limit), err, cause)
}

// Hung is the message of an object whose function has not returned.
func Hung(limit time.Duration) string {
	return fmt.Sprintf("the controller's code has not returned within its limit of %s: it ignores its context; restart the operator if this lasts", duration.HumanDuration(limit))
}

// GaveUp is the message of a step that was given up, on time or because a person asked.
func GaveUp(step string, after time.Duration, asked bool, err error) string {
	var why string
	if asked {
		why = ", as the annotation " + AnnotationAbandon + " asks"
	}
	return fmt.Sprintf("gave up %s after %s%s: %v", step, duration.HumanDuration(after), why, err)
}

// Contested is the message of an object that keeps having to write others again.
func Contested(refs []string) string {
	return "another writer keeps undoing our changes to " + Few(refs, 3, ", ") + ": find it with kubectl get --show-managed-fields, and give each object one owner"
}

// OtherController is the message that one controller leaves when it is done and another is not.
func OtherController(name string) string { return "waiting for the controller " + name }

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
