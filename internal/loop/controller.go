package loop

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/policy"
	"github.com/belay-k8s/belay/internal/shard"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

type loop[T client.Object] struct {
	Config[T]
	objects

	gvk        schema.GroupVersionKind
	access     *status.Access[T]
	cluster    *track.Cluster
	recorder   events.EventRecorder
	eventPace  *rate.Limiter
	log        logr.Logger
	plan       state.Plan
	readChecks []ReadCheck[T]
	troubles   lane
	shard      *shard.Shard
	// visits counts, by key, those under way in a shard. byKeyMu guards it.
	visits map[client.ObjectKey]int

	watches []watch
	mu      sync.Mutex
	// blocked holds, by watch, the missing permission or CRD that keeps it from starting.
	blocked []error
}

// Add checks a description, and adds its controller to the manager.
func Add[T client.Object](mgr manager.Manager, config Config[T]) error {
	gvk, err := config.kind(mgr.GetScheme())
	if err != nil {
		return err
	}
	l := &loop[T]{Config: config, gvk: gvk, access: status.NewAccess(config.GetConditions, config.SetConditions), troubles: make(lane, laneWidth)}
	if err := l.check(l.access); err != nil {
		return err
	}
	if err := l.compileWheres(); err != nil {
		return err
	}
	for _, setUp := range l.Protections {
		check, err := setUp(&l.Config)
		if err != nil {
			return err
		}
		l.readChecks = append(l.readChecks, check)
	}
	l.byKey, l.ghosts = map[client.ObjectKey]*object{}, map[client.ObjectKey][]*object{}
	l.cluster = track.Shared(mgr)
	policy.Tell(mgr, func() policy.Controller { return config.describe(gvk, l.cluster) })
	l.recorder, l.eventPace = mgr.GetEventRecorder(l.Name), rate.NewLimiter(eventsPerSecond, eventBurst)
	l.metrics = &metrics{controller: l.Name}
	for _, step := range slices.Concat(l.Steps, l.Cleanup) {
		l.metrics.expectAbandoned(step.Name)
	}
	l.log = mgr.GetLogger().WithValues("controller", l.Name, "controllerGroup", l.gvk.Group, "controllerKind", l.gvk.Kind)
	if !l.Foreign && !l.access.HasObservedGeneration() {
		l.log.Info("Add status.observedGeneration, with the default -1: without it kstatus takes an object that is new or just edited for a finished one")
	}

	for _, index := range l.Indexes {
		if err := l.cluster.Index(index.Object, index.Field, index.Values); err != nil {
			return fmt.Errorf("index %q: %w", index.Field, err)
		}
	}
	if err := l.subscribe(); err != nil {
		return err
	}

	options, defaults := l.Options, mgr.GetControllerOptions()
	options.MaxConcurrentReconciles = cmp.Or(options.MaxConcurrentReconciles,
		defaults.GroupKindConcurrency[l.gvk.GroupKind().String()], defaults.MaxConcurrentReconciles, defaultWorkers)
	// The limit is on the author's code alone: status must still be saved after it.
	l.plan, options.ReconciliationTimeout = l.Config.plan(cmp.Or(options.ReconciliationTimeout, defaults.ReconciliationTimeout, defaultTimeout)), -1
	options.NewQueue = l.newQueue
	l.standby.Store(ptr.Deref(cmp.Or(options.EnableWarmup, defaults.EnableWarmup), false))
	if options.LogConstructor == nil {
		options.LogConstructor = l.logger
	}
	b := builder.ControllerManagedBy(mgr).Named(l.Name).WithOptions(options).WatchesRawSource(&eventSource[T]{loop: l})
	for _, src := range l.Sources {
		b = b.WatchesRawSource(src)
	}
	return b.Complete(l)
}

func (l *loop[T]) logger(req *reconcile.Request) logr.Logger {
	if req == nil {
		return l.log
	}
	return l.log.WithValues(l.gvk.Kind, klog.KRef(req.Namespace, req.Name), "namespace", req.Namespace, "name", req.Name)
}
