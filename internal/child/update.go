package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/outcome"
)

func (ch *Child) update(ctx context.Context) error {
	if err := ch.takeOver(ctx); err != nil {
		return fmt.Errorf("taking over %s: %w", ch.ref(), err)
	}
	err := ch.apply(ctx)
	if err == nil {
		return nil
	}
	remedy, err := ch.remedyFor(ctx, err)
	if err == nil {
		err = remedy()
	}
	if err != nil {
		return err
	}
	return ch.apply(ctx)
}

// remedyFor returns what would let an update succeed that the server has refused, or else the error to report.
func (ch *Child) remedyFor(ctx context.Context, err error) (remedy func() error, _ error) {
	if !apierrors.IsInvalid(err) {
		return nil, err
	}
	// The server validates a new object before it finds that the name is taken. So if a dry run of a create fails only
	// for the name, the manifest is valid, and it was the change that the server refused.
	if probe := ch.c.Create(ctx, ch.want.DeepCopy(), client.DryRunAll); !apierrors.IsAlreadyExists(probe) {
		return nil, err
	}
	var fields []string
	for _, cause := range causesOf(err) {
		if !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	if len(fields) > 0 && !slices.ContainsFunc(fields, func(field string) bool { return !ch.leftOver(field, err) }) {
		return func() error { return ch.disown(ctx, fields) }, nil
	}
	named := strings.Join(fields, ", ")
	if kind := ch.want.GroupVersionKind().GroupKind(); !ch.Replace && kind.String() != "Job.batch" || spared(kind, ch.live) {
		return nil, outcome.New(outcome.Stall, "ImmutableField", "%s of %s cannot be changed: undo the change, or delete that object to have it made anew (%.300s)",
			named, ch.ref(), errors.Unwrap(errors.Unwrap(err)).Error())
	}
	return func() error { return ch.remove(ctx, named+" cannot be changed") }, nil
}

// leftOver reports whether the server objects to a field that it once filled in itself, and that
// the manifest now rules out, such as rollingUpdate under the strategy Recreate.
func (ch *Child) leftOver(field string, refusal error) bool {
	path := strings.Split(field, ".")
	_, declared, _ := unstructured.NestedFieldNoCopy(ch.want.Object, path...)
	_, there, _ := unstructured.NestedFieldNoCopy(treeOf(ch.live), path...)
	return there && !declared && strings.Contains(refusal.Error(), field+": Forbidden")
}

// disown makes fields ours, so that the next apply, which lacks them, removes them.
func (ch *Child) disown(ctx context.Context, fields []string) error {
	entries := slices.Clone(ch.live.GetManagedFields())
	i := slices.IndexFunc(entries, ch.isEntry)
	if i < 0 {
		return nil
	}
	ours := fieldsIn(&entries[i])
	for _, field := range fields {
		_ = unstructured.SetNestedField(ours, tree{}, strings.Split("f:"+strings.ReplaceAll(field, ".", ".f:"), ".")...) // it has only maps
	}
	if err := setFields(&entries[i], ours); err != nil {
		return err
	}
	return ch.amend(ctx, tree{"managedFields": entries}, nil)
}

// remove makes room for a new object, and returns nil once the old one is gone.
func (ch *Child) remove(ctx context.Context, why string) error {
	if !ch.Has(ch.live) { // it is being taken over
		if err := ch.mark(ctx); err != nil {
			return err
		}
	}
	if err := cmp.Or(ch.Delete(ctx, ch.c, ch.live, why+", so it is made anew"), ch.get(ctx)); err != nil || ch.live == nil {
		return err
	}
	return ch.awaitGone()
}
