package falseterminal

import (
	"context"
	"fmt"

	"example.com/api"
	"falseterminal/helper"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func blind(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := helper.Load(ctx, c, w); err != nil {
		return reconcile.TerminalError(err) // want "may be a passing failure"
	}
	if err := c.Update(ctx, w); err != nil && !apierrors.IsNotFound(err) {
		return reconcile.TerminalError(fmt.Errorf("updating: %w", err)) // want "may be a passing failure"
	}
	return nil
}

func classified(ctx context.Context, c client.Client, w *api.Widget, retriable func(error) bool) error {
	if err := c.Create(ctx, w); apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return reconcile.TerminalError(err)
	}
	if err := c.Update(ctx, w); err != nil && !retriable(err) {
		return reconcile.TerminalError(err)
	}
	return reconcile.TerminalError(helper.Validate(w))
}
