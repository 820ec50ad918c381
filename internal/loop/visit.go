package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/shard"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

var errNotOurs = errors.New("there is nothing for this controller to do")

// Reconcile implements reconcile.Reconciler. The error that it returns is only
// logged and counted: the object's own alarm brings it back.
func (l *loop[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	result := reconcile.Result{Priority: ptr.To(ownRetry)}
	o := l.obtain(req.NamespacedName)
	causes, g, ok := o.enter(req.NamespacedName)
	if !ok {
		return result, nil
	}
	// The visit has its own goroutine, so that code which never returns cannot keep the worker.
	answer := make(chan error, 1)
	var once sync.Once
	reply := func(err error) { once.Do(func() { answer <- err }) }
	go func() {
		err := l.visit(ctx, o, req.NamespacedName, g, causes, func() { reply(nil) })
		o.leave()
		reply(err)
	}()
	return result, <-answer
}

// visit gives an object a turn, if it is there and ours.
func (l *loop[T]) visit(ctx context.Context, o *object, key client.ObjectKey, g *ghost, causes track.Cause, detach func()) (err error) {
	defer l.countVisit(key)()
	api := l.cluster.Client(o.watcher, false)
	// A panic here is in one of the author's small functions, such as Only.
	failure := Recovering(ctx, func() error {
		obj, failure := l.load(ctx, api, o, key, g)
		if failure == nil {
			failure = l.takeHold(ctx, api, obj)
		}
		if failure != nil {
			return failure
		}
		t := &turn[T]{
			draft: &draft[T]{loop: l, api: api, obj: obj, base: status.Clone(obj), ghost: g != nil},
			o:     o, key: key, state: state.New(&l.plan, o.memory), causes: o.explain(causes, obj), detach: detach,
		}
		if o.unsaved != nil {
			if failure := t.reset(o.unsaved); failure != nil {
				return failure
			}
		}
		if err = t.take(ctx); g != nil {
			g.last = t.base
		}
		return nil
	})
	switch {
	case failure == nil, errors.Is(failure, errNotOurs):
		return err
	case errors.Is(failure, shard.ErrHeld):
		o.rest(causes, l.clock.Now().Add(shard.LookEvery))
		return nil
	}
	s, e, _ := state.Next(state.New(&l.plan, o.memory), state.Moment{Now: l.clock.Now(), Jitter: clock.Jitter()}, state.Unread{})
	rest, _ := e.(state.Rest)
	o.memory = s.Memory
	o.rest(causes, rest.Until)
	return failure
}

// load reads the object, or returns errNotOurs if there is nothing to do for it.
func (l *loop[T]) load(ctx context.Context, api *track.Client, o *object, key client.ObjectKey, g *ghost) (T, error) {
	if g != nil {
		obj, err := l.raise(ctx, api, g)
		if errors.Is(err, errNotOurs) {
			l.forget(o, key)
		}
		return obj, err
	}

	obj := l.blank()
	err := api.Load(ctx, l.own, key, obj)
	if client.IgnoreNotFound(err) != nil {
		return obj, fmt.Errorf("reading the object: %w", err)
	}
	there := err == nil && o.claim(obj.GetUID())
	switch {
	case !there && o.unsaved != nil && len(l.Cleanup) > 0:
		return obj, errNotOurs // the event of its deletion is still to come, and may bring a ghost that needs this
	case !there || !l.ours(obj):
		// An event since the read may have gone to the memory that we now forget, so look at the object again.
		l.forget(o, key)
		if now := l.blank(); err == nil && (!there || api.Load(ctx, l.own, key, now) == nil && now.GetResourceVersion() != obj.GetResourceVersion()) {
			l.obtain(key).wake(causeCreated)
		}
		return obj, errNotOurs
	case o.released: // the cache lags, unless a restore has brought our finalizer back
		if obj, err = l.readLive(ctx, api, obj); apierrors.IsNotFound(err) || err == nil && !l.ours(obj) {
			return obj, errNotOurs
		}
	}
	return obj, err
}

// take drives a turn, and does what its end asks. It returns the error for controller-runtime to log, if any.
func (t *turn[T]) take(ctx context.Context) error {
	o := t.o
	rest := t.drive(ctx, woken(t.causes))
	o.memory, o.unsaved, o.released = t.state.Memory, t.unsaved(), rest.Released
	if rest.Released {
		o.unsaved = nil
	}
	if rest.State != "" || rest.Released {
		t.stand(rest, o.memory.Seen.Deleting)
	}
	if t.began.IsZero() {
		o.rest(t.causes, rest.Until)
		return nil
	}

	t.endSpan(rest)
	o.queueUp(rest.Outcome)
	o.rest(0, rest.Until)
	if !t.ghost {
		t.wakeGhosts(t.key)
	}
	complete := rest.Released || rest.State == status.StateReady
	o.hold(t.holds, complete)
	again := o.watcher.End(complete)
	// If the author has edited the spec, the event of that write wakes nothing, so ask for the pass here.
	if state.MarksOf(t.base) != o.memory.Seen && !rest.Released {
		again |= causeChanged
	}
	if rest.Released && t.ghost {
		t.forget(o, t.key)
	} else if again != 0 {
		o.wake(again)
	}
	if rest.Failed {
		return errors.New(rest.Outcome.Err.Error()) // as text, or a TerminalError inside would be counted as one
	} else if !rest.Outcome.Done() {
		log.FromContext(ctx).V(1).Info("Not done yet", "state", rest.State, "cause", rest.Outcome.Err)
	}
	return nil
}

// stand counts the object under the state in which its turn has ended.
func (t *turn[T]) stand(rest state.Rest, deleting bool) {
	var unreadySince time.Time
	if rest.State != status.StateReady {
		unreadySince = t.storedUnreadySince(t.base)
	}
	t.o.stand(rest.State, rest.Reason, deleting && !rest.Released, unreadySince)
}

// ours reports whether there is anything for the controller to do to obj.
func (l *loop[T]) ours(obj T) bool {
	mine := func() bool { return l.Only == nil || l.Only(obj) }
	if assigned := l.shard.Assigned(obj); !assigned || obj.GetDeletionTimestamp() == nil {
		return assigned && mine()
	}
	// A former name may be one that someone else still uses.
	return !l.SharedFinalizer && controllerutil.ContainsFinalizer(obj, l.Finalizer) || slices.ContainsFunc(obj.GetFinalizers(), l.plan.Owns) && mine()
}
