package belay_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

const finalizer = "example.com/database"

// Reconciler is the README's controller as it would be without Belay.
type Reconciler struct {
	client.Client
	drop, removeDNS func(context.Context, *v1.Database) error
	ensure          func(context.Context, *v1.Database, *corev1.Secret) error
}

var _ reconcile.ObjectReconciler[*v1.Database] = (*Reconciler)(nil)

func (r *Reconciler) Reconcile(ctx context.Context, db *v1.Database) (result ctrl.Result, err error) {
	if db.DeletionTimestamp != nil {
		if err := errors.Join(r.drop(ctx, db), r.removeDNS(ctx, db)); err != nil {
			return result, err // if DNS is down for good, the object never goes
		}
		controllerutil.RemoveFinalizer(db, finalizer)
		return result, r.Update(ctx, db)
	}
	if controllerutil.AddFinalizer(db, finalizer) {
		return result, r.Update(ctx, db)
	}
	var login corev1.Secret
	if db.Spec.Size > maxSize {
		err = reconcile.TerminalError(fmt.Errorf("size %d is above the limit of %d", db.Spec.Size, maxSize))
	} else if err = r.Get(ctx, db.LoginKey(), &login); apierrors.IsNotFound(err) {
		return ctrl.Result{RequeueAfter: 30 * time.Second}, nil // polls for ever, and tells nobody
	} else if err == nil {
		err = r.ensure(ctx, db, &login)
	}
	ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Reconciled"}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = "False", "Failed", err.Error()
	}
	meta.SetStatusCondition(&db.Status.Conditions, ready)
	return result, errors.Join(err, r.Status().Update(ctx, db))
}
