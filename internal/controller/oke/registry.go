package oke

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/api/v1alpha1"
)

// registry holds the pools that have an OKENodePool. Their specs stay in the manager's cache, so an edit, a
// pause or a deletion reaches the autoscaler at once, with no pass and no finalizer.
type registry struct {
	// cache is read only for a pool that has had a pass, so its informer is running.
	cache client.Reader

	mu    sync.RWMutex
	pools map[string]*pool
	// instances finds a node's pool. indexed holds the readings that it was made from.
	instances map[string]*pool
	indexed   map[*pool]*reading
	// orphans had no object at the last sweep.
	orphans   []*pool
	nextSweep time.Time
}

func newRegistry(cache client.Reader) *registry {
	return &registry{cache: cache, pools: map[string]*pool{}, instances: map[string]*pool{}, indexed: map[*pool]*reading{}}
}

// claim returns an object's pool, and the owner that it had before, if any.
func (r *registry) claim(obj *v1alpha1.OKENodePool, wake func()) (*pool, *owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pools[obj.Spec.NodePoolID]
	if p == nil {
		p = newPool(obj.Spec.NodePoolID, obj.Status)
		r.pools[p.id] = p
	}
	return p, p.owner.Swap(&owner{name: obj.Name, retry: obj.Annotations[belay.AnnotationRetry], wake: wake})
}

func (r *registry) get(id string) *pool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.pools[id]
}

func (r *registry) all() []*pool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.AppendSeq(make([]*pool, 0, len(r.pools)), maps.Values(r.pools))
}

func (r *registry) ofInstance(id string) *pool {
	if rest, ok := strings.CutPrefix(id, placeholderPrefix); ok {
		poolID, _, _ := strings.Cut(rest, "/")
		return r.get(poolID)
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.instances[id]
}

// index brings the look-up by instance in line with a pool's view.
func (r *registry) index(p *pool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v := p.view.Load(); v != nil && r.pools[p.id] == p {
		r.unindex(p)
		r.indexed[p] = v.reading
		for _, n := range v.nodes {
			r.instances[n.id] = p
		}
	}
}

func (r *registry) unindex(p *pool) {
	if old := r.indexed[p]; old != nil {
		for _, n := range old.nodes {
			delete(r.instances, n.id)
		}
		delete(r.indexed, p)
	}
}

// object reads a pool's OKENodePool into obj, which must not be changed, and reports whether there is one.
func (r *registry) object(ctx context.Context, p *pool, obj *v1alpha1.OKENodePool) bool {
	err := r.cache.Get(ctx, client.ObjectKey{Name: p.owner.Load().name}, obj, client.UnsafeDisableDeepCopy)
	return err == nil && obj.Spec.NodePoolID == p.id && obj.DeletionTimestamp == nil
}

// offered is object for a pool that the autoscaler may scale.
func (r *registry) offered(ctx context.Context, p *pool, obj *v1alpha1.OKENodePool) bool {
	if p == nil {
		return false
	}
	v := p.view.Load()
	return v != nil && v.offered && r.object(ctx, p, obj) && obj.Annotations[belay.AnnotationPaused] != "true"
}

// sweep frees the pools that have had no object for a minute or two, by when the autoscaler has forgotten them.
func (r *registry) sweep(ctx context.Context, now time.Time) {
	r.mu.Lock()
	due, before := !now.Before(r.nextSweep), r.orphans
	if due {
		r.nextSweep = now.Add(time.Minute)
	}
	r.mu.Unlock()
	if !due {
		return
	}
	var obj v1alpha1.OKENodePool
	orphans := slices.DeleteFunc(r.all(), func(p *pool) bool { return r.object(ctx, p, &obj) })

	r.mu.Lock()
	defer r.mu.Unlock()
	r.orphans = orphans
	for _, p := range before {
		if r.pools[p.id] == p && !r.object(ctx, p, &obj) && ctx.Err() == nil {
			r.unindex(p)
			delete(r.pools, p.id)
		}
	}
}
