package staleretry

import (
	"context"

	"example.com/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		return r.Update(ctx, obj) // wrong // want "same resourceVersion"
	})
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget, key string, labels map[string]string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := r.Get(ctx, key, obj); err != nil { // right
			return err
		}
		obj.Labels = labels
		return r.Update(ctx, obj)
	})
}
