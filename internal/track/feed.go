package track

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/belay-k8s/belay/internal/clock"
)

// syncPatience is how long readers wait for a feed to sync, counted from when it began to start.
const syncPatience = 30 * time.Second

var (
	retryBackoff = clock.Backoff{Min: 500 * time.Millisecond, Max: 10 * time.Second}

	errStarting = errors.New("the watch has not started yet")
	errEnded    = errors.New("the watch has ended")
)

type feedKey struct {
	kind
	// A slim feed is an informer of our own, for metadata alone. Any other uses the manager's.
	slim bool
	// namespace confines a slim feed, and stray says that the manager's options do not name it.
	namespace string
	stray     bool
}

// feed turns the events of a kind into wake-ups. It starts when it is first opened,
// starts again after a failure for as long as it is needed, and ends once it is not.
type feed struct {
	feedKey
	cluster   *Cluster
	state     atomic.Pointer[state]
	interests index
	fetches   singleflight.Group
	// readAt is when the feed last served a read, in Unix nanoseconds.
	readAt     atomic.Int64
	subscribed atomic.Bool

	mu sync.Mutex
	// cancel is set while the feed starts or runs, and stopRetry while it waits to start again.
	cancel, stopRetry func()
	began, neededAt   time.Time
	failures          int
	// indexable says that the manager's informer exists, so that adding an index starts none.
	indexable bool
}

// state is a feed at one time. It never changes.
type state struct {
	// err is why the feed cannot be trusted, or nil.
	err error
	// store is that of the last start that succeeded, if any did.
	store *store
	// over is closed when the next state replaces this one.
	over chan struct{}
}

func newFeed(c *Cluster, key feedKey) *feed {
	f := &feed{feedKey: key, cluster: c}
	f.state.Store(&state{err: errStarting, over: make(chan struct{})})
	return f
}

// trusted returns the feed's store if it can be trusted, or else nil.
func (f *feed) trusted() *store {
	if s := f.state.Load(); s.err == nil {
		return s.store
	}
	return nil
}

// open returns the feed's state, after its first attempt to start.
func (f *feed) open(ctx context.Context) *state {
	s := f.state.Load()
	if errors.Is(s.err, errStarting) {
		s = f.reopen(ctx)
	}
	if s.err == nil { // reads do not keep a failed feed alive, so its failure is forgotten in time
		f.readAt.Store(f.cluster.clock.Now().UnixNano())
	}
	return s
}

// reopen is open with a new attempt if the last one failed.
func (f *feed) reopen(ctx context.Context) *state {
	if s, began := f.launch(); s.err != nil && !errors.Is(s.err, errEnded) {
		_ = await(ctx, s.over, began.Add(syncPatience)) // the state says how far it came
	}
	return f.state.Load()
}

// launch starts the feed, unless it has started or ended. It returns the state before that.
func (f *feed) launch() (_ *state, began time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.state.Load()
	if f.cancel == nil && !errors.Is(s.err, errEnded) {
		f.cancelRetry()
		ctx, cancel := context.WithCancel(f.cluster.ctx)
		f.cancel, f.began, f.neededAt = cancel, time.Now(), f.cluster.clock.Now()
		go func() {
			err := f.serve(ctx, s)
			if f.cluster.ctx.Err() != nil {
				err = errEnded
			}
			f.publish(nil, err)
		}()
	}
	return s, f.began
}

func (f *feed) end() { f.publish(nil, errEnded) }

// publish replaces the state, and wakes the readers if that makes a difference to them.
func (f *feed) publish(started *store, err error) {
	f.mu.Lock()
	old := f.state.Load()
	if errors.Is(old.err, errEnded) {
		f.mu.Unlock()
		return
	}
	next := &state{err: err, store: started, over: make(chan struct{})}
	if err == nil {
		f.failures = 0
	} else {
		if Blocked(old.err) && !Blocked(err) && !errors.Is(err, errEnded) {
			next.err = old.err // a passing error does not show that the cause has gone
		}
		if f.cancel != nil {
			f.cancel()
		}
		f.cancelRetry()
		next.store, f.cancel, f.indexable = old.store, nil, false
	}
	readers := f.interests.all(func() { f.state.Store(next) }) // a later reader sees the next state, and needs no wake-up
	f.mu.Unlock()
	f.retryIfNeeded()
	close(old.over)
	if old.differs(next) {
		wakeAll(readers)
	}
}

// differs reports whether a pass could have had a different result in the other state.
func (s *state) differs(other *state) bool {
	if Blocked(s.err) || Blocked(other.err) {
		return fmt.Sprint(s.err) != fmt.Sprint(other.err)
	}
	return s != other && (s.err == nil || other.err == nil || errors.Is(other.err, errEnded))
}

func (f *feed) needed() bool { return f.subscribed.Load() || !f.interests.empty() }

// retryIfNeeded sets the alarm for the next attempt at a feed that has failed.
func (f *feed) retryIfNeeded() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cancel == nil && f.stopRetry == nil && f.needed() && !errors.Is(f.state.Load().err, errEnded) {
		timer := f.cluster.clock
		f.stopRetry = timer.At(timer.Now().Add(retryBackoff.Delay(f.failures, clock.Jitter())), func() { f.launch() })
		f.failures++
	}
}

func (f *feed) cancelRetry() {
	if f.stopRetry != nil {
		f.stopRetry()
		f.stopRetry = nil
	}
}

// idleFor returns how long nobody has needed the feed.
func (f *feed) idleFor(now time.Time) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.needed() || f.neededAt.IsZero() {
		f.neededAt = now
	} else {
		f.cancelRetry()
	}
	return now.Sub(clock.Latest(f.neededAt, time.Unix(0, f.readAt.Load())))
}
