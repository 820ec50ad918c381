package loop

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/child"
	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/stoppable"
	"github.com/belay-k8s/belay/internal/track"
)

// objects is what a controller remembers of its objects.
type objects struct {
	queue *stoppable.Queue
	clock clock.Clock
	// life ends when the controller stops.
	life    context.Context
	metrics *metrics
	// clusterScoped is set by the first object that is seen to have no namespace.
	clusterScoped atomic.Bool
	// standby is true while the watches run but no worker does, as in a replica that is not the leader. Nothing is
	// queued meanwhile, since a key cannot be taken out of the queue when its object goes.
	standby atomic.Bool
	own     *track.Subscription

	byKeyMu sync.Mutex
	byKey   map[client.ObjectKey]*object
	// ghosts are listed here by the key that they had.
	ghosts map[client.ObjectKey][]*object
}

// object is what is remembered of one object.
type object struct {
	all     *objects
	watcher *track.Watcher

	// Only the turn that is under way may use these.
	memory state.Memory
	// unsaved is the author's status from a write that failed.
	unsaved  *changes
	children child.Known
	// released says that our finalizer is off, though the cache may still show it.
	released bool

	mu sync.Mutex
	// busy says that a turn is under way. knocked says that the object left the queue meanwhile, and must be queued
	// again.
	busy, knocked, closed bool
	causes                track.Cause
	key                   client.ObjectKey
	uid                   types.UID
	version               string // the last that a pass read
	ghost                 *ghost
	stopAlarm             func()
	standing              standing
	// withdraw takes the object off the lists of the budgets that would wake it.
	withdraw []func()
	holds    []hold
}

func (all *objects) start(ctx context.Context) {
	all.life, all.clock = ctx, clock.From(ctx)
	unready.follow(ctx, all)
	context.AfterFunc(ctx, func() {
		for _, o := range all.list() {
			o.close()
		}
	})
}

func (all *objects) find(key client.ObjectKey) *object {
	all.byKeyMu.Lock()
	defer all.byKeyMu.Unlock()
	return all.byKey[key]
}

func (all *objects) obtain(key client.ObjectKey) *object {
	all.byKeyMu.Lock()
	defer all.byKeyMu.Unlock()
	o := all.byKey[key]
	if o == nil {
		o = all.newObject(key)
		all.byKey[key] = o
	}
	return o
}

func (all *objects) newObject(key client.ObjectKey) *object {
	o := &object{all: all, key: key}
	o.watcher = track.NewWatcher(o.wake)
	return o
}

func (all *objects) list() []*object {
	all.byKeyMu.Lock()
	defer all.byKeyMu.Unlock()
	return slices.Collect(maps.Values(all.byKey))
}

// forget frees an object's memory, unless that has moved to another key. A pass that is running finishes, and leaves nothing behind.
func (all *objects) forget(o *object, key client.ObjectKey) {
	all.byKeyMu.Lock()
	if all.byKey[key] != o {
		all.byKeyMu.Unlock()
		return
	}
	delete(all.byKey, key)
	heir := all.lay(o, key)
	all.byKeyMu.Unlock()
	if o.close(); heir != nil {
		heir.wake(track.Dependency)
	}
}

func (o *object) close() {
	o.watcher.Close()
	defer o.queueUp(outcome.Outcome{})
	defer o.hold(holds{}, true)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.setAlarm(time.Time{}, 0)
	o.all.metrics.move(&o.standing, "", "", false, time.Time{}, o.all.clock.Now())
}

func (o *object) wake(cause track.Cause) { o.wakeWith(cause, priority(cause)) }

// wakeWith queues the key even if this memory is closed, since the caller may have news of a new object with the
// same name.
func (o *object) wakeWith(cause track.Cause, priority int) {
	o.mu.Lock()
	o.causes |= cause
	key := o.key
	o.mu.Unlock()
	if !o.all.standby.Load() {
		o.all.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
	}
}

func (o *object) takeCauses() track.Cause {
	o.mu.Lock()
	defer o.mu.Unlock()
	causes := o.causes
	o.causes = 0
	return causes
}

// enter starts a turn, unless one is still under way or the object has moved to another key.
func (o *object) enter(key client.ObjectKey) (causes track.Cause, g *ghost, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.busy || o.key != key {
		o.knocked = o.busy
		return 0, nil, false
	}
	causes, o.causes, o.busy = o.causes, 0, true
	return causes, o.ghost, true
}

func (o *object) leave() {
	o.mu.Lock()
	knocked := o.knocked
	o.busy, o.knocked = false, false
	o.mu.Unlock()
	if knocked {
		o.wakeWith(0, 0)
	}
}

// rest keeps the causes that were not acted on, and sets the alarm.
func (o *object) rest(causes track.Cause, until time.Time) {
	cause := causeTimer
	if until.Equal(o.memory.Deadline) {
		cause = causeDeadline
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.causes |= causes &^ (causeTimer | causeDeadline)
	o.setAlarm(until, cause)
}

func (o *object) setAlarm(at time.Time, cause track.Cause) {
	if o.stopAlarm != nil {
		o.stopAlarm()
		o.stopAlarm = nil
	}
	if !at.IsZero() && !o.closed {
		o.stopAlarm = o.all.clock.At(at, func() { o.wake(cause) })
	}
}

// claim reports whether the memory belongs to the object with this UID, and not to an earlier one with the same
// name. A memory that has no UID yet takes this one.
func (o *object) claim(uid types.UID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.uid == "" {
		o.uid = uid
	}
	return o.uid == uid
}

// is reports whether the memory is known to be of this very object.
func (o *object) is(uid types.UID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.uid == uid
}

func (o *object) read(version string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.version = version
}

func (o *object) hasRead(version string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return version == o.version
}

// stand counts the object under a state and a reason.
func (o *object) stand(state status.State, reason string, held bool, unreadySince time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.all.metrics.move(&o.standing, state, reason, held, unreadySince, o.all.clock.Now())
	}
}

// queueUp joins the queues of the budgets that refused the pass, and leaves those of the pass before.
func (o *object) queueUp(result outcome.Outcome) {
	var withdraw []func()
	for _, part := range result.Parts {
		if part.Notify != nil {
			withdraw = append(withdraw, part.Notify(func() { o.wake(causeRoom) }))
		}
	}
	o.mu.Lock()
	if withdraw, o.withdraw = o.withdraw, withdraw; o.closed {
		withdraw, o.withdraw = append(withdraw, o.withdraw...), nil
	}
	o.mu.Unlock()
	for _, leave := range withdraw {
		leave()
	}
}
