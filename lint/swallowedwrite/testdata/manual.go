package swallowedwrite

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	_ = r.Status().Update(ctx, obj) // wrong // want "Update fails"
	return ctrl.Result{}, nil
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	return ctrl.Result{}, r.Status().Update(ctx, obj) // right
}
