package track

import (
	"reflect"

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
	// StateUnknown is true if the deletion was noticed only by a relist, or by a watch that replaced a failed one.
	StateUnknown bool

	feed *feed
}

// Resync reports whether the informer merely repeats an object.
func (e *Event) Resync() bool {
	// A restored etcd may give a version out a second time.
	return e.Before != nil && versionIn(e.Before) == versionIn(e.After) && (e.Before == e.After || reflect.DeepEqual(e.Before, e.After))
}

// Wake wakes w for the event, unless it provably is the echo of w's own write.
func (e *Event) Wake(w *Watcher, cause Cause) { w.deliver(hit{event: e, cause: cause}) }

// versions returns the object's versions before and after the event.
func (e *Event) versions() (from, to string) {
	if e.Gone {
		return versionIn(e.After), absent
	}
	return versionIn(e.Before), versionIn(e.After)
}

func (e *Event) id() objectID {
	return e.feed.cluster.id(e.feed.kind, client.ObjectKeyFromObject(e.After))
}

// absent is the version of an object that does not exist.
const absent = "absent"

func versionIn(obj client.Object) string {
	if obj == nil {
		return absent
	}
	return obj.GetResourceVersion()
}

// events returns an informer's handler that calls handle.
func events(f *feed, handle func(*Event)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { handle(&Event{After: asObject(obj), Initial: initial, feed: f}) },
		UpdateFunc: func(before, after any) { handle(&Event{Before: asObject(before), After: asObject(after), feed: f}) },
		DeleteFunc: func(obj any) {
			tombstone, unknown := obj.(toolscache.DeletedFinalStateUnknown)
			if unknown {
				obj = tombstone.Obj
			}
			if last := asObject(obj); last != nil {
				handle(&Event{After: last, Gone: true, StateUnknown: unknown, feed: f})
			}
		},
	}
}

// dispatch delivers an event to the watchers that read its object. The informer's initial list needs no delivery,
// since their reads include it.
func (f *feed) dispatch(e *Event) {
	if e.Initial || e.Resync() {
		return
	}
	for _, i := range f.interests.candidates(e) {
		h := hit{event: e, interest: i}
		if i.filter == nil || i.filter.passes(e) {
			h.cause = Dependency
		}
		i.watcher.deliver(h)
	}
}
