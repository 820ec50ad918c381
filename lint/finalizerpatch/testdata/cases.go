package finalizerpatch

import (
	"context"
	"log"

	"example.com/api"
	"finalizerpatch/helper"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func helpers(ctx context.Context, c client.Client, w *api.Widget) error {
	base := w.DeepCopy()
	helper.Protect(w)
	return helper.Send(ctx, c, w, base) // want "replaces the whole list"
}

func deferred(ctx context.Context, c client.Client, w *api.Widget) {
	base := w.DeepCopy()
	defer func() { log.Print(helper.Send(ctx, c, w, base)) }() // want "replaces the whole list"
	controllerutil.RemoveFinalizer(w, "f")
}

func locked(ctx context.Context, c client.Client, w *api.Widget) error {
	base := w.DeepCopy()
	w.SetFinalizers(nil)
	return c.Patch(ctx, w, client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{}))
}

func lockedByVersion(ctx context.Context, c client.Client, w *api.Widget) error {
	base := w.DeepCopy()
	base.SetResourceVersion("")
	w.SetFinalizers(nil)
	return c.Patch(ctx, w, client.MergeFrom(base))
}

func strategic(ctx context.Context, c client.Client, w *api.Widget) error {
	base := w.DeepCopy()
	helper.Protect(w)
	return c.Patch(ctx, w, client.StrategicMergeFrom(base))
}

func editedBeforeCopy(ctx context.Context, c client.Client, w *api.Widget) error {
	helper.Protect(w)
	base := w.DeepCopy()
	w.Labels = nil
	return c.Patch(ctx, w, client.MergeFrom(base))
}

func callbacks(ctx context.Context, c client.Client, w *api.Widget) {
	_ = helper.Edit(ctx, c, w, func() { helper.Protect(w) }) // want "replaces the whole list"
	_ = helper.Edit(ctx, c, w, func() { w.Labels = nil })
}
