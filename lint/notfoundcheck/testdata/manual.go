package notfoundcheck

import (
	"context"
	"fmt"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) error {
	if err := r.Delete(ctx, obj); !apierrors.IsNotFound(err) { // wrong // want "also true when the error is nil"
		return fmt.Errorf("deleting: %w", err)
	}
	return nil
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) error {
	if err := r.Delete(ctx, obj); err != nil && !apierrors.IsNotFound(err) { // right
		return fmt.Errorf("deleting: %w", err)
	}
	return nil
}
