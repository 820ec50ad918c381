package belay_test

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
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

func (r *Reconciler) Reconcile(ctx context.Context, db *v1.Database) (ctrl.Result, error) {
	if db.DeletionTimestamp != nil {
		if err := errors.Join(r.drop(ctx, db), r.removeDNS(ctx, db)); err != nil {
			return ctrl.Result{}, err // if DNS is down for good, the object never goes
		}
		controllerutil.RemoveFinalizer(db, finalizer)
		return ctrl.Result{}, r.Update(ctx, db)
	} else if controllerutil.AddFinalizer(db, finalizer) {
		return ctrl.Result{}, r.Update(ctx, db)
	}
	var login corev1.Secret
	if err := r.Get(ctx, db.LoginKey(), &login); apierrors.IsNotFound(err) {
		return ctrl.Result{RequeueAfter: time.Minute}, nil // polls for ever, and tells nobody
	} else if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.saveStatus(ctx, db, r.ensure(ctx, db, &login))
}

// saveStatus sets the condition Ready from err, and returns err.
func (r *Reconciler) saveStatus(ctx context.Context, db *v1.Database, err error) error {
	ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Reconciled"}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = "False", "Failed", err.Error()
	}
	meta.SetStatusCondition(&db.Status.Conditions, ready)
	return errors.Join(err, r.Status().Update(ctx, db))
}

// setUpOnBelay is the README's controller on Belay.
func setUpOnBelay(mgr ctrl.Manager, r *Databases) error {
	return belay.For[*v1.Database](mgr, "example.com/database").
		Reconcile(func(ctx context.Context, c belay.Client, db *v1.Database) error {
			var login corev1.Secret
			if err := c.Need(ctx, db.LoginKey(), &login); err != nil {
				return err // waits, and says for what; the Secret's arrival wakes it
			}
			return r.ensure(ctx, db, &login) // any other error is retried, with backoff
		}).
		Cleanup(belay.Step("DroppingDatabase", r.drop), belay.Step("RemovingDNS", r.removeDNS).GiveUpAfter(10*time.Second)).
		Complete()
}

var _ = setUpOnBelay
