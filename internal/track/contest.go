package track

import (
	"hash/maphash"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// claimPasses is for how many passes a claim is kept when they neither get nor write its object.
const claimPasses = 8

// claims are the objects that a watcher's passes wrote, kept to notice a fight over one. A claim lasts for as long
// as its object is read, so it is filed under a hash, which takes little memory.
type claims struct {
	// self is the reconciled object, which others have every right to change.
	self uint64
	of   map[uint64]claim
}

type claim struct {
	// written is the last pass to write the object, and used the last to get or write it.
	written, used uint32
	// overwritten says that someone else has since deleted it, or changed more than its status.
	overwritten bool
}

func (id objectID) hash() uint64 { return maphash.Comparable(slotSeed, id) }

// Contested names the objects that this pass had to write again, because someone else had changed or deleted them
// since an earlier pass wrote them. Someone else's change to the status does not count.
func (w *Watcher) Contested() (refs []string) {
	w.during(func(r *running) { refs = slices.Compact(slices.Sorted(slices.Values(r.contested))) })
	return refs
}

func (c *claims) hear(e *Event, own *entry) {
	if len(c.of) == 0 {
		return
	}
	id := e.id().hash()
	if held, ok := c.of[id]; ok {
		echo, _ := own.echoedBy(e)
		held.overwritten = !echo && (held.overwritten || e.Gone || changed(e.Before, e.After))
		c.of[id] = held
	}
}

func (c *claims) expire(pass uint32) {
	maps.DeleteFunc(c.of, func(_ uint64, held claim) bool { return pass-held.used > claimPasses })
}

// use keeps the claim on an object that a pass gets.
func (w *Watcher) use(id objectID) {
	w.during(func(*running) {
		if held, ok := w.claims.of[id.hash()]; ok {
			held.used = w.pass
			w.claims.of[id.hash()] = held
		}
	})
}

// overwritten reports whether someone else has undone an earlier pass's write to an object.
func (w *Watcher) overwritten(id objectID) (yes bool) {
	w.during(func(*running) {
		if held, ok := w.claims.of[id.hash()]; ok && held.written != w.pass {
			w.eachHeld(id, 0, func(e *Event) { w.claims.hear(e, w.ledger.entry(e)) })
			yes = w.claims.of[id.hash()].overwritten
		}
	})
	return yes
}

// claim notes a write to an object. If that took it back from someone else, contested is its reference.
func (w *Watcher) claim(id objectID, deleted bool, contested string) {
	w.during(func(r *running) {
		if hash := id.hash(); deleted || hash == w.claims.self {
			delete(w.claims.of, hash)
		} else {
			put(&w.claims.of, hash, claim{written: w.pass, used: w.pass})
		}
		if contested != "" {
			r.contested = append(r.contested, contested)
		}
	})
}

// changed reports whether two states of an object differ in more than status, or may.
func changed(before, after client.Object) bool {
	switch {
	case before == nil:
		return true
	case before.GetResourceVersion() == after.GetResourceVersion(), throughStatus(before, after):
		return false
	case before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || annotationsOf(before) != annotationsOf(after) ||
		!slices.Equal(before.GetFinalizers(), after.GetFinalizers()) || !reflect.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences()):
		return true
	case after.GetGeneration() != 0:
		return false
	}
	a, b := contentOf(before), contentOf(after)
	return len(a) == 0 || !reflect.DeepEqual(a, b)
}

// throughStatus reports whether the managed fields show a write to the status and no other.
// Such a write may change annotations too, as the controller of Deployments does.
func throughStatus(before, after client.Object) bool {
	same := func(status bool) bool {
		other := func(e metav1.ManagedFieldsEntry) bool { return (e.Subresource == "status") != status }
		return reflect.DeepEqual(slices.DeleteFunc(slices.Clone(before.GetManagedFields()), other), slices.DeleteFunc(slices.Clone(after.GetManagedFields()), other))
	}
	return before.GetUID() == after.GetUID() && before.GetGeneration() == after.GetGeneration() && after.GetGeneration() != 0 && !same(true) && same(false)
}

// contentOf returns all of an object but its type, metadata and status.
func contentOf(obj client.Object) map[string]any {
	if _, ok := obj.(*slimObject); ok {
		return nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // without content it counts as changed
	content = maps.Clone(content)                                          // an Unstructured returns its own
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, key)
	}
	return content
}

func annotationsOf(obj client.Object) (sum uint64) {
	if slimmed, ok := obj.(*slimObject); ok {
		return slimmed.annotations
	}
	for key, value := range obj.GetAnnotations() {
		sum += maphash.Comparable(slotSeed, [2]string{key, value})
	}
	return sum
}
