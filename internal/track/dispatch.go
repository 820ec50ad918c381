package track

import (
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Event is one change to one object.
type Event struct {
	// Before is nil for an object that appeared. After is the last known state of one that is Gone.
	Before, After client.Object
	Gone          bool
	// Initial is true for an object that was there when the watch began.
	Initial bool
	// StateUnknown is true if the deletion was noticed only by a relist.
	StateUnknown bool

	feed *feed
	hits []hit
}

// Resync reports whether the informer merely repeats an object.
func (e *Event) Resync() bool {
	return e.Before != nil && e.Before.GetResourceVersion() == e.After.GetResourceVersion()
}

// Wake wakes w for the event, unless it provably is the echo of w's own write.
func (e *Event) Wake(w *Watcher, cause Cause) {
	e.hits = append(e.hits, hit{watcher: w, cause: cause})
}

// Newer reports whether version a may hold a change that b lacks. Versions that
// have no order, as an aggregated API's might, are newer whenever they differ.
func Newer(a, b string) bool {
	if b == "" {
		return true
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return a != b
	}
	return order > 0
}

// OnAdd implements toolscache.ResourceEventHandler.
func (f *feed) OnAdd(obj any, initial bool) {
	f.dispatch(&Event{After: asObject(obj), Initial: initial})
}

// OnUpdate implements toolscache.ResourceEventHandler.
func (f *feed) OnUpdate(before, after any) {
	f.dispatch(&Event{Before: asObject(before), After: asObject(after)})
}

// OnDelete implements toolscache.ResourceEventHandler.
func (f *feed) OnDelete(obj any) {
	tombstone, unknown := obj.(toolscache.DeletedFinalStateUnknown)
	if unknown {
		obj = tombstone.Obj
	}
	f.dispatch(&Event{After: asObject(obj), Gone: true, StateUnknown: unknown})
}

func asObject(obj any) client.Object {
	object, _ := obj.(client.Object)
	return object
}

func (f *feed) dispatch(e *Event) {
	if e.After == nil {
		return
	}
	e.feed = f
	if subscribers := f.subscribers.Load(); subscribers != nil {
		for _, s := range *subscribers {
			s(e)
		}
	}
	if !e.Resync() {
		for _, i := range f.interests.candidates(e) {
			if i.filter == nil || i.filter.passes(e) {
				e.hits = append(e.hits, hit{watcher: i.watcher, interest: i, cause: Dependency})
			}
		}
	}
	e.deliver()
}

func (e *Event) deliver() {
	for _, h := range e.hits {
		h.event = e
		h.watcher.deliver(h)
	}
	// Only now: a second hit on one watcher must find the write that the first did.
	for _, h := range e.hits {
		h.watcher.delivered(e)
	}
	e.hits = nil
}
