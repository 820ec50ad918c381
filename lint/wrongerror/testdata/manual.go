package wrongerror

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) error {
	err := r.Get(ctx, "w", obj)
	if err != nil {
		return err
	}
	if updateErr := r.Update(ctx, obj); updateErr != nil {
		return err // wrong // want "returns another that is nil"
	}
	return nil
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) error {
	if err := r.Update(ctx, obj); err != nil {
		return err // right
	}
	return nil
}
