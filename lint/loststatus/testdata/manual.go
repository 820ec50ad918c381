package loststatus

import (
	"context"
	"errors"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) error {
	obj.Status.Phase = "Ready"
	err := r.Update(ctx, obj) // wrong // want "erases the change to Status.Phase"
	return errors.Join(err, r.Status().Update(ctx, obj))
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) error {
	err := r.Update(ctx, obj) // right
	obj.Status.Phase = "Ready"
	return errors.Join(err, r.Status().Update(ctx, obj))
}
