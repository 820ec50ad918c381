package statustimestamp

import (
	"context"
	"errors"

	"example.com/api"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) error {
	ready := metav1.Condition{Type: "Ready", Status: "True", LastTransitionTime: metav1.Now()} // wrong // want "on every pass"
	obj.Status.Conditions = []metav1.Condition{ready}
	return r.Status().Update(ctx, obj)
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) error {
	meta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{Type: "Ready", Status: "True"}) // right
	return r.Status().Update(ctx, obj)
}

type manual struct{ client.Client }

func (r manual) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	return ctrl.Result{}, errors.Join(manualWrong(ctx, r, &api.Widget{}), manualRight(ctx, r, &api.Widget{}))
}
