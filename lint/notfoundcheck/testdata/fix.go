package notfoundcheck

import (
	"context"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func skipsTheRest(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Get(ctx, "w", w)
	if !apierrors.IsNotFound(err) { // want "also true when the error is nil"
		return err
	} else if err == nil {
		return c.Update(ctx, w)
	}
	return nil
}
