package belay

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/belay-k8s/belay/internal/loop"
	"github.com/belay-k8s/belay/internal/policy"
	"github.com/belay-k8s/belay/internal/status"
)

// Builder describes a controller. Nothing happens until [Builder.Complete].
type Builder[T client.Object] struct {
	mgr    manager.Manager
	config loop.Config[T]
}

// For starts to describe a controller for the kind T, which is a pointer such as *v1.Database. The name, such as
// example.com/database, labels the controller's logs, events and metrics. By default it is also the finalizer.
func For[T client.Object](mgr manager.Manager, name string) *Builder[T] {
	return &Builder[T]{mgr: mgr, config: loop.Config[T]{Name: name, Finalizer: name}}
}

// ForKind is [For] for a kind that has no Go type. Its schema must keep status.conditions and
// status.observedGeneration, unless you call [Builder.OnlyConditions].
func ForKind(mgr manager.Manager, name string, kind schema.GroupVersionKind) *Builder[*unstructured.Unstructured] {
	b := For[*unstructured.Unstructured](mgr, name)
	b.config.Kind = kind
	return b
}

// A Protection keeps something that a controller's cleanup will need. [github.com/belay-k8s/belay/inuse.Keep] makes
// one, and few programs need to write their own.
//
// Belay calls the Protection once, when the controller is set up. It then calls the returned check on each object
// that a pass gets, except during cleanup. If the check returns an error, so does the read.
type Protection[T client.Object] func(Description[T]) (check func(ctx context.Context, c Client, obj T, read client.Object) error, err error)

// Description is what a [Protection] is told of its controller.
type Description[T client.Object] struct {
	Manager          manager.Manager
	Finalizer        string
	FormerFinalizers []string
	// CleansUp reports whether the cleanup would run if an object were deleted.
	CleansUp func(T) bool
}

// Protect keeps something that the cleanup will need, such as a credential.
func (b *Builder[T]) Protect(p Protection[T]) *Builder[T] {
	b.config.Protections = append(b.config.Protections, func(c *loop.Config[T]) (loop.ReadCheck[T], error) {
		check, err := p(Description[T]{b.mgr, c.Finalizer, c.FormerFinalizers, c.WillCleanUp})
		return func(ctx context.Context, c *loop.Client, obj T, read client.Object) error {
			return check(ctx, c, obj, read)
		}, err
	})
	return b
}

// Reconcile sets the function that runs for an object that is not being deleted.
func (b *Builder[T]) Reconcile(f Func[T]) *Builder[T] {
	b.config.Reconcile = f.internal()
	return b
}

// Steps adds work that is done once and in order, such as the stages of a drain. The steps run after Reconcile has
// returned nil, or at once if there is no Reconcile, and the object is Ready after the last. By default a finished
// step never runs again, even for a new spec; see [Builder.StepsPer].
func (b *Builder[T]) Steps(steps ...Stage[T]) *Builder[T] {
	for _, s := range steps {
		b.config.Steps = append(b.config.Steps, s.step)
	}
	return b
}

// StepsPer runs the [Builder.Steps] again, from the first, whenever the key changes. Take the key from the spec,
// such as a version. The object is not Ready until the steps have finished for the new key.
func (b *Builder[T]) StepsPer(key func(T) string) *Builder[T] {
	b.config.StepsKey = key
	return b
}

// Summarize keeps status fields of your own, such as a printed phase, in line with the conditions. Belay calls set
// whenever it works out the conditions. It must only set fields of obj's status.
func (b *Builder[T]) Summarize(set func(obj T, s Summary)) *Builder[T] {
	b.config.Summarize = func(obj T, state State, reason, message string) { set(obj, Summary{state, reason, message}) }
	return b
}

// Cleanup adds the steps that run, in order, when an object is deleted. Only a
// controller with cleanup puts a finalizer on its objects.
func (b *Builder[T]) Cleanup(steps ...Stage[T]) *Builder[T] {
	for _, s := range steps {
		b.config.Cleanup = append(b.config.Cleanup, s.step)
	}
	return b
}

