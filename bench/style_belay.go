package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay"
)

func setupBelay(mgr ctrl.Manager) error {
	return belay.For[*Widget](mgr, finalizer).
		Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			if key, ok := w.needs(); ok {
				if err := c.Need(ctx, key, &corev1.Secret{}); err != nil {
					return err
				}
			}
			return w.provision()
		}).
		Cleanup(belay.Step("Releasing", func(context.Context, belay.Client, *Widget) error { return nil })).
		Complete()
}
