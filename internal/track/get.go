package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// lagPatience is how long a read waits for the cache to catch up, if the author's wrapper forbids reading live.
const lagPatience = 2 * time.Second

// Get implements client.Reader.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	r, err := c.routeRead(ctx, obj, OptionsIn(opts))
	if err != nil {
		return err
	}
	key = r.key(key)
	if err := r.openForRead(ctx, key.Namespace, false); err != nil {
		return err
	}
	c.watcher.use(r.id(key))
	if r.store == nil {
		return r.getPolled(ctx, key, obj, opts)
	}

	i := r.watchObject(key)
	cached, believed := c.watcher.consult(r.store, key)
	switch {
	case cached == nil && r.store.scope.in(key.Namespace).filtered() && (r.alwaysLive() || !r.keepsToSelectors(key)):
		// The object is outside the selector, or may be when it comes, and no event would say so.
		r.store = nil
		err = r.getPolled(ctx, key, obj, opts)
	case r.alwaysLive():
		err = r.getVisible(ctx, key, obj, opts)
	case !believed || cached == nil && r.inStep:
		err = r.getAhead(ctx, key, obj, opts)
	case cached == nil && !r.wrapped:
		err = r.notFound(key)
	case r.feed.slim:
		err = r.getBody(ctx, i, cached, obj)
	default:
		err = c.Client.Get(ctx, key, obj, opts...)
	}
	if r.store != nil && r.feed.slim && apierrors.IsForbidden(err) && !r.Untracked {
		// The kind can be watched but not fetched, and no event says when that is granted.
		err = r.getPolled(ctx, key, obj, opts)
	}
	i.saw(versionOf(obj, err))
	return err
}

// Load reads the reconciled object itself, which its subscription watches
// already. Whatever the cache leaves out is not ours, so a miss is final.
func (c *Client) Load(ctx context.Context, s *Subscription, key client.ObjectKey, obj client.Object) error {
	f := s.feedFor(key)
	if f == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: s.kind.gvk.Group, Resource: s.kind.gvk.Kind}, key.Name)
	}
	r, err := c.route(ctx, obj, Options{Untracked: true})
	if err != nil {
		return err
	}
	key, r.inStep = r.key(key), true
	c.watcher.mu.Lock()
	c.watcher.claims.self = r.id(key).hash()
	c.watcher.mu.Unlock()

	if r.use(f, f.open(ctx)); r.store == nil {
		// Only an object that the feed once had is known to be ours.
		if last := r.state.store; last == nil || last.peek(key) == nil || r.skipsWrapper() {
			return r.state.err
		}
		return r.getVisible(ctx, key, obj, nil)
	}
	switch cached, believed := c.watcher.consult(r.store, key); {
	case cached == nil:
		return r.notFound(key)
	case believed && (f.slim || s.kind.form == untyped): // the manager's client would ask the server for an Unstructured
		r.copyInto(obj, cached)
		return nil
	case f.slim || !r.cached:
		return r.getVisible(ctx, key, obj, nil)
	case believed:
		return c.Client.Get(ctx, key, obj)
	}
	return r.getAhead(ctx, key, obj, nil)
}

func (r *route) notFound(key client.ObjectKey) error {
	return apierrors.NewNotFound(r.gvr.GroupResource(), key.Name)
}

// getLive asks the server, and notes the answer if the feed may be behind it.
func (r *route) getLive(ctx context.Context, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	err := r.getError(r.server().Get(ctx, key, obj, opts...))
	if err == nil {
		obj.GetObjectKind().SetGroupVersionKind(r.gvk) // as a cache does
		r.note(key, obj)
	} else if apierrors.IsNotFound(err) {
		r.note(key, nil)
	}
	return err
}

// note records in the ledger what the server said of an object (nil if it is absent), unless the feed shows the
// same.
func (r *route) note(key client.ObjectKey, obj client.Object) {
	var cached client.Object
	if r.store != nil {
		cached = r.store.peek(key)
	}
	if r.store != nil && versionIn(cached) != versionIn(obj) || r.watcher.knows(r.id(key)) {
		r.learn(key, versionIn(obj), cmp.Or(obj, cached), nil)
	}
}

// learn enters an object's version in the ledger, with the echo that will tell of it.
func (r *route) learn(key client.ObjectKey, version string, obj client.Object, e *echo) {
	r.watcher.learn(r.id(key), version, r.since, func(n *entry) {
		if obj != nil {
			n.uid = obj.GetUID()
		}
		if r.store != nil && !r.Untracked && !r.store.scope.filtered() {
			n.awaited = r.feed
		}
		if e != nil && !slices.Contains(n.echoes, *e) {
			n.echoes = append(n.echoes, *e)
		} else if last := len(n.echoes) - 1; last >= 0 && n.echoes[last].to != version {
			n.echoes = nil // we know of something later
		}
	})
}

// getVisible is getLive for an object that the manager's client might not show.
func (r *route) getVisible(ctx context.Context, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	return r.vet(ctx, key, obj, func(into client.Object) error { return r.getLive(ctx, key, into, opts) })
}

// getAhead reads an object that the cache may be behind on.
func (r *route) getAhead(ctx context.Context, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	if !r.skipsWrapper() {
		return r.getVisible(ctx, key, obj, opts)
	}
	if err := r.awaitCache(ctx, key); err != nil {
		return err
	}
	return r.cluster.cluster.GetClient().Get(ctx, key, obj, opts...)
}

// awaitCache returns nil once the cache has caught up with the server on an object. A live read will not do: the
// author's wrapper decides what a pass may see, and it reads only the cache.
func (r *route) awaitCache(ctx context.Context, key client.ObjectKey) error {
	if current, err := r.getSelected(ctx, key); err != nil {
		return err
	} else if current == nil {
		r.note(key, nil)
	}
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	if until(ctx, 5*time.Millisecond, func() bool { _, believed := r.watcher.consult(r.store, key); return believed }) {
		return nil
	}
	return r.errLagging(key)
}

func (r *route) errLagging(key client.ObjectKey) error {
	return apierrors.NewConflict(r.gvr.GroupResource(), key.Name, errors.New("the cache is behind the API server"))
}

// getSelected returns an object from the server, or nil if it is absent or outside the cache's selectors.
func (r *route) getSelected(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	obj := r.cluster.newObject(r.kind)
	if err := r.getLive(ctx, key, obj, nil); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if selected, err := r.selects(ctx, obj); !selected {
		return nil, err
	}
	return obj, nil
}

func (r *route) getPolled(ctx context.Context, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	cluster, server, k := r.cluster, r.server(), r.metadata()
	if r.wrapped && !r.cached {
		k = r.kind // in any other form the wrapper might read a cache
	}
	i := r.poll(fmt.Sprint("get ", k, " ", key), func(ctx context.Context) string {
		current := cluster.newObject(k)
		return versionOf(current, k.getError(server.Get(ctx, key, current)))
	})
	err := r.vet(ctx, key, obj, func(into client.Object) error {
		err := r.getLive(ctx, key, into, opts)
		i.saw(cmp.Or(versionOf(into, err), denied))
		return err
	})
	if r.Untracked {
		return err
	}
	return awaitAccess(err)
}
