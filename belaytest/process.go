package belaytest

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/belay-k8s/belay/internal/stoppable"
)

// process is one life of a trial's controller, from a start to a crash.
type process struct {
	manager.Manager
	tr *Trial
	// observed is false for the processes that play the surroundings.
	observed bool
	stop     func()

	mu     sync.Mutex
	queues []*clockedQueue
}

func (tr *Trial) launch() {
	options := tr.Options
	tr.working.Store(false)
	tr.process.Store(tr.run(&process{observed: true}, tr.tap.Wrap(tapped(tr.search.Config, tr.hideOtherRuns)), options, tr.setup))
}

func (tr *Trial) restart() {
	_ = tr.crash()
	tr.process.Load().stop()
	tr.change(func() { tr.crashed = false })
	tr.launch()
}

// resync runs the controller again. Its calls are no hot loop, since they were asked for.
func (tr *Trial) resync() {
	tr.change(func() { clear(tr.burst) })
	tr.process.Load().resync()
}

// Simulate runs controllers that play the controller's surroundings, such as [Workloads].
// They see the run's namespace, use its clock, and meet no faults, except that [FaultNotReady] and [FaultWorkloadDown] hold them up.
func (tr *Trial) Simulate(setup func(ctrl.Manager) error) {
	p := tr.run(&process{}, tapped(tr.search.cp.Config, tr.byPlayer), tr.defaultOptions(), setup)
	tr.players = append(tr.players, p)
	tr.Cleanup(p.stop)
}

func (tr *Trial) defaultOptions() ctrl.Options {
	return ctrl.Options{Scheme: tr.search.Scheme, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{tr.Namespace: {}}}}
}

func (tr *Trial) run(p *process, config *rest.Config, options ctrl.Options, setup func(ctrl.Manager) error) *process {
	var dead atomic.Bool
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if dead.Load() { // what a stopped manager leaves running must not act in the next life
				return nil, errCrashed
			}
			return next.RoundTrip(req)
		})
	})
	options = forTests(options)
	options.Logger = funcr.New(func(_, _ string) {}, funcr.Options{}) // a manager takes logr.Discard for none, and would use the suite's
	options.WebhookServer = idleServer{webhook.NewServer(webhook.Options{})}
	options.BaseContext = tr.Clock.Context
	options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return tr.search.mapper, nil }
	mgr, err := ctrl.NewManager(config, options)
	tr.Must(err)
	p.Manager, p.tr = mgr, tr
	tr.Must(setup(p))
	stop := runManager(mgr, func(err error) {
		if !dead.Load() {
			tr.fail("the manager stopped: %v", err)
		}
	})
	p.stop = func() {
		dead.Store(true)
		stop()
	}
	return p
}

type (
	queue    = workqueue.TypedRateLimitingInterface[reconcile.Request]
	limiter  = workqueue.TypedRateLimiter[reconcile.Request]
	newQueue = func(string, limiter) queue
)

func (p *process) GetClient() client.Client {
	if !p.observed {
		return p.Manager.GetClient()
	}
	return observedClient{p.Manager.GetClient(), p.tr}
}

// Add puts a controller's queue on the trial's clock, and observes its passes. Any other runnable is left as it is, and waits in real time.
func (p *process) Add(r manager.Runnable) error {
	if v := reflect.Indirect(reflect.ValueOf(r)); v.Kind() == reflect.Struct {
		if field := v.FieldByName("NewQueue"); field.CanSet() && field.Type() == reflect.TypeFor[newQueue]() {
			inner, _ := reflect.TypeAssert[newQueue](field)
			q := &clockedQueue{clock: p.tr.Clock, alarms: map[reconcile.Request]*queueAlarm{}, known: map[reconcile.Request]bool{}, onStart: func() {}}
			if do := v.FieldByName("Do"); p.observed && do.CanSet() && do.Type() == reflect.TypeFor[reconcile.Reconciler]() {
				next, _ := reflect.TypeAssert[reconcile.Reconciler](do)
				do.Set(reflect.ValueOf(p.tr.observe(next)))
				q.onStart = func() { p.tr.working.Store(true) }
			}
			p.mu.Lock()
			p.queues = append(p.queues, q)
			p.mu.Unlock()
			field.Set(reflect.ValueOf(func(name string, l limiter) queue {
				q.queue, q.limiter = inner(name, l), l
				if prioritised, ok := q.queue.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
					q.queue = stoppable.Of(prioritised)
				}
				return q
			}))
		}
	}
	return p.Manager.Add(r)
}

// idle reports whether every controller has started and has nothing to do.
func (p *process) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !slices.ContainsFunc(p.queues, func(q *clockedQueue) bool { return !q.started.Load() || q.working.Load() > 0 || q.Len() > 0 })
}

// resync runs every object that has had a pass once more, whatever filters the controller has.
func (p *process) resync() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range p.queues {
		q.mu.Lock()
		known := slices.Collect(maps.Keys(q.known))
		q.mu.Unlock()
		for _, req := range known {
			if !strings.Contains(req.Name, "/") { // no object has that name, so no watch would add it
				q.Add(req)
			}
		}
	}
}

// clockedQueue is a controller's own queue, with its delays on a Clock.
type clockedQueue struct {
	queue
	limiter limiter
	clock   *Clock
	onStart func()
	started atomic.Bool
	working atomic.Int64

	mu     sync.Mutex
	alarms map[reconcile.Request]*queueAlarm
	known  map[reconcile.Request]bool
}

type queueAlarm struct {
	at   time.Time
	stop func()
}

func (q *clockedQueue) AddAfter(req reconcile.Request, d time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: d}, req)
}

func (q *clockedQueue) AddRateLimited(req reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, req)
}

func (q *clockedQueue) AddWithOpts(opts priorityqueue.AddOpts, reqs ...reconcile.Request) {
	for _, req := range reqs {
		add := func() { q.Add(req) }
		if prioritised, ok := q.queue.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
			add = func() { prioritised.AddWithOpts(priorityqueue.AddOpts{Priority: opts.Priority}, req) }
		}
		delay := opts.After
		if opts.RateLimited {
			delay = q.limiter.When(req)
		}
		if delay <= 0 {
			add()
			continue
		}
		at := q.clock.Now().Add(delay)
		q.mu.Lock()
		if set := q.alarms[req]; set == nil || at.Before(set.at) {
			q.cancel(req)
			q.alarms[req] = &queueAlarm{at, q.clock.At(at, add)}
		}
		q.mu.Unlock()
	}
}

func (q *clockedQueue) cancel(req reconcile.Request) {
	if set := q.alarms[req]; set != nil {
		set.stop()
		delete(q.alarms, req)
	}
}

func (q *clockedQueue) GetWithPriority() (req reconcile.Request, priority int, shutdown bool) {
	if !q.started.Swap(true) {
		q.onStart()
	}
	if req, shutdown = q.Get(); !shutdown {
		q.working.Add(1)
		q.mu.Lock()
		defer q.mu.Unlock()
		q.known[req] = true
		q.cancel(req) // as in the real queue, an earlier run takes the place of a delayed one
	}
	return req, 0, shutdown
}

func (q *clockedQueue) Done(req reconcile.Request) {
	q.queue.Done(req)
	q.working.Add(-1)
}
