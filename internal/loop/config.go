// Package loop is the reconcile loop behind package belay: it carries out what
// package state says, on what package track has watched.
//
// A worker takes a key from the queue and makes a visit (visit.go), which loads the object. If the object is ours it
// gets a turn (turn.go), which carries out the effects of package state and writes through a draft (draft.go).
// What is remembered between turns is in object.go. The author, here, is whoever wrote the controller that uses Belay.
package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/policy"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
)

const (
	defaultWorkers = 16
	defaultTimeout = 2 * time.Minute
)

// Func is the author's code.
type Func[T client.Object] func(context.Context, *Client, T) error

// Config is a controller as belay.Builder describes it; the fields are documented there.
type Config[T client.Object] struct {
	Name string
	// Kind is set for Unstructured alone.
	Kind           schema.GroupVersionKind
	Protections    []func(*Config[T]) (ReadCheck[T], error)
	Reconcile      Func[T]
	Steps, Cleanup []Step[T]
	StepsKey       func(T) string
	Summarize      func(obj T, state status.State, reason, message string)

	Finalizer               string
	FormerFinalizers        []string
	SharedFinalizer         bool
	Only, CleanupIf         func(T) bool
	OnlyWhere, CleanupWhere []policy.Where
	OnlyMetadata            bool
	Namespaces              []string
	PauseIf                 func(context.Context, *Client, T) (string, error)
	Deadline                time.Duration
	Coalesce                time.Duration

	GetConditions  func(T) []metav1.Condition
	SetConditions  func(T, []metav1.Condition)
	Foreign        bool
	OnlyConditions []string

	Indexes    []Index
	Watches    []Watch
	Sources    []source.Source
	Predicates []predicate.Predicate
	Options    controller.Options
}

// Step is a step as belay.Stage describes it.
type Step[T client.Object] struct {
	Name                  string
	Run                   Func[T]
	If                    func(T) bool
	GiveUpAfter, Deadline func(T) time.Duration
	GiveUpIf              func(T, error) bool
	GiveUpReason          string
	GiveUpInOutage        bool
}

// A ReadCheck judges an object that a pass over obj has read.
type ReadCheck[T client.Object] func(ctx context.Context, c *Client, obj T, read client.Object) error

// Index is a field index of the manager's cache.
type Index struct {
	Object client.Object
	Field  string
	Values client.IndexerFunc
}

// Watch is a watch on another kind. Without a Handler it wakes the controlling owner.
type Watch struct {
	Object     client.Object
	Handler    handler.EventHandler
	Predicates []predicate.Predicate
}

// conditions returns those of Belay's own that go on the object.
func (c *Config[T]) conditions() []string {
	if c.Foreign {
		return c.OnlyConditions
	}
	return status.Types
}

func (c *Config[T]) plan(timeout time.Duration) state.Plan {
	planned := func(steps []Step[T]) (all []state.Step) {
		for _, s := range steps {
			all = append(all, state.Step{Name: s.Name, GiveUpReason: s.GiveUpReason, GiveUpInOutage: s.GiveUpInOutage})
		}
		return all
	}
	return state.Plan{
		Owner: c.Finalizer, Former: c.FormerFinalizers, Conditions: c.conditions(),
		Reconcile: c.Reconcile != nil, Steps: planned(c.Steps), Cleanup: append(planned(c.Cleanup), state.Step{Name: stepDeletingChildren}),
		Deadline: cmp.Or(c.Deadline, state.DefaultDeadline), Timeout: timeout, Coalesce: c.Coalesce,
	}
}

// cleansUp reports whether obj has cleanup, and so needs the finalizer.
func (c *Config[T]) cleansUp(obj T) bool {
	return len(c.Cleanup) > 0 && (c.CleanupIf == nil || c.CleanupIf(obj))
}

// WillCleanUp reports whether the cleanup would run if obj were deleted.
func (c *Config[T]) WillCleanUp(obj T) bool {
	return c.cleansUp(obj) && (c.Only == nil || c.Only(obj) || slices.Contains(obj.GetFinalizers(), c.Finalizer))
}

// NewObject returns an empty object of the type that T points to.
func NewObject[T client.Object]() T {
	obj, _ := reflect.TypeAssert[T](reflect.New(reflect.TypeFor[T]().Elem()))
	return obj
}

