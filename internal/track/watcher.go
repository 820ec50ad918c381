package track

import (
	"hash/maphash"
	"slices"
	"sync"
	"time"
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

	mu sync.Mutex
	// pass is the number of the last pass to begin, and complete that of the last to run to its end.
	pass, complete uint32
	closed         bool
	interests      []*interest
	ledger         *ledger
	claims         claims
	lastWake       uint64
	running        *running
	// waker is the first event since the last pass began, if traces are kept.
	waker *Event
}

// running is what a Watcher needs only during a pass.
type running struct {
	unfiltered map[place]*interest
	waker      *Event
	// Events are judged at the end, when the version of every read and write is known.
	held      []hit
	causes    Cause // known without judging
	unwatched []error
	contested []string
	// unvetted has the objects that were read without asking whether the manager's client would show them.
	unvetted map[objectID]*route
}

type place struct {
	index *index
	slot  slotID
}

// hit is an event on its way to one watcher.
type hit struct {
	event    *Event
	interest *interest // nil if it came through a subscription
	cause    Cause     // none if the interest's filter keeps it out
}

// NewWatcher returns a Watcher that calls wake, from any goroutine, when its object should run.
func NewWatcher(wake func(Cause)) *Watcher { return &Watcher{wake: wake} }

// Begin starts a pass. The old interests stay until its end, and with them the bodies and polls that it shares.
func (w *Watcher) Begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pass++
	w.running, w.waker = &running{waker: w.waker}, nil
}

// End finishes a pass, and returns the causes to run it again. After a complete pass, only its own reads and writes
// are watched. After a pass that ended early, those of the last complete pass are watched too.
func (w *Watcher) End(complete bool) Cause {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.running
	if w.running = nil; complete {
		w.complete = w.pass
	}
	w.keep(func(i *interest) bool {
		i.idle = i.pass != w.pass && r.unfiltered[place{i.bucket.index, i.bucket.id}] != nil
		return i.pass == w.pass || i.pass == w.complete
	})
	causes := map[*interest]Cause{}
	for _, h := range r.held {
		if h.bringsWhatWasSeen() && !h.interest.bucket.ofList {
			delete(causes, h.interest) // the pass has seen what came of the earlier events too
		}
		causes[h.interest] |= w.judge(h)
	}
	w.keep(func(i *interest) bool { return i.filter == nil || !i.filter.generated })
	w.claims.expire(w.pass)
	if w.ledger != nil && w.ledger.sweep(time.Now()) { // or an object that never rests would never be swept
		r.causes |= Dependency
	}
	w.sweepLater()
	if w.closed {
		w.free()
	}
	for _, cause := range causes {
		r.causes |= cause
	}
	return r.causes
}

// keep removes the interests that fail the test.
func (w *Watcher) keep(test func(*interest) bool) {
	before := len(w.interests)
	w.interests = slices.DeleteFunc(w.interests, func(i *interest) bool {
		if test(i) {
			return false
		}
		i.remove()
		return true
	})
	if len(w.interests) < before {
		w.interests = append([]*interest(nil), w.interests...) // to free the room of the others
	}
}

// Close frees everything, now or at the end of the pass that is running.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed = true; w.running == nil {
		w.free()
	}
}

func (w *Watcher) free() {
	w.keep(func(*interest) bool { return false })
	if w.ledger != nil && w.ledger.timer != nil {
		w.ledger.timer.Stop()
	}
	w.ledger, w.claims = nil, claims{}
}

// during calls f, with the lock held, if a pass is running.
func (w *Watcher) during(f func(*running)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		f(w.running)
	}
}

// Unwatched returns the causes, such as a missing permission or CRD, that kept this pass's reads from being watched.
func (w *Watcher) Unwatched() (causes []error) {
	w.during(func(r *running) { causes = slices.Clone(r.unwatched) })
	return causes
}

func (w *Watcher) noteUnwatched(err error) {
	w.during(func(r *running) {
		if Blocked(err) && !slices.ContainsFunc(r.unwatched, func(noted error) bool { return noted.Error() == err.Error() }) {
			r.unwatched = append(r.unwatched, err)
		}
	})
}

// register files an interest, and reports whether it is the first of anybody's
// in that slot. Outside a pass it returns nil.
func (w *Watcher) register(x *index, s slot, f *filter) (i *interest, first bool) {
	w.during(func(r *running) {
		at := place{x, s.id()}
		if i = r.unfiltered[at]; i != nil && f == nil {
			return
		}
		i = &interest{watcher: w, filter: f, pass: w.pass}
		w.interests = append(w.interests, i)
		if f == nil {
			put(&r.unfiltered, at, i)
		}
		first = x.add(s, i)
	})
	return i, first
}

// put sets a key in a map that is made on first use, since most stay empty.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// saw records the version that the pass read, whose event then needs no new pass. If the pass read several versions,
// every event does.
func (i *interest) saw(version string) {
	if i == nil || version == "" {
		return
	}
	i.watcher.during(func(*running) {
		if i.seen != "" && i.seen != version {
			version = "several"
		}
		i.seen = version
	})
}

func (w *Watcher) deliver(h hit) {
	w.mu.Lock()
	var cause Cause
	w.ledger.hear(h.event)
	switch r := w.running; {
	case w.closed:
	case r == nil:
		cause = w.judge(h)
	case len(r.held) < maxHeld:
		r.held = append(r.held, h)
	default:
		r.causes |= h.cause
	}
	w.mu.Unlock()
	if cause != 0 {
		w.wake(cause)
	}
}

func (h hit) bringsWhatWasSeen() bool {
	from, to := h.event.versions()
	return h.interest != nil && !h.event.Gone && to == h.interest.seen && from != to
}

// judge returns the cause for which a hit runs the object, if it does.
func (w *Watcher) judge(h hit) Cause {
	e := h.event
	own := w.ledger.entry(e)
	w.claims.hear(e, own)
	if i := h.interest; i != nil {
		seen := h.bringsWhatWasSeen()
		if from, _ := e.versions(); seen || from == i.seen || e.Gone {
			i.seen = "" // if that version comes again, it is news
		}
		if seen || i.idle || i.filter != nil && i.filter.generated && own == nil {
			return 0
		}
	}
	switch echo, locked := own.echoedBy(e); {
	case locked || h.cause == 0:
		return 0
	case echo:
		return Echo
	case w.isRepeat(h):
		return 0
	}
	w.noteWaker(e)
	return h.cause
}

// isRepeat reports whether the same event has just woken the object. A child that is both read and named in Owns is
// reported twice, on different goroutines.
func (w *Watcher) isRepeat(h hit) bool {
	id := h.event.id().hash()
	from, to := h.event.versions()
	key := func(byInterest bool) uint64 {
		return maphash.Comparable(slotSeed, struct {
			id uint64
			echo
			byInterest bool
		}{id, echo{from, to}, byInterest})
	}
	if id != w.claims.self && w.lastWake == key(h.interest == nil) {
		return true
	}
	w.lastWake = key(h.interest != nil)
	return false
}
