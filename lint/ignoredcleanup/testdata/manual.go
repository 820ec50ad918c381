package ignoredcleanup

import (
	"context"
	"log"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget, remote cloud, name string) error {
	if err := remote.Destroy(ctx); err != nil { // wrong // want "removed even when this cleanup fails"
		log.Print(err)
	}
	controllerutil.RemoveFinalizer(obj, name)
	return r.Update(ctx, obj)
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget, remote cloud, name string) error {
	if err := remote.Destroy(ctx); err != nil { // right
		return err
	}
	controllerutil.RemoveFinalizer(obj, name)
	return r.Update(ctx, obj)
}
