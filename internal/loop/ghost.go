package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// The API server first checks that an object has no finalizer, and then deletes it without checking again. So a
// DELETE that races our patch removes the object with the finalizer on. We keep its last state in memory, as a
// "ghost", and clean that up by the usual rules.

// ghost is what is left of such an object.
type ghost struct {
	last client.Object
	// confirmed says that a live read has found the object gone. Until then it may only have left a filtered cache.
	confirmed bool
}

// ghostMark cannot occur in a name, so it keeps a ghost's key apart from that of a new object with the same name.
const ghostMark = "/"

// skippedCleanup reports whether an event shows an object that has gone while it still had our finalizer.
func (l *loop[T]) skippedCleanup(e *track.Event) bool {
	marks := state.MarksOf(e.After)
	return e.Gone && !e.StateUnknown && !marks.Deleting && !marks.Paused &&
		slices.Contains(e.After.GetFinalizers(), l.Finalizer) && !l.standby.Load() && l.shard.Holds(e.After)
}

// haunt turns an object that has gone into a ghost. The ghost takes over the object's memory. It therefore waits for
// any pass that is still running, and inherits the status that was not stored.
func (all *objects) haunt(last client.Object) {
	key := client.ObjectKeyFromObject(last)
	all.byKeyMu.Lock()
	o := all.byKey[key]
	if o != nil && o.claim(last.GetUID()) {
		delete(all.byKey, key)
	} else {
		o = all.newObject(key)
	}
	all.ghosts[key] = append(all.ghosts[key], o)
	key.Name += ghostMark + string(last.GetUID())
	all.byKey[key] = o
	o.mu.Lock()
	o.key, o.ghost = key, &ghost{last: last}
	o.mu.Unlock()
	all.byKeyMu.Unlock()
	o.wake(causeChanged)
}

func (all *objects) ghostsOf(key client.ObjectKey) []*object {
	all.byKeyMu.Lock()
	defer all.byKeyMu.Unlock()
	return slices.Clone(all.ghosts[key])
}

// wakeGhosts wakes the ghosts of a name, so that they see the annotations on the new object with that name.
func (all *objects) wakeGhosts(key client.ObjectKey) {
	for _, g := range all.ghostsOf(key) {
		g.wake(causeChanged)
	}
}

// lay takes a ghost off the list, and returns the new object that waited for it, if any. The caller holds byKeyMu.
func (all *objects) lay(o *object, key client.ObjectKey) (heir *object) {
	name, _, isGhost := strings.Cut(key.Name, ghostMark)
	if key.Name = name; !isGhost || !slices.Contains(all.ghosts[key], o) {
		return nil
	}
	if all.ghosts[key] = slices.DeleteFunc(all.ghosts[key], func(g *object) bool { return g == o }); len(all.ghosts[key]) == 0 {
		delete(all.ghosts, key)
	}
	return all.byKey[key]
}

// raise returns a ghost as an object that is being deleted, or errNotOurs if the server still has it.
func (l *loop[T]) raise(ctx context.Context, api *track.Client, g *ghost) (T, error) {
	obj := status.Clone(g.last).(T) //nolint:forcetypeassert // The loop gave it to haunt.
	if !g.confirmed {
		switch _, err := l.readLive(ctx, api, obj); {
		case err == nil:
			return obj, errNotOurs
		case !apierrors.IsNotFound(err):
			return obj, fmt.Errorf("confirming that it is gone: %w", err)
		}
		log.FromContext(ctx).Info("The object was deleted before its finalizer took effect; cleaning up from its last state")
		now := metav1.NewTime(l.clock.Now())
		obj.SetDeletionTimestamp(&now)
		obj.SetFinalizers([]string{l.Finalizer})
		g.last, g.confirmed = status.Clone(obj), true
	}
	// Nobody can annotate a ghost, so it obeys the annotations of the new object that waits for it.
	if heir := l.blank(); api.Load(ctx, l.own, client.ObjectKeyFromObject(obj), heir) == nil {
		for _, name := range []string{status.AnnotationAbandon, status.AnnotationRetry} {
			obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{name: heir.GetAnnotations()[name]}))
		}
	}
	return obj, nil
}
