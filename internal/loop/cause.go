package loop

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/belay-k8s/belay/internal/decide"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

const (
	causeStartup = track.FirstFreeCause << iota
	causeCreated
	causeDeletion
	causeAnnotation
	causeSpec
	causeChanged
	causeWatch
	causeRoom
	causeDeadline
	causeResync
	causeTimer
)

// causeNames labels a pass by the first of its causes.
var causeNames = []struct {
	cause track.Cause
	name  string
}{
	{causeStartup, "startup"},
	{causeCreated, "created"},
	{causeDeletion, "deletion"},
	{causeAnnotation, "annotation"},
	{causeSpec, "spec"},
	{causeDeadline, "deadline"},
	{causeRoom, "budget"},
	{track.Dependency, "dependency"},
	{causeWatch, "watch"},
	{causeTimer, "timer"},
	{causeChanged, "object"},
	{track.Echo, "echo"},
	{causeResync, "resync"},
}

func causeName(causes track.Cause) string {
	for _, c := range causeNames {
		if causes&c.cause != 0 {
			return c.name
		}
	}
	return "timer"
}

// priority lets a new or edited object pass ten thousand that are retrying or were just woken.
func priority(cause track.Cause) int {
	switch {
	case cause&^(causeStartup|causeResync|causeTimer) == 0:
		return handler.LowPriority
	case cause&(causeCreated|causeChanged|causeDeadline) == 0:
		return handler.LowPriority / 2
	}
	return 0
}

func trigger(causes track.Cause, seen fingerprint, coalesce time.Duration) decide.Trigger {
	has := func(some track.Cause) bool { return causes&some != 0 }
	return decide.Trigger{
		Override: has(causeCreated | causeDeletion | causeAnnotation),
		Spec:     has(causeSpec),
		Room:     has(causeRoom),
		// A kind without generations cannot tell a new spec from any other change.
		Dependency: has(track.Dependency|causeWatch) || has(causeChanged) && seen.generation == 0,
		Self:       has(causeChanged),
		Echo:       has(track.Echo),
		Resync:     has(causeResync),
		Coalesce:   coalesce,
	}
}

// fingerprint is what of an object restarts its backoff.
type fingerprint struct {
	generation       int64
	retry, abandon   string
	paused, deleting bool
}

func fingerprintOf(obj client.Object) fingerprint {
	annotations := obj.GetAnnotations()
	return fingerprint{
		generation: obj.GetGeneration(),
		retry:      annotations[status.AnnotationRetry],
		abandon:    annotations[status.AnnotationAbandon],
		paused:     annotations[status.AnnotationPaused] == "true",
		deleting:   obj.GetDeletionTimestamp() != nil,
	}
}

// causes says how now differs from f.
func (f fingerprint) causes(now fingerprint) (causes track.Cause) {
	if f.deleting != now.deleting {
		causes |= causeDeletion
	}
	if f.retry != now.retry || f.abandon != now.abandon || f.paused != now.paused {
		causes |= causeAnnotation
	}
	if f.generation != now.generation {
		causes |= causeSpec
	}
	return causes
}
