package helper

import (
	"context"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Protect(w *api.Widget) { w.Finalizers = append(w.Finalizers, "f") }

func Send(ctx context.Context, c client.Client, w *api.Widget, base *api.Widget) error {
	return c.Patch(ctx, w, client.MergeFrom(base))
}

func Edit(ctx context.Context, c client.Client, w *api.Widget, edit func()) error {
	patch := client.MergeFrom(w.DeepCopy())
	edit()
	return c.Patch(ctx, w, patch)
}
