package helper

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Refresh(ctx context.Context, c client.Client, w *api.Widget) error { return c.Get(ctx, w.Name, w) }

func Save(ctx context.Context, c client.Client, w *api.Widget) error {
	return c.Status().Update(ctx, w)
}
