package falseterminal

import (
	"context"

	"example.com/api"
	"github.com/belay-k8s/belay"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func throughLibraries(ctx context.Context, c client.Client, w *api.Widget) error {
	if _, err := controllerutil.CreateOrUpdate(ctx, c, w, nil); err != nil {
		return reconcile.TerminalError(err) // want "may be a passing failure"
	}
	if _, err := ctrl.CreateOrUpdate(ctx, c, w, nil); err != nil {
		return reconcile.TerminalError(err) // want "may be a passing failure"
	}
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.Update(ctx, w) }); err != nil {
		return giveUp(err) // want "may be a passing failure"
	}
	if err := c.Update(ctx, w); err != nil {
		return giveUpIfInvalid(err)
	}
	return nil
}

func giveUp(err error) error { return reconcile.TerminalError(err) }

func giveUpIfInvalid(err error) error {
	if apierrors.IsInvalid(err) {
		return giveUp(err)
	}
	return err
}

func stalls(ctx context.Context, c belay.Client, w *api.Widget) error {
	if err := c.Need(ctx, "login", w); err != nil {
		return belay.Stall("NoLogin", "reading the login: %w", err) // want "may be a passing failure"
	}
	if err := c.Create(ctx, w); err != nil {
		return belay.Stall("Refused", "%s: %s", w.Name, err.Error()) // want "may be a passing failure"
	}
	err := c.Update(ctx, w)
	if apierrors.IsInvalid(err) {
		return belay.Stall("Invalid", "%w", err)
	}
	return err
}

func stallsInItsOwnWords(ctx context.Context, c belay.Client, w *api.Widget, check func() error) error {
	if err := c.Need(ctx, "login", w); err != nil {
		return belay.Stall("NoLogin", "cannot read the login") // want "may be a passing failure"
	}
	if err := check(); err != nil {
		return belay.Stall("Invalid", "the spec is invalid")
	}
	if err := c.Update(ctx, w); apierrors.IsConflict(err) {
		return err
	} else if err != nil && w.Name == "" {
		return belay.Stall("NoName", "it has no name")
	}
	if err := c.Create(ctx, w); err != nil {
		if !apierrors.IsInvalid(err) {
			return err
		}
		return belay.Stall("Invalid", "the server finds it invalid")
	}
	return nil
}
