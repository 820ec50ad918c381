package latefinalizer

import (
	"context"

	"example.com/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func provision(ctx context.Context, c client.Client) error { return c.Create(ctx, &corev1.Pod{}) }

func savedByDefer(ctx context.Context, c client.Client, w *api.Widget) (reconcile.Result, error) {
	defer c.Update(ctx, w)
	controllerutil.AddFinalizer(w, "f") // want "not stored before"
	return reconcile.Result{}, provision(ctx, c)
}

func savedFirst(ctx context.Context, c client.Client, w *api.Widget) (reconcile.Result, error) {
	if controllerutil.AddFinalizer(w, "f") {
		if err := c.Update(ctx, w); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, provision(ctx, c)
}

func returnsFirst(ctx context.Context, c client.Client, w *api.Widget) (reconcile.Result, error) {
	defer c.Update(ctx, w)
	if controllerutil.AddFinalizer(w, "f") {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, provision(ctx, c)
}

func bornWithIt(ctx context.Context, c client.Client, w *api.Widget) (reconcile.Result, error) {
	controllerutil.AddFinalizer(w, "f")
	return reconcile.Result{}, c.Create(ctx, w)
}

func literal(ctx context.Context, c client.Client) (reconcile.Result, error) {
	var pod corev1.Pod
	pod = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"f"}}}
	return reconcile.Result{}, c.Create(ctx, &pod)
}
