package loststatus

import (
	"context"
	"errors"

	"example.com/api"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"loststatus/helper"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func direct(ctx context.Context, c client.Client, w *api.Widget) error {
	w.Status.Phase = "Ready"
	if err := c.Update(ctx, w); err != nil { // want "erases the change to Status.Phase"
		return err
	}
	w.Status.Message = "another field"
	return c.Status().Update(ctx, w)
}

func otherPackage(ctx context.Context, c client.Client, w *api.Widget) error {
	defer c.Status().Update(ctx, w)
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{})
	return helper.Protect(ctx, c, w) // want "erases the change to Status.Conditions"
}

type scope struct {
	client.Client
	widget *api.Widget
}

func (s *scope) run(ctx context.Context) error {
	s.widget.Status.Phase = "Ready"
	return errors.Join(s.label(ctx), s.Status().Update(ctx, s.widget))
}

func (s *scope) label(ctx context.Context) error {
	return s.Update(ctx, s.widget) // want "erases the change to Status.Phase"
}

func preserve(ctx context.Context, c client.Client, w *api.Widget) error {
	status := w.Status
	if err := c.Update(ctx, w); err != nil {
		return err
	}
	w.Status = status
	return nil
}

func preserved(ctx context.Context, c client.Client, w *api.Widget) error {
	w.Status.Phase = "Ready"
	return errors.Join(preserve(ctx, c, w), c.Update(ctx, w.DeepCopy()), c.Status().Update(ctx, w))
}

func savedFirst(ctx context.Context, c client.Client, w *api.Widget) error {
	w.Status.Phase = "Ready"
	return errors.Join(c.Status().Update(ctx, w), c.Update(ctx, w), c.Status().Update(ctx, w))
}

func setAgain(ctx context.Context, c client.Client, w *api.Widget) error {
	w.Status.Phase = "Starting"
	err := c.Update(ctx, w)
	w.Status.Phase = "Ready"
	return errors.Join(err, c.Status().Update(ctx, w))
}

func ensure(ctx context.Context, c client.Client, w *api.Widget) (wrote bool, err error) {
	if len(w.Finalizers) > 0 {
		return false, nil
	}
	return true, c.Update(ctx, w)
}

func endsAfterWrite(ctx context.Context, c client.Client, w *api.Widget) error {
	w.Status.Phase = "Ready"
	if wrote, err := ensure(ctx, c, w); wrote || err != nil {
		return err
	}
	return c.Status().Update(ctx, w)
}
