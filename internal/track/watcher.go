package track

import (
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cause is a set of reasons to run an object. The caller may define more above these.
type Cause uint16

// The causes that tracking gives.
const (
	// Dependency is a change to something that the last pass read or wrote.
	Dependency Cause = 1 << iota
	// Echo looks like the object's own write, but may hide someone else's.
	Echo
	// FirstFreeCause is the lowest bit left to the caller.
	FirstFreeCause
)

// maxHeld bounds the events kept during one pass. Any more simply run the object again.
const maxHeld = 4096

// Watcher is what one reconciled object has read and written.
type Watcher struct {
	wake func(Cause)

	mu        sync.Mutex
	pass      uint32
	closed    bool
	interests []*interest
	writes    map[objectID]*write
	running   *running
}

// running is what a Watcher needs only during a pass.
type running struct {
	previous []*interest
	byPlace  map[place]*interest
	// Events are judged at the end, when the version of every read and write is known.
	held      []hit
	overflow  Cause
	unwatched []error
}

type place struct {
	index *index
	slot  slot
}

// hit is an event on its way to one watcher.
type hit struct {
	watcher  *Watcher
	event    *Event
	interest *interest // nil if it came through a subscription
	cause    Cause
}

// NewWatcher returns a Watcher that calls wake, from any goroutine, when its object should run.
func NewWatcher(wake func(Cause)) *Watcher { return &Watcher{wake: wake} }

// Begin starts a pass, whose reads and writes will replace the last one's.
func (w *Watcher) Begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pass++
	// The old interests stay until the end, and with them the bodies and polls that this pass shares.
	w.running = &running{previous: w.interests}
	w.interests = make([]*interest, 0, len(w.interests))
}

// End finishes a pass, and returns the causes to run it again.
func (w *Watcher) End() Cause {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.running
	w.running = nil
	causes := r.overflow
	for _, h := range r.held {
		causes |= w.judge(h)
	}
	for _, h := range r.held {
		w.catchUp(h.event)
	}
	for _, i := range r.previous {
		i.remove()
	}
	w.interests = slices.DeleteFunc(w.interests, func(i *interest) bool {
		spent := w.closed || i.filter != nil && i.filter.generated
		if spent {
			i.remove()
		}
		return spent
	})
	w.expireWrites(time.Now())
	return causes
}

// Close frees everything, now or at the end of the pass that is running.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.running == nil {
		for _, i := range w.interests {
			i.remove()
		}
		w.interests, w.writes = nil, nil
	}
}

// Unwatched returns the missing permissions and CRDs that kept this pass's reads from being watched.
func (w *Watcher) Unwatched() []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.running.unwatched)
}

func (w *Watcher) noteUnwatched(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r := w.running; r != nil && !slices.Contains(r.unwatched, err) {
		r.unwatched = append(r.unwatched, err)
	}
}

// register files an interest, and reports whether it is the first of anybody's
// in that slot. Outside a pass it returns nil.
func (w *Watcher) register(x *index, s slot, f *filter) (i *interest, first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.running
	if r == nil {
		return nil, false
	}
	if i = r.byPlace[place{x, s}]; i != nil && f == nil {
		return i, false
	}
	i = &interest{watcher: w, filter: f, pass: w.pass}
	w.interests = append(w.interests, i)
	if f == nil {
		if r.byPlace == nil {
			r.byPlace = map[place]*interest{}
		}
		r.byPlace[place{x, s}] = i
	}
	return i, x.add(s, i)
}

// absent is the version of an object that was not found. Every real one is newer.
const absent = "absent"

// saw records the first version that the pass got, since it may have acted on that one.
func (i *interest) saw(version string) {
	if i == nil {
		return
	}
	i.watcher.mu.Lock()
	defer i.watcher.mu.Unlock()
	if i.seen == "" {
		i.seen = version
	}
}

func (w *Watcher) deliver(h hit) {
	w.mu.Lock()
	var cause Cause
	switch r := w.running; {
	case w.closed:
	case r == nil:
		cause = w.judge(h)
	case len(r.held) < maxHeld:
		r.held = append(r.held, h)
	default:
		r.overflow |= h.cause
	}
	w.mu.Unlock()
	if cause != 0 {
		w.wake(cause)
	}
}

func (w *Watcher) delivered(e *Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == nil {
		w.catchUp(e)
	}
}

// judge returns the cause for which a hit runs the object, if it does.
func (w *Watcher) judge(h hit) Cause {
	e := h.event
	own := w.writes[e.id()]
	version := e.After.GetResourceVersion()
	if i := h.interest; i != nil {
		switch {
		case i.pass != w.pass: // a later pass has read it afresh, or does not care
			return 0
		case i.filter != nil && i.filter.generated && own == nil:
			return 0
		case !e.Gone && !Newer(version, i.seen):
			return 0
		}
	}
	if e.Gone || own == nil {
		return h.cause
	}
	return own.judge(e, h.cause)
}

func (e *Event) id() objectID {
	return e.feed.cluster.id(e.feed.kind, client.ObjectKeyFromObject(e.After))
}
