package loop

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/state"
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

// priority puts a new or edited object ahead of those that are retrying, or that a dependency has woken.
func priority(cause track.Cause) int {
	switch {
	case cause&^(causeStartup|causeResync|causeTimer) == 0:
		return handler.LowPriority
	case cause&(causeCreated|causeChanged|causeDeadline) == 0:
		return handler.LowPriority / 2
	}
	return 0
}

// explain adds the causes that the object itself shows.
func (o *object) explain(causes track.Cause, obj client.Object) track.Cause {
	if !o.memory.Known {
		return causes | causeCreated
	}
	if late := causes & (causeCreated | causeStartup); late != 0 {
		causes ^= late // the first pass had begun when the event came
		if !o.hasRead(obj.GetResourceVersion()) {
			causes |= causeChanged
		}
	}
	if clock.Due(o.memory.Deadline, o.all.clock.Now()) {
		causes |= causeDeadline
	}
	return causes | between(o.memory.Seen, state.MarksOf(obj))
}

// between says how an object's marks have changed.
func between(before, now state.Marks) (causes track.Cause) {
	if before.Deleting != now.Deleting {
		causes |= causeDeletion
	}
	if before.Retry != now.Retry || before.Abandon != now.Abandon || before.Paused != now.Paused {
		causes |= causeAnnotation
	}
	if before.Generation != now.Generation {
		causes |= causeSpec
	}
	return causes
}

func woken(causes track.Cause) state.Woken {
	has := func(some track.Cause) bool { return causes&some != 0 }
	return state.Woken{
		Room: has(causeRoom), Dependency: has(track.Dependency | causeWatch),
		Self: has(causeChanged), Echo: has(track.Echo), Resync: has(causeResync),
	}
}
