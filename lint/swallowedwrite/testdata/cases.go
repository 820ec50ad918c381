package swallowedwrite

import (
	"context"
	"log"
	"time"

	"example.com/api"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func logged(ctx context.Context, c client.Client, w *api.Widget) (reconcile.Result, error) {
	if err := c.Update(ctx, w); err != nil { // want "when this Update fails"
		log.Print(err)
	}
	_ = c.Delete(ctx, w) // want "when this Delete fails"
	return reconcile.Result{}, nil
}

func retried(ctx context.Context, c client.Client, w *api.Widget) (reconcile.Result, error) {
	if err := c.Delete(ctx, w); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if err := c.Create(ctx, w); err != nil {
		_ = c.Status().Update(ctx, w)
		return reconcile.Result{}, err
	}
	if err := c.Update(ctx, w); err != nil {
		if apierrors.IsConflict(err) {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, nil
}
