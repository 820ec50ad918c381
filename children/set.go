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
	// Label and Value mark the set's objects. One that exists without them is someone else's.
	Label, Value string
}

func (s Set) internal() child.Set {
	return child.Set{Manager: s.Manager, Label: s.Label, Value: s.Value}
}

// Apply is [Declare] for an object of the set.
func (s Set) Apply(ctx context.Context, c belay.Client, obj client.Object, opts ...Option) error {
	return s.internal().Apply(ctx, c, obj, optionsOf(opts))
}

// Claim returns the stall that Apply would for an object that exists, if that is someone else's.
func (s Set) Claim(c belay.Client, live client.Object, opts ...Option) error {
	return s.internal().Claim(c, live, optionsOf(opts).Adopt)
}

// Removes reports whether Delete would delete an object: it must be the set's, and not be kept by [AnnotationPrune].
func (s Set) Removes(live client.Object) bool { return s.internal().Removes(live) }

// Delete deletes just the version of an object that was read, with an event and a log line that say why.
// It does nothing unless [Set.Removes] is true, and does not wait for the object to go.
func (s Set) Delete(ctx context.Context, c belay.Client, live client.Object, why string) error {
	return s.internal().Delete(ctx, c, live, why)
}
