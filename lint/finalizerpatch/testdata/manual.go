package finalizerpatch

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget, name string) error {
	patch := client.MergeFrom(obj.DeepCopy())
	controllerutil.AddFinalizer(obj, name)
	return r.Patch(ctx, obj, patch) // wrong // want "replaces the whole list"
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget, name string) error {
	patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{}) // right
	controllerutil.AddFinalizer(obj, name)
	return r.Patch(ctx, obj, patch)
}