// CleanupIf says which objects have cleanup. By default all do. The others carry no finalizer, and skip the steps.
//
// Decide by the object's spec, and not by what has been made for it: if an object is deleted before a pass has seen
// the answer turn true, it is not cleaned up.
func (b *Builder[T]) CleanupIf(needed func(T) bool) *Builder[T] {
	b.config.CleanupIf = needed
	return b
}

// CleanupWhere is [Builder.CleanupIf] for the objects whose field has one of the values. Name the field as for
// [Builder.OnlyWhere]. Unlike a function, this test can be part of a [FinalizerPolicy].
func (b *Builder[T]) CleanupWhere(field string, values ...string) *Builder[T] {
	b.config.CleanupWhere = append(b.config.CleanupWhere, policy.Where{Field: field, Values: values})
	return b
}

// Coalesce limits how often dependencies wake an object. Use it for an object that sums up many others, and would
// otherwise write its status as fast as they change. By default every change runs a pass at once.
//
// With Coalesce, the first five changes in a row do, and after that there is one pass in each interval. No change is
// lost. A change to the object itself, and a deadline, are never delayed.
func (b *Builder[T]) Coalesce(interval time.Duration) *Builder[T] {
	b.config.Coalesce = interval
	return b
}

// Finalizer sets the finalizer's name, which defaults to the controller's. Belay replaces any of the former names
// that it finds on an object. It also stores an object's progress under these names, so when you rename a
// controller, give its old name here.
func (b *Builder[T]) Finalizer(name string, former ...string) *Builder[T] {
	b.config.Finalizer, b.config.FormerFinalizers = name, former
	return b
}

// SharedFinalizer is [Builder.Finalizer] for a name that other controllers put on their own objects of
// the kind. An object that [Builder.Only] rejects is left alone even if it has that finalizer.
func (b *Builder[T]) SharedFinalizer(name string) *Builder[T] {
	b.config.SharedFinalizer = true
	return b.Finalizer(name)
}

// Only limits the controller to the objects for which ours returns true. By default it has them all. The others get
// no pass, no finalizer and no status. If an object stops being ours while it carries our finalizer, it is still
// cleaned up when it is deleted.
func (b *Builder[T]) Only(ours func(T) bool) *Builder[T] {
	b.config.Only = ours
	return b
}

// OnlyWhere is [Builder.Only] for the objects whose field has one of the values. The field must be a string, and is
// named as in the object's YAML: "spec.className", or "metadata.labels.example.com/team". An absent field counts as
// empty. If you call OnlyWhere several times, an object must meet every test. Unlike a function, these tests can be
// part of a [FinalizerPolicy].
func (b *Builder[T]) OnlyWhere(field string, values ...string) *Builder[T] {
	b.config.OnlyWhere = append(b.config.OnlyWhere, policy.Where{Field: field, Values: values})
	return b
}

// OnlyMetadata is for a controller of Secrets or ConfigMaps that needs none of
// their data. They are not cached whole, and a pass gets just their metadata,
// with no annotations but Belay's three. It makes no difference to other kinds.
//
// By default the manager's namespaces are watched. If you name others, a Role in each of those is enough.
func (b *Builder[T]) OnlyMetadata(namespaces ...string) *Builder[T] {
	b.config.OnlyMetadata, b.config.Namespaces = true, namespaces
	return b
}

// PauseIf pauses an object, as [AnnotationPaused] does, for as long as the function returns a reason that is not
// empty. The function runs before the finalizer is stored, so it must only read.
func (b *Builder[T]) PauseIf(paused func(ctx context.Context, c Client, obj T) (why string, err error)) *Builder[T] {
	b.config.PauseIf = func(ctx context.Context, c *loop.Client, obj T) (string, error) { return paused(ctx, c, obj) }
	return b
}

