package track

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A slim feed holds only metadata. The whole object, its "body", is fetched once for each version, and kept for as
// long as any interest in that object remains.

// fetchTimeout bounds a fetch, which outlives the pass that began it because others wait for it too.
const fetchTimeout = 30 * time.Second

func (r *route) getBody(ctx context.Context, i *interest, known, obj client.Object) error {
	key := client.ObjectKeyFromObject(known)
	return r.vet(ctx, key, obj, func(into client.Object) (err error) {
		body := r.body(known)
		if body == nil {
			if body, err = r.fetch(ctx, i, known); client.IgnoreNotFound(err) == nil {
				r.note(key, body)
			}
			if err != nil {
				return err
			}
		}
		r.copyInto(into, body)
		return nil
	})
}

func (r *route) fetch(ctx context.Context, i *interest, known client.Object) (client.Object, error) {
	key := client.ObjectKeyFromObject(known)
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("reading %s: %w", r.ref(key), ctx.Err())
	case result := <-r.feed.fetches.DoChan(fmt.Sprint(r.form, " ", key, " ", known.GetResourceVersion()), func() (any, error) {
		if body := r.body(known); body != nil {
			return body, nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		body := r.cluster.newObject(r.kind)
		if err := r.server().Get(ctx, key, body); err != nil {
			return nil, r.getError(err)
		}
		i.keep(r.form, body)
		return body, nil
	}):
		return asObject(result.Val), result.Err
	}
}

// listBodies serves a list from kept bodies, or with one request if any is missing.
func (r *route) listBodies(ctx context.Context, q query, list client.ObjectList) error {
	hold := func(obj client.Object) *interest { return r.watch(slot{obj.GetNamespace(), obj.GetName()}, q.filter) }
	var items []runtime.Object
	listed := map[client.ObjectKey]bool{}
	all, indexed := r.store.byOwner(q)
	if !indexed {
		if err := toolscache.ListAllByNamespace(r.store.in("").GetIndexer(), q.Namespace, q.filter.labels, func(known any) { all = append(all, asObject(known)) }); err != nil {
			return err
		}
	}
	for _, known := range all {
		listed[client.ObjectKeyFromObject(known)] = true
		if body := r.body(known); body != nil {
			hold(body)
			items = append(items, body.DeepCopyObject())
		}
	}
	if len(items) == len(listed) {
		return meta.SetList(list, items)
	}
	if err := r.listLive(ctx, q, list); err != nil {
		return err
	}
	for _, item := range itemsOf(list) {
		hold(asObject(item)).keep(r.form, asObject(item.DeepCopyObject()))
		delete(listed, client.ObjectKeyFromObject(asObject(item)))
	}
	for key := range listed {
		r.note(key, nil)
	}
	return nil
}

// body returns the kept body of just the version that is known, or nil. Any form will do for metadata.
func (r *route) body(known client.Object) client.Object {
	x := &r.feed.interests
	x.mu.Lock()
	defer x.mu.Unlock()
	b := x.buckets[slot{known.GetNamespace(), known.GetName()}.id()]
	if b == nil || b.bodies == nil {
		return nil
	}
	for f, body := range b.bodies {
		switch {
		case body == nil || body.GetUID() != known.GetUID() || body.GetResourceVersion() != known.GetResourceVersion():
		case form(f) == r.form:
			return body
		case r.form == partial:
			metadata := meta.AsPartialObjectMetadata(body)
			metadata.SetGroupVersionKind(r.gvk)
			return metadata
		}
	}
	return nil
}

// keep holds on to body, which nobody may change, for as long as anyone is interested in it.
func (i *interest) keep(f form, body client.Object) {
	if i == nil {
		return
	}
	b := i.bucket
	b.index.mu.Lock()
	defer b.index.mu.Unlock()
	if b.bodies == nil {
		b.bodies = new([forms]client.Object)
	}
	for other, kept := range b.bodies {
		if versionIn(kept) != body.GetResourceVersion() {
			b.bodies[other] = nil
		}
	}
	b.bodies[f] = body
}
