package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/decide"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

type loop[T client.Object] struct {
	Config[T]
	objects

	gvk      schema.GroupVersionKind
	access   *status.Access[T]
	cluster  *track.Cluster
	recorder events.EventRecorder
	log      logr.Logger
	timeout  time.Duration

	// reported is the set of condition types that any pass has given to Report.
	reported sync.Map

	watches []watch
	mu      sync.Mutex
	// blocked holds, by watch, the missing permission or CRD that keeps it from starting.
	blocked []error
}

// Add checks a description, and adds its controller to the manager.
func Add[T client.Object](mgr manager.Manager, config Config[T]) error {
	if err := checkKind[T](mgr.GetScheme()); err != nil {
		return err
	}
	l := &loop[T]{Config: config, access: status.NewAccess(config.GetConditions, config.SetConditions)}
	if err := l.check(l.access); err != nil {
		return err
	}
	l.gvk, _ = apiutil.GVKForObject(NewObject[T](), mgr.GetScheme()) // checkKind has tried it
	l.Deadline = cmp.Or(l.Deadline, DefaultDeadline)
	l.cluster = track.Shared(mgr)
	l.recorder = mgr.GetEventRecorder(l.Name)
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
	l.timeout, options.ReconciliationTimeout = cmp.Or(options.ReconciliationTimeout, defaults.ReconciliationTimeout, defaultTimeout), -1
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

// Reconcile implements reconcile.Reconciler. The error that it returns is only
// logged and counted: the object's own alarm brings it back.
func (l *loop[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	o := l.obtain(req.NamespacedName)
	causes := o.takeCauses()
	var err error
	// A panic here is in one of the author's small functions, such as Only.
	failure := Recovering(ctx, func() error {
		obj := NewObject[T]()
		if err := l.cluster.Client(o.watcher, false).Load(ctx, l.own, o.key, obj); apierrors.IsNotFound(err) {
			l.forget(o)
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the object: %w", err)
		}
		err = l.visit(ctx, o, obj, causes)
		return nil
	})
	if failure != nil {
		o.memory.Fail(l.clock.Now(), clock.Jitter())
		o.rest(causes, o.memory.Next)
	}
	return reconcile.Result{Priority: ptr.To(ownRetry)}, cmp.Or(failure, err)
}

// visit runs a pass over an object if it is ours and its time has come.
func (l *loop[T]) visit(ctx context.Context, o *object, obj T, causes track.Cause) (err error) {
	switch {
	case !o.claim(obj.GetUID()):
		l.forget(o)
		l.obtain(o.key).wake(causeCreated)
		return nil
	case o.released: // a lagging cache may still show our finalizer
		return nil
	case !l.ours(obj):
		l.forget(o)
		return nil
	}

	seen := fingerprintOf(obj)
	causes |= o.fingerprint.causes(seen)
	if !o.known {
		causes |= causeCreated
	} else if late := causes & (causeCreated | causeStartup); late != 0 {
		causes ^= late // the first pass had begun when the event came
		if !o.hasRead(obj.GetResourceVersion()) {
			causes |= causeChanged
		}
	}
	now := l.clock.Now()
	if clock.Due(o.memory.Deadline, now) {
		causes |= causeDeadline
	}
	admission := decide.Admit(now, o.memory, trigger(causes, seen, l.Coalesce))
	o.memory = admission.Memory
	switch admission.Verdict {
	case decide.Rest:
		o.rest(causes, admission.Until)
	case decide.Escalate:
		err = l.newPass(o, obj, now).escalate(ctx)
		o.wake(causes) // to be admitted afresh
	case decide.Run:
		if o.known && o.fingerprint.retry != seen.retry {
			ctx = outcome.Force(ctx)
		}
		o.known, o.fingerprint = true, seen
		l.metrics.passRan(causes)
		err = l.newPass(o, obj, now).run(ctx)
	}
	return err
}

// ours reports whether there is anything for the controller to do to obj.
func (l *loop[T]) ours(obj T) bool {
	mine := func() bool { return l.Only == nil || l.Only(obj) }
	if obj.GetDeletionTimestamp() == nil {
		return mine()
	}
	// A former name may be one that someone else still uses.
	return controllerutil.ContainsFinalizer(obj, l.Finalizer) || slices.ContainsFunc(obj.GetFinalizers(), l.isOurFinalizer) && mine()
}
