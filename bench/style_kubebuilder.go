package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// scaffolded takes the steps of kubebuilder's deploy-image scaffold: an Unknown
// condition first, Update for every write, and a Degraded condition and an event on deletion.
// It watches what it depends on, as the book advises.
type scaffolded struct {
	client.Client
	events events.EventRecorder
}

func setupKubebuilder(mgr ctrl.Manager) error {
	return watchingDependencies(mgr).For(&Widget{}).Complete(scaffolded{mgr.GetClient(), mgr.GetEventRecorder("bench")})
}

func (r scaffolded) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w := &Widget{}
	if err := r.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if w.DeletionTimestamp != nil {
		return ctrl.Result{}, r.finalize(ctx, w)
	}
	if len(w.Status.Conditions) == 0 {
		if err := r.set(ctx, w, metav1.Condition{Type: "Ready", Status: metav1.ConditionUnknown, Reason: "Reconciling"}); err != nil {
			return ctrl.Result{}, err
		}
	}
	if controllerutil.AddFinalizer(w, finalizer) {
		if err := r.Update(ctx, w); err != nil {
			return ctrl.Result{}, err
		}
	}
	failure := work(ctx, r, w)
	if err := r.set(ctx, w, readyCondition(w, failure)); err != nil {
		return ctrl.Result{}, err
	}
	if apierrors.IsNotFound(failure) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, failure
}

func (r scaffolded) finalize(ctx context.Context, w *Widget) error {
	if !controllerutil.ContainsFinalizer(w, finalizer) {
		return nil
	}
	if err := r.set(ctx, w, metav1.Condition{Type: "Degraded", Status: metav1.ConditionUnknown, Reason: "Finalizing"}); err != nil {
		return err
	}
	r.events.Eventf(w, nil, corev1.EventTypeWarning, "Deleting", "Delete", "%s is being deleted", w.Name)
	if err := r.set(ctx, w, metav1.Condition{Type: "Degraded", Status: metav1.ConditionTrue, Reason: "Finalizing"}); err != nil {
		return err
	}
	controllerutil.RemoveFinalizer(w, finalizer)
	return r.Update(ctx, w)
}

func (r scaffolded) set(ctx context.Context, w *Widget, c metav1.Condition) error {
	meta.SetStatusCondition(&w.Status.Conditions, c)
	return r.Status().Update(ctx, w)
}
