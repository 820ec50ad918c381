package children

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/child"
)

// Set applies and deletes objects by the rules of [Declare], but gives them no owner and prunes nothing by
// itself. It is for a controller that keeps a list of its own, whose objects must outlive it, or that works in another cluster.
type Set struct {
	// Manager is the field manager.
	Manager string
	// Former are earlier field managers. When the set takes an object over, their fields become the set's, as
	// kubectl's always do.
	Former []string
	// Label and Value mark the set's objects. One that exists without them is someone else's.
	Label, Value string
}

func (s Set) internal() child.Set {
	return child.Set{Manager: s.Manager, Former: s.Former, Label: s.Label, Value: s.Value}
}

// Apply is [Declare] for an object of the set.
func (s Set) Apply(ctx context.Context, c belay.Client, obj client.Object, opts ...Option) error {
	change, err := s.Plan(ctx, c, obj, opts...)
	if err != nil {
		return err
	}
	return change.Apply(ctx)
}

// Plan is the first half of Apply, which writes nothing. It lets you check many objects before you change any.
func (s Set) Plan(ctx context.Context, c belay.Client, obj client.Object, opts ...Option) (Change, error) {
	planned, err := s.internal().Plan(ctx, c, obj, optionsOf(opts))
	return Change{planned}, err
}

// A Change is what [Set.Plan] has found. It is good for one pass.
type Change struct{ child *child.Child }

// Needed reports whether the object is missing, or not as declared.
func (c Change) Needed() bool { return c.child.Differs }

// DryRun asks the API server what the change would make of the object, and returns the error that Apply
// would. If the change takes more than one write, as when a Job is replaced, it returns no object.
func (c Change) DryRun(ctx context.Context) (client.Object, error) { return c.child.DryRun(ctx) }

// Apply makes the change, and fills in the object that was planned.
func (c Change) Apply(ctx context.Context) error { return c.child.Apply(ctx) }

// RunJob is [RunJob] for a controller that records successes itself. ran holds the version for which the Job last
// succeeded. It must point into the status of the pass's object, since RunJob sets it and may call Checkpoint. The
// version must not be empty.
func (s Set) RunJob(ctx context.Context, c belay.Client, job client.Object, version string, ran *string, opts ...Option) error {
	if *ran != version {
		*ran = ""
	}
	return s.internal().RunJob(ctx, c, job, version, *ran == version, func(atOnce bool) error {
		if *ran = version; atOnce {
			return c.Checkpoint(ctx)
		}
		return nil
	}, optionsOf(opts))
}

// Removes reports whether Delete would delete an object: it must be the set's, and not be kept by [AnnotationPrune].
func (s Set) Removes(live client.Object) bool { return s.internal().Removes(live) }

// Delete deletes an object unless it has changed since it was read, and records why in an event and a log line. It
// does nothing unless [Set.Removes] is true, and does not wait for the object to go.
func (s Set) Delete(ctx context.Context, c belay.Client, live client.Object, why string) error {
	return s.internal().Delete(ctx, c, live, why)
}
