package ignoredcleanup

import (
	"context"
	"log"
	"time"

	"example.com/api"
	"ignoredcleanup/helper"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

type cloud interface{ Destroy(context.Context) error }

func leaks(ctx context.Context, c client.Client, w *api.Widget, remote cloud) {
	helper.Sweep(ctx, c)                        // want "removed even when this cleanup fails"
	if err := remote.Destroy(ctx); err != nil { // want "removed even when this cleanup fails"
		log.Print(err)
	}
	controllerutil.RemoveFinalizer(w, "f")
}

func holds(ctx context.Context, c client.Client, w *api.Widget, remote cloud) error {
	if err := c.Delete(ctx, &corev1.Secret{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if err := remote.Destroy(ctx); err != nil {
		if time.Since(w.DeletionTimestamp.Time) < time.Hour {
			return err
		}
		log.Print("giving up: ", err)
	}
	controllerutil.RemoveFinalizer(w, "f")
	return nil
}

type report struct{ failure error }

func keepsTheError(ctx context.Context, w *api.Widget, destroy func(context.Context) error) report {
	r := report{failure: destroy(ctx)}
	controllerutil.RemoveFinalizer(w, "ours")
	return r
}
