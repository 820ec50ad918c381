package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// tuned makes the fewest calls that it can: it ignores its own echoes, patches
// only what changed, and has its watches wired by hand.
type tuned struct{ client.Client }

func setupTuned(mgr ctrl.Manager) error {
	return watchingDependencies(mgr).For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).Complete(tuned{mgr.GetClient()})
}

// watchingDependencies returns a builder on which a dependency wakes the widgets that need it.
func watchingDependencies(mgr ctrl.Manager) *builder.Builder {
	must(mgr.GetFieldIndexer().IndexField(context.Background(), &Widget{}, "needs", func(obj client.Object) []string {
		return []string{obj.(*Widget).Spec["needs"]}
	}))
	waiters := func(ctx context.Context, secret client.Object) (requests []ctrl.Request) {
		var list WidgetList
		must(mgr.GetClient().List(ctx, &list, client.InNamespace(secret.GetNamespace()), client.MatchingFields{"needs": secret.GetName()}, client.UnsafeDisableDeepCopy))
		for i := range list.Items {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
		}
		return requests
	}
	wake := handler.EnqueueRequestsFromMapFunc(waiters)
	return ctrl.NewControllerManagedBy(mgr).Watches(&corev1.Secret{}, wake).Watches(&corev1.ServiceAccount{}, wake)
}

func (r tuned) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w := &Widget{}
	if err := r.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before, edit := w.clone(), controllerutil.AddFinalizer
	if w.DeletionTimestamp != nil {
		edit = controllerutil.RemoveFinalizer
	}
	if edit(w, finalizer) {
		if err := r.Patch(ctx, w, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	if before.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}

	err := work(ctx, r, w)
	before = w.clone()
	if w.Status.ObservedGeneration = w.Generation; meta.SetStatusCondition(&w.Status.Conditions, readyCondition(w, err)) {
		if err := r.Status().Patch(ctx, w, client.MergeFrom(before)); err != nil {
			return ctrl.Result{}, err
		}
	}
	if apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, err
}

// work is the peers' whole job. NotFound means that the dependency is missing.
func work(ctx context.Context, c client.Reader, w *Widget) error {
	if needed := w.dependency(); needed != nil {
		if err := c.Get(ctx, client.ObjectKeyFromObject(needed), needed); err != nil {
			return err
		}
	}
	return w.provision()
}

func readyCondition(w *Widget, err error) metav1.Condition {
	if err != nil {
		return metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "Failed", Message: err.Error(), ObservedGeneration: w.Generation}
	}
	return metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", ObservedGeneration: w.Generation}
}
