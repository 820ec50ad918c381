package requeueerror

import (
	"context"
	"time"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	if err := r.Update(ctx, obj); err != nil {
		return ctrl.Result{RequeueAfter: time.Minute}, err // wrong // want "RequeueAfter is ignored"
	}
	return ctrl.Result{}, nil
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	err := r.Update(ctx, obj)
	if apierrors.IsNotFound(err) {
		return ctrl.Result{RequeueAfter: time.Minute}, nil // right: wait
	}
	return ctrl.Result{}, err // right: retry with backoff
}
