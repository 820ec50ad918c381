package main

import (
	"context"
	"errors"

	"github.com/fluxcd/pkg/ssa"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
)

var childStyles = []style{
	{name: "CreateOrUpdate", setup: plain(true, createOrUpdate)},
	{name: "apply", setup: plain(true, applyAll)},
	{name: "fluxcd/ssa", setup: plain(true, fluxApply)},
	{name: "bare", setup: plain(false, applyChanged)},
	{name: "Belay", setup: setupChildren},
}

func setupChildren(mgr ctrl.Manager) error {
	return belay.For[*Widget](mgr, finalizer).Reconcile(func(ctx context.Context, c belay.Client, w *Widget) (err error) {
		for _, child := range w.children() {
			err = errors.Join(err, children.Declare(ctx, c, child))
		}
		return err
	}).Complete()
}

type ensure func(ctx context.Context, c client.Client, w *Widget) error

// plain is what the peers share. They ignore their own writes of status, and make one only if it has changed.
func plain(repairsDrift bool, f ensure) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		b := ctrl.NewControllerManagedBy(mgr).For(&Widget{}, builder.WithPredicates(
			predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})))
		if repairsDrift {
			b.Owns(&corev1.ConfigMap{}).Owns(&corev1.Secret{}).Owns(&corev1.Service{}).Owns(&appsv1.Deployment{})
		}
		return b.Complete(reconcile.AsReconciler(mgr.GetClient(), parent{mgr.GetClient(), f}))
	}
}

type parent struct {
	client.Client
	ensure ensure
}

func (p parent) Reconcile(ctx context.Context, w *Widget) (ctrl.Result, error) {
	if err := p.ensure(ctx, p.Client, w); err != nil || w.Status.ObservedGeneration == w.Generation {
		return ctrl.Result{}, err
	}
	patch := client.MergeFrom(w.clone())
	w.Status.ObservedGeneration = w.Generation
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Applied", ObservedGeneration: w.Generation})
	return ctrl.Result{}, p.Status().Patch(ctx, w, patch)
}

// createOrUpdate assigns whole specs, as is usual. The server's defaults then make two of the children look changed.
func createOrUpdate(ctx context.Context, c client.Client, w *Widget) error {
	wanted := w.children()
	for i, obj := range w.children() {
		if _, err := controllerutil.CreateOrUpdate(ctx, c, obj, func() error {
			switch want := wanted[i].(type) {
			case *corev1.ConfigMap:
				obj.(*corev1.ConfigMap).Data = want.Data
			case *corev1.Secret:
				obj.(*corev1.Secret).Data = want.Data
			case *corev1.Service:
				obj.(*corev1.Service).Spec = want.Spec
			case *appsv1.Deployment:
				obj.(*appsv1.Deployment).Spec = want.Spec
			}
			return controllerutil.SetControllerReference(w, obj, c.Scheme())
		}); err != nil {
			return err
		}
	}
	return nil
}

func manifests(c client.Client, w *Widget) (all []*unstructured.Unstructured) {
	for _, obj := range w.children() {
		must(controllerutil.SetControllerReference(w, obj, c.Scheme()))
		m := &unstructured.Unstructured{Object: value(runtime.DefaultUnstructuredConverter.ToUnstructured(obj))}
		m.SetGroupVersionKind(value(c.GroupVersionKindFor(obj)))
		delete(m.Object, "status")
		all = append(all, m)
	}
	return all
}

func apply(ctx context.Context, c client.Client, all []*unstructured.Unstructured) (err error) {
	for _, m := range all {
		err = errors.Join(err, c.Apply(ctx, client.ApplyConfigurationFromUnstructured(m), client.FieldOwner("bench"), client.ForceOwnership))
	}
	return err
}

func applyAll(ctx context.Context, c client.Client, w *Widget) error {
	return apply(ctx, c, manifests(c, w))
}

// applyChanged knows what this benchmark changes, and makes only the writes that are necessary. It watches no child.
func applyChanged(ctx context.Context, c client.Client, w *Widget) error {
	switch {
	case w.Status.ObservedGeneration == w.Generation:
		return nil
	case w.Generation > 1:
		return apply(ctx, c, manifests(c, w)[3:])
	}
	return applyAll(ctx, c, w)
}

func fluxApply(ctx context.Context, c client.Client, w *Widget) error {
	manager := ssa.NewResourceManager(c, nil, ssa.Owner{Field: "bench", Group: "test.belay.dev"})
	_, err := manager.ApplyAll(ctx, manifests(c, w), ssa.DefaultApplyOptions())
	return err
}
