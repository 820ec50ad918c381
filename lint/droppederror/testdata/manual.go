package droppederror

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	err := r.Get(ctx, "w", obj)
	if err != nil {
		return ctrl.Result{}, err
	}
	err = r.Update(ctx, obj) // wrong // want "err is never read"
	return ctrl.Result{}, nil
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	return ctrl.Result{}, r.Update(ctx, obj) // right
}
