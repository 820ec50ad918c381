package loop

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/child"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
)

// stepDeletingChildren is the last step of every controller's cleanup. It applies to an object with children in other namespaces.
const stepDeletingChildren = "DeletingChildren"

// FamilyOf returns the children of the pass that a client belongs to, and the step that is running, if any.
func FamilyOf(c client.Client) (family *child.Family, step string, _ error) {
	if pass, ok := c.(*Client); ok && !pass.remote {
		return pass.frame.Family, pass.frame.step, nil
	}
	return nil, "", outcome.New(outcome.Stall, "InvalidChild", "children need the very Client that the pass received: in another cluster, use a children.Set")
}

func (t *turn[T]) newFamily() *child.Family {
	stored, record := t.state.Children()
	return child.NewFamily(child.Owner{
		Object: t.base, Kind: t.gvk, Controller: t.Finalizer, Former: t.FormerFinalizers,
		Known: &t.o.children, Stored: stored, Record: record, Store: t.storeChildren,
	})
}

// cleanupSteps returns the author's, and then our own.
func (t *turn[T]) cleanupSteps() []Step[T] {
	steps := slices.Clone(t.Cleanup)
	for i, step := range steps {
		steps[i].If = func(obj T) bool { return t.cleansUp(obj) && (step.If == nil || step.If(obj)) }
	}
	return append(steps, Step[T]{
		Name: stepDeletingChildren,
		If: func(obj T) bool {
			return child.Outlive(obj, t.family.Record()) && !slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents)
		},
		Run: func(ctx context.Context, c *Client, _ T) error { return t.family.Disband(ctx, c) },
	})
}

// storeChildren may be called from any of the author's goroutines, so it leaves their object alone.
func (t *turn[T]) storeChildren(ctx context.Context, record state.Children, hold bool) error {
	if !slices.Contains(t.plan.Conditions, status.Progress) {
		if hold {
			return outcome.New(outcome.Stall, "InvalidChild", "a child outside its owner's namespace must be on record: add belay.ConditionProgress to OnlyConditions")
		}
		return nil
	}
	return t.writeAhead(func(ahead *draft[T]) error {
		err := ahead.save(ctx, state.Save{Conditions: t.state.WithChildren(t.access.Conditions(ahead.base), record)})
		if err == nil && hold && !slices.Contains(ahead.base.GetFinalizers(), t.Finalizer) {
			err = ahead.setFinalizer(ctx, true)
		}
		return err
	})
}
