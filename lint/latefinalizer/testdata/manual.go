package latefinalizer

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget, name string) (ctrl.Result, error) {
	defer r.Update(ctx, obj)
	controllerutil.AddFinalizer(obj, name) // wrong // want "not stored before"
	return ctrl.Result{}, provision(ctx, r)
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget, name string) (ctrl.Result, error) {
	if controllerutil.AddFinalizer(obj, name) {
		return ctrl.Result{}, r.Update(ctx, obj) // right
	}
	return ctrl.Result{}, provision(ctx, r)
}
