package operator

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/operator/results"
)

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(reconcile.Request) (reconcile.Result, error) {
	if err := r.Update(); err != nil {
		return results.Later, err
	}
	if err := r.Update(); err != nil {
		return reconcile.Result{Requeue: true}, err
	}
	_ = r.Update()
	return reconcile.Result{}, nil
}
