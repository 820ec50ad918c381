package track

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are ages of a ledger's entry, in real time.
const (
	// echoTime is how long an entry is kept at least, so that a write's echo can reach every handler.
	echoTime = 2 * time.Second
	// doubtTime is when the object is run again if no feed has shown the version, which a restore of etcd may have
	// undone.
	doubtTime = 30 * time.Second
	// entryTime is when an entry is dropped, whatever the feeds show.
	entryTime = 10 * time.Minute
)

// ledger holds the versions that a watcher knows from its own writes and live reads, and that the feeds may not show
// yet. It has two uses: a cached object is not served until its feed has reached that version, and the echo of a
// write wakes nobody. The watcher's lock guards it.
type ledger struct {
	entries map[objectID]*entry
	timer   *time.Timer
}

type objectID struct {
	cluster *Cluster
	kind    schema.GroupKind
	key     client.ObjectKey
}

func (c *Cluster) id(k kind, key client.ObjectKey) objectID {
	return objectID{c, k.gvk.GroupKind(), key}
}

// An entry's version is a real one, absent, or one of these.
const (
	unknown = ""      // the reply was lost, or said that the cache is wrong
	going   = "going" // gone or terminating
)

type entry struct {
	version string
	uid     types.UID
	at      time.Time
	// shownBy are the feeds that have come as far as the version. Whatever they show afterwards is the truth.
	shownBy []*feed
	// awaited is the feed that the object relies on to hear of the next change.
	awaited *feed
	echoes  []echo
	// prefix is set for a create that lost its reply, and with it the generated name.
	prefix string
}

// echo is the event that a write causes. Its from is the version that the write was locked to: absent for a create, empty for none.
type echo struct{ from, to string }

// maxEchoes bounds the echoes awaited from one object. A forgotten one costs a spare pass.
const maxEchoes = 16

func (l *ledger) entry(e *Event) *entry {
	if l == nil {
		return nil
	}
	return l.entries[e.id()]
}

// echoedBy reports whether e looks like the echo of one of our writes, and whether it surely is. Only a locked write
// gives certainty: an unlocked one that changed nothing returns the version that another writer made.
func (n *entry) echoedBy(e *Event) (likely, surely bool) {
	if n == nil {
		return false, false
	}
	from, to := e.versions()
	surely = slices.Contains(n.echoes, echo{from, to})
	return surely || slices.Contains(n.echoes, echo{"", to}), surely
}

func (l *ledger) hear(e *Event) {
	n := l.entry(e)
	if n == nil || slices.Contains(n.shownBy, e.feed) {
		return
	}
	ended := (n.version == going || n.version == absent) && e.Gone && n.uid == e.After.GetUID()
	if s := e.feed.trusted(); ended && s != nil { // a restore may have brought it back since
		now := s.peek(client.ObjectKeyFromObject(e.After))
		ended = now == nil || now.GetUID() != n.uid
	}
	if ended || n.version != absent && n.metBy(e.After) {
		n.shownBy = append(n.shownBy, e.feed)
	}
}

// metBy reports whether a cached object, nil if there is none, is as the entry says.
func (n *entry) metBy(cached client.Object) bool {
	if n.version == going {
		return cached == nil || cached.GetDeletionTimestamp() != nil
	}
	return n.version == versionIn(cached)
}

// shown reports whether a feed, which holds cached, has come as far as the entry.
func (n *entry) shown(f *feed, cached client.Object) bool {
	if slices.Contains(n.shownBy, f) {
		return true
	}
	met := n.metBy(cached)
	if met && cached != nil { // absence may also be from before the object was made
		n.shownBy = append(n.shownBy, f)
	}
	return met
}

