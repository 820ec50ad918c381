package inuse

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// recountDelay gathers the changes to a terminating target's users into one status write.
const recountDelay = time.Second

// index knows the users of each target as the cache shows them, and since when.
type index struct {
	mu sync.Mutex
	// tick orders sightings and reads within this process.
	tick    uint64
	targets map[client.ObjectKey]*target
	named   map[user][]client.ObjectKey
}

func newIndex() *index {
	return &index{targets: map[client.ObjectKey]*target{}, named: map[user][]client.ObjectKey{}}
}

type target struct {
	users map[user]sighting
	// recount, if set, is owed one call after the users change.
	recount func()

	// provenAt is when the last uncached read began that found provenUID protected and unmarked.
	provenAt  uint64
	provenUID types.UID
	// reading is closed when the read that is under way ends.
	reading chan struct{}
}

// sighting says that a user, in this incarnation, has named the target since a tick.
type sighting struct {
	incarnation incarnation
	since       uint64
}

// incarnation changes whenever a user's references may have.
type incarnation struct {
	uid        types.UID
	generation int64
	version    string
}

func incarnationOf(obj client.Object) incarnation {
	i := incarnation{uid: obj.GetUID(), generation: obj.GetGeneration()}
	if i.generation == 0 {
		i.version = obj.GetResourceVersion()
	}
	return i
}

func (x *index) now() uint64 {
	x.tick++
	return x.tick
}

func (x *index) target(key client.ObjectKey) *target {
	t := x.targets[key]
	if t == nil {
		t = &target{users: map[user]sighting{}}
		x.targets[key] = t
	}
	return t
}

func (x *index) tidy(key client.ObjectKey) {
	if t := x.targets[key]; t != nil && len(t.users) == 0 && t.reading == nil {
		delete(x.targets, key)
	}
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// handler keeps the index for one kind of user.
func (x *index) handler(kind int, u users) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { x.set(kind, e.Object, u.targets(e.Object), q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			x.set(kind, e.ObjectNew, u.targets(e.ObjectNew), q)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { x.set(kind, e.Object, nil, q) },
	}
}

// set records what a user names now, and runs each target that gains its first user or loses its last.
func (x *index) set(kind int, obj client.Object, now []client.ObjectKey, q queue) {
	who, current := user{kind, client.ObjectKeyFromObject(obj)}, incarnationOf(obj)
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, key := range slices.Concat(x.named[who], now) {
		t := x.target(key)
		before := len(t.users)
		if !slices.Contains(now, key) {
			delete(t.users, who)
		} else if t.users[who].incarnation != current {
			t.users[who] = sighting{current, x.now()}
		}
		if after := len(t.users); (before == 0) != (after == 0) {
			q.Add(reconcile.Request{NamespacedName: key})
		} else if before != after && t.recount != nil {
			time.AfterFunc(recountDelay, t.recount)
			t.recount = nil
		}
		x.tidy(key)
	}
	if x.named[who] = now; len(now) == 0 {
		delete(x.named, who)
	}
}

func (x *index) inUse(key client.ObjectKey) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.targets[key] != nil && len(x.targets[key].users) > 0
}

// usersOf returns a target's users. If there are any, recount is called a little after they next change.
func (x *index) usersOf(key client.ObjectKey, recount func()) []user {
	x.mu.Lock()
	defer x.mu.Unlock()
	t := x.targets[key]
	if t == nil {
		return nil
	}
	t.recount = recount
	return slices.Collect(maps.Keys(t.users))
}

// prove returns nil once a call of read, begun after the user was known to name
// the target, has returned nil. Users share such calls.
func (x *index) prove(ctx context.Context, who user, current incarnation, key client.ObjectKey, uid types.UID, read func() error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.tidy(key)
	since := x.now()
	if seen := x.target(key).users[who]; seen.incarnation == current {
		since = seen.since
	}
	for {
		t := x.target(key)
		if t.provenAt > since && t.provenUID == uid {
			return nil
		}
		if reading := t.reading; reading != nil {
			if err := x.unlocked(func() error { return await(ctx, reading) }); err != nil {
				return err
			}
			continue
		}
		began := x.now()
		t.reading = make(chan struct{})
		err := x.unlocked(read)
		close(t.reading)
		if t.reading = nil; err == nil {
			t.provenAt, t.provenUID = began, uid
		}
		return err
	}
}

func (x *index) unlocked(f func() error) error {
	x.mu.Unlock()
	defer x.mu.Lock()
	return f()
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
