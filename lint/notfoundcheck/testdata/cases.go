package notfoundcheck

import (
	"context"
	"fmt"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func wrapsNil(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Delete(ctx, w); w.Name != "" && !apierrors.IsNotFound(err) { // want "also true when the error is nil"
		return fmt.Errorf("deleting: %v", err)
	}
	return nil
}

func inverted(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Delete(ctx, w); err != nil && apierrors.IsNotFound(err) { // want "already gone"
		return err
	}
	return nil
}

func nested(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Get(ctx, "w", w); err != nil {
		if !apierrors.IsNotFound(err) {
			return fmt.Errorf("reading: %w", err)
		}
	}
	return nil
}

func createUnlessThere(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Get(ctx, "w", w); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Create(ctx, w)
}

func mustBeGone(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Get(ctx, "w", w); !apierrors.IsNotFound(err) {
		return fmt.Errorf("still there: %v", err)
	}
	return nil
}

func reportsBoth(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Delete(ctx, w)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("no such widget: %w", err)
	}
	return err
}

func tooLate(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Get(ctx, "w", w)
	if err != nil || !apierrors.IsNotFound(err) { // want "never true"
		return err
	}
	return c.Create(ctx, w)
}
