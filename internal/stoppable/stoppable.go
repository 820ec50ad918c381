// Package stoppable lets a busy priority queue be shut down. That of controller-runtime v0.23 and v0.24
// deadlocks if it is handing an item to a worker who leaves at that moment, and the manager then never stops.
package stoppable

import (
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A Queue sends its waiting workers away before it shuts down.
type Queue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	closing atomic.Bool
	// waiting is held, for reading, by each worker that waits for an item.
	waiting sync.RWMutex
}

// Of returns a queue that is safe to shut down: q itself, if it is or embeds a Queue.
func Of(q priorityqueue.PriorityQueue[reconcile.Request]) priorityqueue.PriorityQueue[reconcile.Request] {
	if _, is := q.(interface{ nudge() }); is {
		return q
	}
	return &Queue{PriorityQueue: q}
}

// nudge gives one waiting worker something to come back with.
func (q *Queue) nudge() { q.Add(reconcile.Request{}) }

// Get waits for an item.
func (q *Queue) Get() (_ reconcile.Request, shutdown bool) {
	req, _, shutdown := q.GetWithPriority()
	return req, shutdown
}

// GetWithPriority waits for an item.
func (q *Queue) GetWithPriority() (_ reconcile.Request, priority int, shutdown bool) {
	q.waiting.RLock()
	defer q.waiting.RUnlock()
	if !q.closing.Load() {
		req, priority, _ := q.PriorityQueue.GetWithPriority()
		if !q.closing.Load() {
			return req, priority, false
		}
		q.Done(req)
		q.nudge()
	}
	return reconcile.Request{}, 0, true
}

// ShutDown returns once no worker waits.
func (q *Queue) ShutDown() {
	q.closing.Store(true)
	q.nudge()
	q.waiting.Lock()
	defer q.waiting.Unlock()
	q.PriorityQueue.ShutDown()
}

// ShutDownWithDrain is ShutDown, as it is for the priority queue.
func (q *Queue) ShutDownWithDrain() { q.ShutDown() }
