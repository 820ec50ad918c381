package wrongerror

import (
	"context"
	"fmt"
	"log"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func returnsOther(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Get(ctx, "w", w)
	if err != nil {
		return err
	}
	if updateErr := c.Update(ctx, w); updateErr != nil {
		return err // want "returns another that is nil"
	}
	if deleteErr := c.Delete(ctx, w); deleteErr != nil {
		if apierrors.IsNotFound(deleteErr) {
			return err
		}
		return fmt.Errorf("deleting: %w", err) // want "wraps another that is nil"
	}
	return nil
}

func bare(ctx context.Context, c client.Client, w *api.Widget) (err error) {
	defer func() { log.Print(err) }()
	if updateErr := c.Update(ctx, w); updateErr != nil {
		return // want "returns another that is nil"
	}
	return
}

func testsOther(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Get(ctx, "w", w)
	if err != nil {
		return err
	}
	updateErr := c.Update(ctx, w)
	if err != nil { // want "always nil here"
		return updateErr
	}
	c.Delete(ctx, w)
	if err != nil { // want "always nil here"
		return err
	}
	return nil
}

func meant(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Update(ctx, w); err != nil {
		if statusErr := c.Status().Update(ctx, w); statusErr != nil {
			return err
		}
	}
	if err := c.Delete(ctx, w); err != nil {
		return nil
	}
	return nil
}

func returnsHarmless(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Get(ctx, "w", w)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if createErr := c.Create(ctx, w); createErr != nil {
		return err // want "nil or was found harmless"
	}
	return nil
}
