package falseterminal

import (
	"context"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) error {
	if err := r.Create(ctx, obj); err != nil {
		return reconcile.TerminalError(err) // wrong // want "may be a passing failure"
	}
	return nil
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) error {
	err := r.Create(ctx, obj)
	if apierrors.IsInvalid(err) {
		return reconcile.TerminalError(err) // right
	}
	return err
}
