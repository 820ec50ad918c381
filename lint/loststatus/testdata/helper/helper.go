package helper

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Protect(ctx context.Context, c client.Client, w *api.Widget) error {
	w.Finalizers = []string{"f"}
	return c.Update(ctx, w)
}