// Deadline sets how long a wait, an error or a step may last before the object
// is Stalled. Defaults to 10 minutes.
func (b *Builder[T]) Deadline(d time.Duration) *Builder[T] {
	b.config.Deadline = d
	return b
}

// AdaptConditions lets Belay use a status.conditions whose items are a type of your own. That type must have the
// JSON fields type, status, reason, message and lastTransitionTime. By default Belay expects a []metav1.Condition.
func (b *Builder[T]) AdaptConditions() *Builder[T] { return b.Conditions(status.Adapt[T]()) }

// Conditions tells Belay how to read and write conditions that [Builder.AdaptConditions] cannot handle, because they
// have another shape or are in another field of the status.
func (b *Builder[T]) Conditions(get func(T) []metav1.Condition, set func(T, []metav1.Condition)) *Builder[T] {
	b.config.GetConditions, b.config.SetConditions = get, set
	return b
}

// OnlyConditions is for a kind that the controller does not own, such as Pods. Belay then writes only the named ones
// of its conditions, or none, and leaves status.observedGeneration alone. By default it writes them all.
//
// Without [ConditionProgress], Belay can keep its clocks only in memory, so [Builder.Complete] refuses
// [Builder.Steps] and [Stage.GiveUpAfter].
func (b *Builder[T]) OnlyConditions(types ...string) *Builder[T] {
	b.config.Foreign, b.config.OnlyConditions = true, types
	return b
}

// Index adds a field index, for lists with client.MatchingFields. Unlike the
// manager's IndexField it waits until the kind can be watched, so a missing CRD
// or permission does not stop the manager. Controllers that share an index must
// pass the same function.
func (b *Builder[T]) Index(obj client.Object, field string, values client.IndexerFunc) *Builder[T] {
	b.config.Indexes = append(b.config.Indexes, loop.Index{Object: obj, Field: field, Values: values})
	return b
}

// Owns runs a pass when an object of obj's kind changes, for the object that controls it. You rarely need it, since
// Belay already watches whatever a pass reads or writes.
func (b *Builder[T]) Owns(obj client.Object, predicates ...predicate.Predicate) *Builder[T] {
	b.config.Watches = append(b.config.Watches, loop.Watch{Object: obj, Predicates: predicates})
	return b
}

// Watches is controller-runtime's Watches, started once the kind can be watched.
// The handler sees whole objects, so watching Secrets this way caches them all.
func (b *Builder[T]) Watches(obj client.Object, h handler.EventHandler, predicates ...predicate.Predicate) *Builder[T] {
	b.config.Watches = append(b.config.Watches, loop.Watch{Object: obj, Handler: h, Predicates: predicates})
	return b
}

// WatchesRawSource is controller-runtime's WatchesRawSource.
func (b *Builder[T]) WatchesRawSource(src source.Source) *Builder[T] {
	b.config.Sources = append(b.config.Sources, src)
	return b
}

// WithPredicates filters events on the controller's own kind. Deletion and
// Belay's annotations always get through.
func (b *Builder[T]) WithPredicates(predicates ...predicate.Predicate) *Builder[T] {
	b.config.Predicates = append(b.config.Predicates, predicates...)
	return b
}

// WithOptions sets controller-runtime's options for the controller. MaxConcurrentReconciles defaults to the
// manager's, or else to 16, and ReconciliationTimeout to the manager's, or else to 2 minutes. Belay schedules
// retries itself, so [Builder.Complete] refuses RateLimiter and NewQueue.
func (b *Builder[T]) WithOptions(options controller.Options) *Builder[T] {
	b.config.Options = options
	return b
}

// Complete checks the description and adds the controller to the manager.
func (b *Builder[T]) Complete() error {
	if err := loop.Add(b.mgr, b.config); err != nil {
		return fmt.Errorf("setting up controller %q: %w", b.config.Name, err)
	}
	return nil
}
