package oke

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oracle/oci-go-sdk/v65/containerengine"
	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

// pool is what is known of one node pool. Of its locks, only turn is held across a call to OKE.
type pool struct {
	id string
	// turn is held for the whole of a change, so that concurrent ones add up.
	turn chan struct{}

	// view is nil until the pool has been read.
	view     atomic.Pointer[view]
	template atomic.Pointer[corev1.Node]
	owner    atomic.Pointer[owner]
	// benched is the number of the autoscaler's loop that the pool sits out, or zero.
	benched atomic.Int64

	mu sync.Mutex
	// ticks counts reads as they begin, and changes as they are accepted. A read that began before newest is ignored.
	ticks, newest uint64
	// promised is the size after our last change. It stands while reads show one of the superseded sizes.
	promised   int32
	superseded []int32
	// leaving are the nodes whose removal was accepted.
	leaving []string
	// writtenOff are the placeholders that the autoscaler has deleted, and that OKE's size still counts.
	writtenOff []string
	// undeleted are the machines that the autoscaler has asked to delete, and that are still listed. Each has the time
	// of the first refresh after that request, or zero until there has been one.
	undeleted map[string]time.Time
	refreshed time.Time
	// doubt is a resize whose reply was lost, until the autoscaler has seen its result.
	doubt       *change
	requests    []workRequest
	workFailure string
}

// owner is the OKENodePool that offers a pool.
type owner struct {
	name string
	wake func()
}

// change takes a pool from one size to another, and names the nodes that go.
type change struct {
	from, to int32
	nodes    []string
	// again sends a size that does not change, which asks OKE to try once more for the nodes that it lacks.
	again bool
}

// workRequest is a change that OKE is carrying out.
type workRequest struct {
	// id is empty if the reply that held it was lost.
	id string
	// heard is when it was last known to be under way, or zero.
	heard time.Time
}

func newPool(id string, saved v1alpha1.OKENodePoolStatus) *pool {
	p := &pool{id: id, turn: make(chan struct{}, 1), undeleted: map[string]time.Time{}, workFailure: saved.WorkRequestError}
	for _, request := range saved.WorkRequests {
		p.requests = append(p.requests, workRequest{id: request})
	}
	return p
}

// ticket is how things stood when a read began.
type ticket struct {
	tick uint64
	// settled says that all our changes had ended, so that the read shows them.
	settled bool
}

func (p *pool) beginRead() ticket {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticks++
	return ticket{p.ticks, len(p.requests) == 0}
}

// observe takes in a read. A nil reading is a pool that was not found: it is withdrawn, but its last view is
// kept, since the autoscaler asks after a group until its next loop, and one failure there fails all groups.
func (p *pool) observe(t ticket, r *reading) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.view.Load()
	if t.tick < p.newest {
		return
	}
	p.newest = t.tick
	if r == nil {
		if last != nil {
			p.publish(last.reading, false)
		}
		return
	}
	if t.settled || !slices.Contains(p.superseded, r.size) { // ours has shown, or has failed, or someone else's has
		p.superseded = nil
	}
	if t.settled && r.listed() <= r.size { // the list has followed a smaller size
		p.leaving = nil // any that is still there was not removed after all
	}
	if p.doubt != nil && r.size == p.doubt.to {
		p.leaving = append(p.leaving, p.doubt.nodes...)
		p.doubt.nodes = nil
	}
	p.publish(r, r.unusable() == nil && r.raw.LifecycleState != containerengine.NodePoolLifecycleStateCreating)
}

// accept shows a change at once.
func (p *pool) accept(c change, request string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticks++
	p.newest, p.doubt = p.ticks, nil
	p.promised, p.superseded = c.to, append(p.superseded, c.from)
	p.leaving = append(p.leaving, c.nodes...)
	p.requests = append(p.requests, workRequest{id: request})
	last := p.view.Load()
	p.publish(last.reading, last.offered)
}

