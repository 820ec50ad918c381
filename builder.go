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

// For starts a controller for the kind T, a pointer such as *v1.Database. The
// name, such as example.com/database, labels its logs, events and metrics, and
// is its finalizer.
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

// A Protection is set up together with a controller. It returns a check of each object that a pass over obj
// gets outside cleanup, whose error becomes that of the read. [github.com/belay-k8s/belay/inuse.Keep] makes one.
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

// Steps adds a one-way sequence, such as a drain, that runs whenever Reconcile
// (if there is one) returns nil. A finished step does not run again, not for a new
// spec either, unless [Builder.StepsPer] says so. The object is Ready after the last.
func (b *Builder[T]) Steps(steps ...Stage[T]) *Builder[T] {
	for _, s := range steps {
		b.config.Steps = append(b.config.Steps, s.step)
	}
	return b
}

// StepsPer runs the [Builder.Steps] again, from the first, whenever the key changes. Take it
// from the spec, as with a version. Until they have ended for the new key, the object is not Ready.
func (b *Builder[T]) StepsPer(key func(T) string) *Builder[T] {
	b.config.StepsKey = key
	return b
}

// Summarize lets status fields of your own, such as a printed phase, follow the conditions.
// The function is called whenever those are worked out, and must only set fields of obj's status.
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

// CleanupIf says which objects have cleanup. The others carry no finalizer, and
// skip the steps. An object that is deleted before a pass has seen the answer
// turn true is not cleaned up, so decide by its spec, not by what has been made.
func (b *Builder[T]) CleanupIf(needed func(T) bool) *Builder[T] {
	b.config.CleanupIf = needed
	return b
}

// CleanupWhere is [Builder.CleanupIf] for the objects whose field has one of the values, as
// [Builder.OnlyWhere] tests that. Unlike a function, it can be part of a [FinalizerPolicy].
func (b *Builder[T]) CleanupWhere(field string, values ...string) *Builder[T] {
	b.config.CleanupWhere = append(b.config.CleanupWhere, policy.Where{Field: field, Values: values})
	return b
}

// Coalesce is for an object that sums up many others, and would otherwise run and
// write as fast as they change. What it read runs it at once up to five times in a
// row, and then once in each interval; no change is dropped. A change to the object
// itself, and a deadline, are never held back.
func (b *Builder[T]) Coalesce(interval time.Duration) *Builder[T] {
	b.config.Coalesce = interval
	return b
}

// Finalizer names the finalizer, and former names to take over. Defaults to the
// controller's name. What Belay stores of an object's progress goes by these names
// too, so give the old one here when you rename a controller.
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

// Only leaves alone the objects that are someone else's: they get no pass, no
// finalizer and no status. One that stops being ours while it carries our
// finalizer is still cleaned up when it is deleted.
func (b *Builder[T]) Only(ours func(T) bool) *Builder[T] {
	b.config.Only = ours
	return b
}

// OnlyWhere is [Builder.Only] for the objects whose field has one of the values. The field is a string, named as
// in the object's YAML: "spec.className", or "metadata.labels.example.com/team". One that is absent counts as
// empty. An object must pass every call. Unlike a function, it can be part of a [FinalizerPolicy].
func (b *Builder[T]) OnlyWhere(field string, values ...string) *Builder[T] {
	b.config.OnlyWhere = append(b.config.OnlyWhere, policy.Where{Field: field, Values: values})
	return b
}

// OnlyMetadata is for a controller of Secrets or ConfigMaps that needs none of
// their data. They are not cached whole, and a pass gets just their metadata,
// with no annotations but Belay's three. It makes no difference to other kinds.
//
// Namespaces, if you give any, are watched in place of the manager's, so a Role in each is enough.
func (b *Builder[T]) OnlyMetadata(namespaces ...string) *Builder[T] {
	b.config.OnlyMetadata, b.config.Namespaces = true, namespaces
	return b
}

// PauseIf halts an object as [AnnotationPaused] does, for as long as the function
// returns why. It runs before the finalizer is stored, so it must only read.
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

// AdaptConditions is for a status.conditions that is not a []metav1.Condition
// but has its fields type, status, reason, message and lastTransitionTime.
func (b *Builder[T]) AdaptConditions() *Builder[T] { return b.Conditions(status.Adapt[T]()) }

// Conditions is for conditions of any other shape, or in another field of the status.
func (b *Builder[T]) Conditions(get func(T) []metav1.Condition, set func(T, []metav1.Condition)) *Builder[T] {
	b.config.GetConditions, b.config.SetConditions = get, set
	return b
}

// OnlyConditions is for a kind that the controller does not own. Belay writes
// only these of its conditions, or none, and leaves status.observedGeneration
// alone. Without [ConditionProgress] clocks are kept in memory, so
// [Builder.Steps] and [Stage.GiveUpAfter] are refused.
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

// Owns runs an object when one that it controls changes. What a pass reads or
// writes is watched already, so this is rarely needed.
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

// WithOptions sets controller-runtime's options. Unless they or the manager's say
// otherwise there are 16 workers, and ReconciliationTimeout is 2 minutes. Belay
// paces retries itself, so RateLimiter and NewQueue are refused.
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
