package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/track"
)

// watch is a standing watch: the first on the controller's own kind, the rest from Owns and Watches.
type watch struct {
	*track.Subscription
	handle func(context.Context, *track.Event)
}

func (l *loop[T]) subscribe() error {
	own, err := l.cluster.Subscribe(l.blank(), l.OnlyMetadata, l.Namespaces...)
	if err != nil {
		return err
	}
	l.own, l.watches = own, []watch{{own, l.onOwnKind}}
	for _, w := range l.Watches {
		subscription, err := l.cluster.Subscribe(w.Object, w.Handler == nil && len(w.Predicates) == 0)
		if err != nil {
			return err
		}
		l.watches = append(l.watches, watch{subscription, func(ctx context.Context, e *track.Event) {
			switch {
			case !allowed(w.Predicates, e):
			case w.Handler == nil:
				l.onOwned(e)
			default:
				l.onWatched(ctx, w, e)
			}
		}})
	}
	l.blocked = make([]error, len(l.watches))
	return nil
}

// eventSource starts the watches. Unlike controller-runtime's sources it never
// fails: a kind that cannot be watched, now or later, is reported, and tried again.
type eventSource[T client.Object] struct {
	loop  *loop[T]
	tried chan struct{}
}

func (s *eventSource[T]) String() string { return "belay: " + s.loop.gvk.GroupKind().String() }

func (s *eventSource[T]) Start(ctx context.Context, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	l := s.loop
	ctx = logr.NewContext(ctx, l.log)
	l.start(ctx)
	l.cluster.Start(ctx)
	l.joinShard(ctx)
	s.tried = make(chan struct{})
	go func() {
		defer close(s.tried)
		var wg sync.WaitGroup
		for i, w := range l.watches {
			wg.Go(func() {
				w.Start(ctx, func(e *track.Event) { w.handle(ctx, e) }, func(err error) { l.watchChanged(i, err) })
			})
		}
		wg.Wait()
	}()
	return nil
}

func (s *eventSource[T]) WaitForSync(ctx context.Context) error {
	select {
	case <-s.tried:
	case <-ctx.Done():
	}
	return nil
}

func (l *loop[T]) watchChanged(i int, err error) {
	kind := l.watches[i].Kind().String()
	l.metrics.watchBlocked(kind, err != nil)
	if err != nil && !track.Blocked(err) {
		l.log.Error(err, "Could not start a watch; will try again", "kind", kind)
		return
	}
	l.mu.Lock()
	changed := fmt.Sprint(err) != fmt.Sprint(l.blocked[i])
	l.blocked[i] = err
	l.mu.Unlock()
	if !changed {
		return
	}
	if err != nil {
		l.log.Error(err, "Cannot watch a kind; will start once that is fixed", "kind", kind)
	} else {
		l.log.Info("Now watching", "kind", kind)
	}
	// Without its own kind no pass could read its object.
	if i > 0 || !meta.IsNoMatchError(err) {
		for _, o := range l.list() {
			o.wake(causeWatch)
		}
	}
}

// blockedWatches returns why some standing watches deliver nothing.
func (l *loop[T]) blockedWatches() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.blocked), func(err error) bool { return err == nil })
}

func (l *loop[T]) onOwnKind(ctx context.Context, e *track.Event) {
	key := client.ObjectKeyFromObject(e.After)
	l.clusterScoped.Store(key.Namespace == "")
	o := l.find(key)
	obj, whole := e.After.(T)
	if !whole {
		obj = l.blank()
		track.CopyInto(obj, e.After)
	}
	if o != nil && e.Before != nil && e.Before.GetUID() != obj.GetUID() && o.is(e.Before.GetUID()) { // after a broken watch
		l.forget(o, key)
		o = nil
	}
	switch {
	case l.skippedCleanup(e) && (!l.SharedFinalizer || l.mayBeOurs(ctx, obj)):
		l.haunt(obj)
	case e.Gone && o != nil && o.claim(obj.GetUID()):
		l.forget(o, key)
	case e.Gone, !l.matters(e):
	case o != nil && e.Resync():
		o.wake(causeResync)
	case o != nil && o.is(obj.GetUID()):
		if !o.hasRead(obj.GetResourceVersion()) {
			o.read("") // if a restore brings that version back, it is news
			e.Wake(o.watcher, causeChanged)
		}
	case !l.mayBeOurs(ctx, obj):
	case e.Initial:
		l.obtain(key).wake(causeStartup)
	default:
		o = l.obtain(key)
		o.watcher.WokenBy(e)
		o.wake(causeCreated)
	}
}

// mayBeOurs keeps a panic in the author's filter out of the informer.
func (l *loop[T]) mayBeOurs(ctx context.Context, obj T) bool {
	ours := true
	_ = Recovering(ctx, func() error { ours = l.ours(obj); return nil }) // it is logged, and a worker will meet it too
	return ours
}

// matters applies the author's predicates. They cannot hide a deletion, a change to Belay's annotations or a move
// between shards.
func (l *loop[T]) matters(e *track.Event) bool {
	if allowed(l.Predicates, e) {
		return true
	}
	if e.Before == nil {
		return e.After.GetDeletionTimestamp() != nil
	}
	return between(state.MarksOf(e.Before), state.MarksOf(e.After))&(causeDeletion|causeAnnotation) != 0 ||
		l.shard.Assigned(e.Before) != l.shard.Assigned(e.After)
}

func (l *loop[T]) onOwned(e *track.Event) {
	for _, child := range []client.Object{e.Before, e.After} {
		if child == nil || e.Resync() {
			continue
		}
		owner := metav1.GetControllerOfNoCopy(child)
		if owner == nil || schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() != l.gvk.GroupKind() {
			continue
		}
		// If we do not remember the owner, either it is not ours or its own event is still to come.
		if o := cmp.Or(l.find(client.ObjectKey{Namespace: child.GetNamespace(), Name: owner.Name}), l.find(client.ObjectKey{Name: owner.Name})); o != nil {
			e.Wake(o.watcher, causeWatch)
		}
	}
}

func (l *loop[T]) onWatched(ctx context.Context, w Watch, e *track.Event) {
	queue := outerQueue{l.queue, &l.objects, e}
	switch {
	case e.Gone:
		w.Handler.Delete(ctx, deleteEvent(e), queue)
	case e.Before == nil:
		w.Handler.Create(ctx, createEvent(e), queue)
	default:
		w.Handler.Update(ctx, updateEvent(e), queue)
	}
}

func allowed(predicates []predicate.Predicate, e *track.Event) bool {
	all := predicate.And(predicates...)
	switch {
	case e.Gone:
		return all.Delete(deleteEvent(e))
	case e.Before == nil:
		return all.Create(createEvent(e))
	}
	return all.Update(updateEvent(e))
}

func createEvent(e *track.Event) event.CreateEvent {
	return event.CreateEvent{Object: e.After, IsInInitialList: e.Initial}
}

func updateEvent(e *track.Event) event.UpdateEvent {
	return event.UpdateEvent{ObjectOld: e.Before, ObjectNew: e.After}
}

func deleteEvent(e *track.Event) event.DeleteEvent {
	return event.DeleteEvent{Object: e.After, DeleteStateUnknown: e.StateUnknown}
}