func (p *pool) publish(r *reading, offered bool) {
	v := &view{reading: r, offered: offered, target: max(r.size, 0), members: slices.Clone(r.nodes)}
	if len(p.superseded) > 0 {
		v.target = p.promised
	}
	v.idle = r.history.ended && len(p.requests) == 0
	v.fill(p.leaving)
	var still []string // one that has got a machine after all, or is gone, is forgotten
	for i, n := range v.members {
		if n.state != pb.State_DELETING && slices.Contains(p.writtenOff, n.id) {
			v.members[i].writtenOff, still = true, append(still, n.id)
		}
	}
	p.writtenOff = still
	maps.DeleteFunc(p.undeleted, func(id string, _ time.Time) bool { return !r.hasMachine(id) })
	p.view.Store(v)
}

// stuckAfter outlasts a pool that is only busy. With the two minutes for which the autoscaler
// keeps a list of instances, it is well within the default --max-node-provision-time.
const stuckAfter = 5 * time.Minute

// noteDeletion takes in a request to delete a node, which may fail at once or in its work request.
func (p *pool) noteDeletion(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, noted := p.undeleted[id]; !noted && p.view.Load().hasMachine(id) {
		p.undeleted[id] = time.Time{}
	}
}

// stuck reports whether the autoscaler has long been trying to delete a machine.
func (p *pool) stuck(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	since := p.undeleted[id]
	return !since.IsZero() && p.refreshed.Sub(since) >= stuckAfter
}

// writeOff hides placeholders from the autoscaler, and takes them off the size that it is told.
func (p *pool) writeOff(ids []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.view.Load()
	p.writtenOff = append(p.writtenOff, ids...)
	p.publish(last.reading, last.offered)
}

// revive undoes writeOff for as many placeholders as it takes for the autoscaler to be told the size that it wants.
func (p *pool) revive(wanted int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.view.Load()
	p.writtenOff = p.writtenOff[:min(len(p.writtenOff), int(max(last.target-wanted, 0)))]
	p.publish(last.reading, last.offered)
}

// setDoubt notes a resize whose reply was lost, or with nil that the matter is closed.
func (p *pool) setDoubt(c *change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doubt = c
}

// baseline returns the size from which the autoscaler is counting. That is the size that it would be told, less an
// increase that seemed to fail, was made after all, and has not been shown to it yet.
func (p *pool) baseline(v *view) int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doubt != nil && p.doubt.to == v.target {
		return min(p.doubt.from, v.target) - v.writtenOff()
	}
	return v.wanted()
}

// told notes the target that the autoscaler was given.
func (p *pool) told(target int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doubt != nil && p.doubt.from != target {
		p.doubt = nil
	}
}

// work returns the IDs of the work requests under way, oldest first, and the last failure.
func (p *pool) work() (ids []string, failure string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, request := range p.requests {
		if request.id != "" {
			ids = append(ids, request.id)
		}
	}
	return ids, p.workFailure
}

// advance takes in how a work request stands. It returns true once, when the request has ended.
func (p *pool) advance(id string, news progress) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.requests, func(r workRequest) bool { return r.id == id })
	if i < 0 {
		return false
	}
	if news.ended {
		p.requests, p.workFailure = slices.Delete(p.requests, i, i+1), news.failure
		return true
	}
	for i := range p.requests {
		if p.requests[i].id != "" { // the later ones are not asked after until this has ended
			p.requests[i].heard = time.Time{}
		}
	}
	return false
}

// silenceLimit is how long a change is believed without word of its work request. After that, reads alone count.
const silenceLimit = 5 * time.Minute

// expire tells the pool the time, at each refresh.
func (p *pool) expire(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refreshed = now
	for id, since := range p.undeleted {
		if since.IsZero() {
			p.undeleted[id] = now
		}
	}
	for i := range p.requests {
		if p.requests[i].heard.IsZero() {
			p.requests[i].heard = now
		}
	}
	p.requests = slices.DeleteFunc(p.requests, func(r workRequest) bool { return now.Sub(r.heard) >= silenceLimit })
}
