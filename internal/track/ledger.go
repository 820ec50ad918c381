package track

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file is a watcher's ledger of its own writes. It serves two ends: a read
// distrusts the cache until that shows the write, and the write's echo wakes nobody.

// writeMemory bounds how long a write that no event confirms is remembered.
const writeMemory = 10 * time.Minute

type objectID struct {
	cluster *Cluster
	kind    schema.GroupKind
	key     client.ObjectKey
}

func (c *Cluster) id(k kind, key client.ObjectKey) objectID {
	return objectID{c, k.gvk.GroupKind(), key}
}

// expectation is what a cache must show before it is believed.
type expectation struct {
	state   state
	version string
}

type state uint8

const (
	unknown state = iota // the reply was lost, or said that the cache is wrong
	atLeast              // this version or a later one
	going                // gone or terminating
	gone
)

// metBy reports whether a cached object, nil if there is none, is fresh enough.
func (x expectation) metBy(cached client.Object) bool {
	switch x.state {
	case atLeast:
		return cached != nil && !Newer(x.version, cached.GetResourceVersion())
	case going:
		return cached == nil || cached.GetDeletionTimestamp() != nil
	case gone:
		return cached == nil
	case unknown:
	}
	return false
}

type write struct {
	expectation
	at     time.Time
	echoes []echo
	// prefix is set for a create that lost its reply, and with it the generated name.
	prefix string
}

// echo is the event that a write causes.
type echo struct {
	// from is the version that the write was locked to: absent for a create, and empty if it had no lock.
	from, to string
}

// judge skips only the echo of a locked write. Without a lock, a write that
// changed nothing returns another writer's version, which looks just the same.
func (w *write) judge(e *Event, cause Cause) Cause {
	from, to := absent, e.After.GetResourceVersion()
	if e.Before != nil {
		from = e.Before.GetResourceVersion()
	}
	switch {
	case slices.Contains(w.echoes, echo{from, to}):
		return 0
	case slices.Contains(w.echoes, echo{"", to}):
		return Echo
	}
	return cause
}

// maxEchoes bounds the echoes awaited from one object. A forgotten one costs a spare pass.
const maxEchoes = 16

// expect records what the cache must show of an object, and lets change amend the record.
func (w *Watcher) expect(id objectID, x expectation, change func(*write)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	own := w.writes[id]
	if own == nil {
		if w.writes == nil {
			w.writes = map[objectID]*write{}
		}
		own = &write{}
		w.writes[id] = own
	} else if x.state == going && own.state != going {
		// The cache may not have the object yet, so its absence would prove nothing.
		x = expectation{}
	}
	own.expectation, own.at = x, time.Now()
	if change != nil {
		change(own)
	}
	own.echoes = own.echoes[max(0, len(own.echoes)-maxEchoes):]
}

func (w *Watcher) expected(id objectID) (expectation, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if own := w.writes[id]; own != nil {
		return own.expectation, true
	}
	return expectation{}, false
}

// written returns the ledger's entries for a kind in a namespace, or in all.
func (w *Watcher) written(in objectID) map[client.ObjectKey]write {
	w.mu.Lock()
	defer w.mu.Unlock()
	var found map[client.ObjectKey]write
	for id, own := range w.writes {
		if id.cluster == in.cluster && id.kind == in.kind && (in.key.Namespace == "" || in.key.Namespace == id.key.Namespace) {
			if found == nil {
				found = map[client.ObjectKey]write{}
			}
			found[id.key] = *own
		}
	}
	return found
}

func (w *Watcher) forget(id objectID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.writes, id)
}

// catchUp forgets a write once the event shows that the cache has it.
func (w *Watcher) catchUp(e *Event) {
	id := e.id()
	own := w.writes[id]
	if own == nil {
		return
	}
	met := own.metBy(e.After) || e.Gone && own.metBy(nil)
	// A second informer of the kind may still be behind this one.
	if met && id.cluster.runningFeeds(id.kind) == 1 {
		delete(w.writes, id)
	}
	if len(w.writes) == 0 {
		w.writes = nil
	}
}

func (w *Watcher) expireWrites(now time.Time) {
	maps.DeleteFunc(w.writes, func(_ objectID, own *write) bool { return now.Sub(own.at) > writeMemory })
	if len(w.writes) == 0 {
		w.writes = nil
	}
}
