package finalizerpatch

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func direct(ctx context.Context, c client.Client, w *api.Widget) error {
	patch := client.MergeFrom(w.DeepCopy())
	controllerutil.AddFinalizer(w, "f")
	return c.Patch(ctx, w, patch) // want "replaces the whole list"
}
