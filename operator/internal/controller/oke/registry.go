package oke

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

// registry holds the pools that have an OKENodePool. Their specs come straight from the watch, so an edit, a
// pause or a deletion reaches the autoscaler at once, with no pass and no finalizer.
type registry struct {
	mu    sync.RWMutex
	pools map[string]*pool
	// sorted has the pools in the order of their IDs. It is replaced, never changed.
	sorted []*pool
	// objects are by name. Asking the cache would take most of a call's time.
	objects map[string]*object
	// instances finds a node's pool. indexed holds the readings that it was made from.
	instances map[string]*pool
	indexed   map[*pool]*reading
	// orphans had no object at the last sweep.
	orphans   map[*pool]bool
	nextSweep time.Time
}

// An object is the cache's own copy of an OKENodePool, and what the autoscaler is told of it. Neither may be changed.
type object struct {
	*v1alpha1.OKENodePool
	group *pb.Group
}

func newRegistry() *registry {
	return &registry{
		pools: map[string]*pool{}, objects: map[string]*object{},
		instances: map[string]*pool{}, indexed: map[*pool]*reading{},
	}
}

func (r *registry) seen(obj *v1alpha1.OKENodePool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects[obj.Name] = &object{obj, &pb.Group{Id: obj.Spec.NodePoolID, MinSize: obj.Spec.MinSize, MaxSize: obj.Spec.MaxSize, Debug: obj.Name}}
}

func (r *registry) gone(obj *v1alpha1.OKENodePool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.objects, obj.Name)
}

// claim returns an object's pool.
func (r *registry) claim(obj *v1alpha1.OKENodePool, wake func()) *pool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pools[obj.Spec.NodePoolID]
	if p == nil {
		p = newPool(obj.Spec.NodePoolID, obj.Status)
		r.pools[p.id] = p
		i, _ := slices.BinarySearchFunc(r.sorted, p.id, func(other *pool, id string) int { return strings.Compare(other.id, id) })
		r.sorted = slices.Insert(slices.Clip(r.sorted), i, p)
	}
	if former := p.owner.Swap(&owner{name: obj.Name, wake: wake}); former != nil && former.name != obj.Name {
		former.wake()
	}
	return p
}

func (r *registry) get(id string) *pool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.pools[id]
}

func (r *registry) all() []*pool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.sorted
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

// object returns a pool's OKENodePool, or nil.
func (r *registry) object(p *pool) *object {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.objectLocked(p)
}

func (r *registry) objectLocked(p *pool) *object {
	if obj := r.objects[p.owner.Load().name]; obj != nil && obj.Spec.NodePoolID == p.id && obj.DeletionTimestamp == nil {
		return obj
	}
	return nil
}

// offered returns a pool's OKENodePool if the autoscaler may scale the pool, and otherwise nil.
func (r *registry) offered(p *pool) *object {
	if v, obj := p.view.Load(), r.object(p); v != nil && v.offered && obj != nil && obj.Annotations[belay.AnnotationPaused] != "true" {
		return obj
	}
	return nil
}

// sweep frees the pools that have had no object for a minute or two, by when the autoscaler has forgotten them.
func (r *registry) sweep(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Before(r.nextSweep) {
		return
	}
	before := r.orphans
	r.nextSweep, r.orphans = now.Add(time.Minute), map[*pool]bool{}
	for _, p := range r.pools {
		switch {
		case r.objectLocked(p) != nil:
		case before[p]:
			r.unindex(p)
			delete(r.pools, p.id)
		default:
			r.orphans[p] = true
		}
	}
	r.sorted = slices.DeleteFunc(slices.Clone(r.sorted), func(p *pool) bool { return r.pools[p.id] == nil })
}