// learn records an object's version, and lets amend add to the entry. since is how many events the pass held when
// the request began: only later ones can show that version.
func (w *Watcher) learn(id objectID, version string, since int, amend func(*entry)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed && w.running == nil {
		return
	}
	if w.ledger == nil {
		w.ledger = &ledger{entries: map[objectID]*entry{}}
	}
	n := w.ledger.entries[id]
	if n == nil {
		n = &entry{}
		w.ledger.entries[id] = n
	} else if version == going && n.version != going && len(n.shownBy) == 0 {
		version = unknown // the cache may not have the object yet, so its absence would prove nothing
	}
	if slices.Contains(n.shownBy, n.awaited) {
		n.awaited = nil
	}
	if n.version, n.at, n.shownBy = version, time.Now(), nil; amend != nil {
		amend(n)
	}
	n.echoes = n.echoes[max(0, len(n.echoes)-maxEchoes):]
	w.eachHeld(id, since, w.ledger.hear)
	for _, s := range id.stores() {
		n.shown(s.feed, s.peek(id.key))
	}
	w.sweepLater()
}

// eachHeld calls f for the events of one object that came during this pass, starting at the index since.
func (w *Watcher) eachHeld(id objectID, since int, f func(*Event)) {
	if r := w.running; r != nil {
		for _, h := range r.held[min(since, len(r.held)):] {
			if h.event.After.GetName() == id.key.Name && h.event.id() == id {
				f(h.event)
			}
		}
	}
}

// knows reports whether the ledger has an entry for an object.
func (w *Watcher) knows(id objectID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger != nil && w.ledger.entries[id] != nil
}

// consult returns a store's copy of an object, or nil, and whether that copy is as new as what the ledger knows.
func (w *Watcher) consult(s *store, key client.ObjectKey) (cached client.Object, believed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Under the lock, or an event might be heard between the look at the store and that at the entry.
	cached = s.peek(key)
	if w.ledger == nil {
		return cached, true
	}
	n := w.ledger.entries[s.feed.cluster.id(s.kind, key)]
	if believed = n == nil || n.shown(s.feed, cached); n != nil && believed && n.version != versionIn(cached) {
		n.echoes = nil // if a restore brings one back, it is news
	}
	return cached, believed
}

// entriesIn returns the objects of a kind in a namespace, or in all, that the ledger has, each with its entry's prefix.
func (w *Watcher) entriesIn(in objectID) (found map[client.ObjectKey]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ledger == nil {
		return nil
	}
	for id, n := range w.ledger.entries {
		if id.cluster == in.cluster && id.kind == in.kind && (in.key.Namespace == "" || in.key.Namespace == id.key.Namespace) {
			put(&found, id.key, n.prefix)
		}
	}
	return found
}

func (w *Watcher) forget(id objectID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ledger != nil {
		delete(w.ledger.entries, id)
	}
}

// sweepLater sets the timer for the next sweep, which comes less often as the entries age.
func (w *Watcher) sweepLater() {
	l := w.ledger
	if l == nil || w.running != nil {
		return
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	if len(l.entries) == 0 {
		w.ledger = nil
		return
	}
	youngest := doubtTime
	for _, n := range l.entries {
		youngest = min(youngest, time.Since(n.at))
	}
	l.timer = time.AfterFunc(max(echoTime, youngest), func() { w.sweep(time.Now()) })
}

// sweep drops the entries that are no longer needed. It wakes the object if a feed has not shown a version within
// doubtTime.
func (w *Watcher) sweep(now time.Time) {
	w.mu.Lock()
	doubt := false
	if w.ledger != nil && w.running == nil {
		doubt = w.ledger.sweep(now)
		w.sweepLater()
	}
	w.mu.Unlock()
	if doubt {
		w.wake(Dependency)
	}
}

func (l *ledger) sweep(now time.Time) (doubt bool) {
	for id, n := range l.entries {
		age, behind := now.Sub(n.at), false
		for _, s := range id.stores() {
			if n.shown(s.feed, s.peek(id.key)) {
				continue
			}
			if behind = true; n.awaited == s.feed && age >= doubtTime {
				doubt, n.awaited = true, nil
			}
		}
		if age >= entryTime || age >= echoTime && !behind && len(n.shownBy) > 0 {
			delete(l.entries, id)
		}
	}
	return doubt
}

// stores returns those that can be trusted, and might hold the object.
func (id objectID) stores() (all []*store) {
	for _, f := range id.cluster.feedsOf(id.kind) {
		if s := f.trusted(); s != nil && s.scope.covers(id.key.Namespace) {
			all = append(all, s)
		}
	}
	return all
}
