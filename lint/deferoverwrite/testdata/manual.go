package deferoverwrite

import (
	"context"
	"errors"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) (err error) {
	defer func() { err = r.Status().Update(ctx, obj) }() // wrong // want "replaces the function's error"
	return r.Update(ctx, obj)
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) (err error) {
	defer func() { err = errors.Join(err, r.Status().Update(ctx, obj)) }() // right
	return r.Update(ctx, obj)
}
