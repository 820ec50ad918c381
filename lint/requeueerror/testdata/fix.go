package requeueerror

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type reconciler struct{}

func (reconciler) Reconcile(context.Context, reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{RequeueAfter: 5e9}, errors.New("no") // want "RequeueAfter is ignored"
}