// blank returns an empty object of the controller's kind.
func (c *Config[T]) blank() T {
	obj := NewObject[T]()
	if !c.Kind.Empty() {
		obj.GetObjectKind().SetGroupVersionKind(c.Kind)
	}
	return obj
}

// kind must succeed before anything else looks at T.
func (c *Config[T]) kind(scheme *runtime.Scheme) (gvk schema.GroupVersionKind, err error) {
	t := reflect.TypeFor[T]()
	switch {
	case t == reflect.TypeFor[*unstructured.Unstructured]() && (c.Kind.Version == "" || c.Kind.Kind == ""):
		return gvk, errors.New("an Unstructured names no kind: call ForKind, with a version and a kind")
	case t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || t == reflect.TypeFor[*metav1.PartialObjectMetadata]():
		return gvk, fmt.Errorf("%v names no kind: give For a pointer to an API type, such as *v1.Database", t)
	}
	if gvk, err = apiutil.GVKForObject(c.blank(), scheme); err != nil {
		return gvk, fmt.Errorf("%v is not in the manager's scheme: call its package's AddToScheme first (%w)", t, err)
	}
	return gvk, nil
}

// check returns every mistake in the description.
func (c *Config[T]) check(access *status.Access[T]) error {
	var mistakes []error
	refuse := func(when bool, format string, args ...any) {
		if when {
			mistakes = append(mistakes, fmt.Errorf(format, args...))
		}
	}
	qualified := func(name string) bool { return len(validation.IsQualifiedName(name)) == 0 }
	refuse(!qualified(c.Name) || !strings.Contains(c.Name, "/"), "the name must be a domain and a word, such as example.com/database")
	refuse(c.Finalizer != c.Name && !qualified(c.Finalizer), "%q is not a valid finalizer: use a domain and a word, such as example.com/cleanup", c.Finalizer)
	refuse(c.Reconcile == nil && len(c.Steps)+len(c.Cleanup) == 0, "there is nothing to run: call Reconcile, Steps or Cleanup")
	refuse(c.StepsKey != nil && len(c.Steps) == 0, "StepsPer has no effect without Steps")
	refuse(c.Deadline < 0, "the deadline is negative: to wait for ever, return Wait(...).NoDeadline()")
	refuse(c.Coalesce < 0, "Coalesce: the interval is negative")
	refuse((c.GetConditions == nil) != (c.SetConditions == nil), "Conditions needs both its functions")
	refuse(!access.HasConditions() && (!c.Foreign || len(c.OnlyConditions) > 0),
		"%v has no status.conditions of type []metav1.Condition: add that field, or adapt a type of its own with AdaptConditions() or Conditions(get, set), or write none with OnlyConditions()",
		reflect.TypeFor[T]())
	for _, conditionType := range c.OnlyConditions {
		refuse(!slices.Contains(status.Types, conditionType),
			"OnlyConditions: %q is none of Belay's conditions %v: write one of your own with Client.Report", conditionType, status.Types)
	}
	refuse(c.Options.RateLimiter != nil || c.Options.NewQueue != nil || c.Options.Reconciler != nil,
		"WithOptions: leave out RateLimiter, NewQueue and Reconciler, since Belay paces and runs the passes")

	forgetful := !slices.Contains(c.conditions(), status.Progress)
	const remedy = "needs a clock on the object that survives a restart: add belay.ConditionProgress to OnlyConditions"
	refuse(forgetful && len(c.Steps) > 0, "Steps %s", remedy)
	for _, steps := range [][]Step[T]{c.Steps, c.Cleanup} {
		for i, step := range steps {
			for _, reason := range []string{step.Name, cmp.Or(step.GiveUpReason, state.ReasonStepAbandoned)} {
				err := outcome.CheckReason(reason)
				refuse(err != nil, "step %q: %w", step.Name, err)
			}
			refuse(step.Run == nil, "step %q has no function", step.Name)
			refuse(slices.ContainsFunc(steps[:i], func(s Step[T]) bool { return s.Name == step.Name }), "two steps are named %q: rename one, since the name is how a step resumes", step.Name)
			refuse(forgetful && step.GiveUpAfter != nil, "step %q: GiveUpAfter %s", step.Name, remedy)
		}
	}
	return errors.Join(mistakes...)
}
