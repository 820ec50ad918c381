package main

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

func setupBelay(mgr ctrl.Manager) error {
	return belay.For[*Widget](mgr, finalizer).
		Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			if needed := w.dependency(); needed != nil {
				if err := c.Need(ctx, client.ObjectKeyFromObject(needed), needed); err != nil {
					return err
				}
			}
			return w.provision()
		}).
		Cleanup(belay.Step("Releasing", func(context.Context, belay.Client, *Widget) error { return nil })).
		Complete()
}
