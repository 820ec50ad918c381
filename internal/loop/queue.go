package loop

import (
	"math"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/stoppable"
	"github.com/belay-k8s/belay/internal/track"
)

// ownRetry marks the requeue that controller-runtime makes after an error, so that the queue can drop it.
const ownRetry = math.MinInt

// outerQueue is the queue as controller-runtime and the author's handlers see it. What they add counts as a watch's
// event, and so cannot bypass the backoff.
type outerQueue struct {
	*stoppable.Queue
	all *objects
	// event is the one that a handler was called for, if any.
	event *track.Event
}

func (all *objects) newQueue(name string, _ workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	all.queue = &stoppable.Queue{PriorityQueue: priorityqueue.New[reconcile.Request](name)}
	return outerQueue{Queue: all.queue, all: all}
}

func (q outerQueue) Get() (reconcile.Request, bool) {
	req, _, shutdown := q.GetWithPriority()
	return req, shutdown
}

// GetWithPriority is called by workers alone, so the first call ends a standby.
func (q outerQueue) GetWithPriority() (reconcile.Request, int, bool) {
	if q.all.standby.Load() && q.all.standby.Swap(false) {
		for _, o := range q.all.list() {
			o.wake(o.takeCauses())
		}
	}
	return q.Queue.GetWithPriority()
}

func (q outerQueue) Add(req reconcile.Request)            { q.AddWithOpts(priorityqueue.AddOpts{}, req) }
func (q outerQueue) AddRateLimited(req reconcile.Request) { q.Add(req) }

func (q outerQueue) AddAfter(req reconcile.Request, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, req)
}

func (q outerQueue) AddWithOpts(opts priorityqueue.AddOpts, reqs ...reconcile.Request) {
	if ptr.Deref(opts.Priority, 0) == ownRetry {
		return // the object's alarm is set already
	}
	add := func() {
		for _, req := range reqs {
			if q.all.clusterScoped.Load() { // a cache ignores a stray namespace, so handlers get away with one
				req.Namespace = ""
			}
			if q.all.standby.Load() && q.all.own.Lacks(req.NamespacedName) {
				continue
			}
			o := q.all.obtain(req.NamespacedName)
			o.watcher.WokenBy(q.event)
			o.wakeWith(causeWatch, ptr.Deref(opts.Priority, 0))
		}
	}
	if opts.After > 0 {
		time.AfterFunc(opts.After, add)
	} else {
		add()
	}
}
