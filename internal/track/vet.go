package track

import (
	"context"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/outcome"
)

// This file keeps a live Get from letting a pass destroy someone else's object. An input, such as a user's Secret,
// is often outside the cache's selectors. So a Get finds such an object, but the pass may not delete it. In a step,
// where a Get is usually followed by a Delete, only Need finds it.

// keepsToSelectors reports whether an object outside the cache's selectors counts as absent.
func (r *route) keepsToSelectors(key client.ObjectKey) bool {
	return r.inStep && !r.Input && !r.visible().in(key.Namespace)[0].Unknown
}

// vet wraps a read that bypasses the manager's cache, and applies the rules above.
func (r *route) vet(ctx context.Context, key client.ObjectKey, obj client.Object, read func(into client.Object) error) error {
	filtered := r.visible().in(key.Namespace).filtered()
	found := obj
	if filtered && r.keepsToSelectors(key) {
		found = r.cluster.newObject(r.kind)
	}
	if err := read(found); err != nil {
		return err
	}
	if r.showed(key, filtered && found == obj); found == obj {
		return nil
	}
	if selected, err := r.selects(ctx, found); err != nil {
		return err
	} else if !selected {
		return r.notFound(key)
	}
	r.copyInto(obj, found)
	return nil
}

// selects reports whether the cache's selectors, as far as they are known, take in an object.
func (r *route) selects(ctx context.Context, obj client.Object) (bool, error) {
	p := r.visible().in(obj.GetNamespace())[0]
	if p.byLabel() && !p.Labels.Matches(labels.Set(obj.GetLabels())) {
		return false, nil
	}
	if !p.byField() {
		return true, nil
	}
	// Only the server knows what a kind's fields stand for.
	list := r.cluster.newList(r.metadata())
	err := r.cluster.apiReader().List(ctx, list, p.narrow(client.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", obj.GetName())}))
	return err == nil && len(itemsOf(list)) > 0, r.listError(err)
}

// showed remembers that the pass may have seen an object that the manager's client would hide. A Live read clears
// that, since the author asked for it.
func (r *route) showed(key client.ObjectKey, unselected bool) {
	r.watcher.during(func(pass *running) {
		if r.Live {
			delete(pass.unvetted, r.id(key))
		} else if unselected || r.skipsWrapper() {
			put(&pass.unvetted, r.id(key), r)
		}
	})
}

// vetWrite refuses to delete an object that the pass found only by looking past the manager's client, and to change
// one that a plain Get found outside the cache's selectors. A write that is marked Live vouches for its object.
func (r *route) vetWrite(ctx context.Context, key client.ObjectKey, deleting bool) error {
	var read *route
	r.watcher.during(func(pass *running) { read = pass.unvetted[r.id(key)] })
	if read == nil || r.Live || !deleting && (read.Input || read.skipsWrapper()) {
		return nil
	}
	if !read.skipsWrapper() {
		current := r.cluster.newObject(r.metadata())
		if err := r.cluster.apiReader().Get(ctx, key, current); err != nil {
			return r.getError(err)
		}
		if selected, err := read.selects(ctx, current); selected || err != nil {
			return err
		}
	}
	return outcome.New(outcome.Stall, "OutsideCache",
		"not touching %s, which the manager's client does not show and may be someone else's: read it with belay.Live() if it is yours", r.ref(key))
}
