package loop

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/decide"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// objects is what a controller remembers of its objects.
type objects struct {
	queue   priorityqueue.PriorityQueue[reconcile.Request]
	clock   clock.Clock
	metrics *metrics
	// clusterScoped is set by the first object that is seen to have no namespace.
	clusterScoped atomic.Bool
	// standby holds while the watches run and no worker does. Nothing is queued, since a key cannot be taken back when its object goes.
	standby atomic.Bool
	own     *track.Subscription

	byKeyMu sync.Mutex
	byKey   map[client.ObjectKey]*object
}

// object is what is remembered of one object.
type object struct {
	all     *objects
	key     client.ObjectKey
	watcher *track.Watcher

	// These belong to the one worker that holds the key.
	memory          decide.Memory
	fingerprint     fingerprint
	known, released bool
	// stale says that the last pass ended because its copy was out of date.
	stale bool
	// unstored holds the conditions of Belay's that may not be written on the object.
	unstored []metav1.Condition
	trouble  *trouble

	mu        sync.Mutex
	uid       types.UID
	version   string // the last that a pass read
	causes    track.Cause
	closed    bool
	stopAlarm func()
	standing  standing
	// withdraw takes the object off the lists of the budgets that would wake it.
	withdraw []func()
}

// trouble is remembered only while an object is not done.
type trouble struct {
	// last is the last attempt's outcome, and step the step that gave it.
	last outcome.Outcome
	step string
	// tried says that the step has had an attempt that no budget refused.
	tried bool
	// cause is the last failure that was no mere timeout.
	cause string
	// unsaved is how far the steps have come, if that is not on the object yet. Without it a step would begin anew, with a new clock.
	unsaved *unsaved
}

type unsaved struct {
	record    status.Record
	abandoned []abandonment
}

func (all *objects) start(ctx context.Context) {
	all.clock = clock.From(ctx)
	context.AfterFunc(ctx, func() {
		for _, o := range all.list() {
			all.forget(o)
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
		if all.byKey == nil {
			all.byKey = map[client.ObjectKey]*object{}
		}
		o = &object{all: all, key: key}
		o.watcher = track.NewWatcher(o.wake)
		all.byKey[key] = o
	}
	return o
}

func (all *objects) list() []*object {
	all.byKeyMu.Lock()
	defer all.byKeyMu.Unlock()
	return slices.Collect(maps.Values(all.byKey))
}

// forget frees an object's memory. A pass that is running finishes, and leaves nothing behind.
func (all *objects) forget(o *object) {
	all.byKeyMu.Lock()
	if all.byKey[o.key] == o {
		delete(all.byKey, o.key)
	}
	all.byKeyMu.Unlock()
	o.close()
}

func (o *object) close() {
	o.watcher.Close()
	defer o.queueUp(outcome.Outcome{})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.setAlarm(time.Time{}, 0)
	o.all.metrics.move(&o.standing, "", "", false, o.all.clock.Now())
}

func (o *object) wake(cause track.Cause) { o.wakeWith(cause, priority(cause)) }

func (o *object) wakeWith(cause track.Cause, priority int) {
	o.mu.Lock()
	o.causes |= cause
	closed := o.closed
	o.mu.Unlock()
	// The key may be that of a new object, whose event came while the old one was being forgotten.
	if (!closed || cause&(causeCreated|causeStartup) != 0) && !o.all.standby.Load() {
		o.all.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: o.key})
	}
}

func (o *object) takeCauses() track.Cause {
	o.mu.Lock()
	defer o.mu.Unlock()
	causes := o.causes
	o.causes = 0
	return causes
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

// claim reports whether the memory is of this very object, not of an earlier one of its name.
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
func (o *object) stand(state status.State, reason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.all.metrics.move(&o.standing, state, reason, o.fingerprint.deleting, o.all.clock.Now())
	}
}

// remember keeps what later passes need of an outcome, and queues up at the budgets that refused it.
func (o *object) remember(result outcome.Outcome, step, cause string) {
	o.queueUp(result)
	tried := !result.Refused() || o.trouble != nil && o.trouble.tried && o.trouble.step == step
	if o.trouble = nil; result.Done() {
		return
	}
	o.trouble = &trouble{step: step, tried: tried, cause: cause}
	if !o.memory.Hold.IsZero() {
		o.trouble.last = result
	}
}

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
