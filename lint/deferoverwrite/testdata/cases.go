package deferoverwrite

import (
	"context"
	"errors"

	"deferoverwrite/helper"
	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reporter interface {
	Done(context.Context, error) error
}

func overwrites(ctx context.Context, c client.Client, w *api.Widget, r reporter) (err error) {
	defer func() { err = c.Status().Update(ctx, w) }()     // want "replaces the function's error"
	defer func() { err = r.Done(ctx, err) }()              // want "replaces the function's error"
	defer func() { err = helper.Report(ctx, c, w, err) }() // want "replaces the function's error"
	defer func() { err = forward(ctx, r, err) }()          // want "replaces the function's error"
	defer save(ctx, c, w, &err)
	return c.Update(ctx, w)
}

func save(ctx context.Context, c client.Client, w *api.Widget, err *error) {
	*err = c.Status().Update(ctx, w) // want "replaces the function's error"
}

func keeps(ctx context.Context, c client.Client, w *api.Widget) (err error) {
	defer func() { err = errors.Join(err, c.Status().Update(ctx, w)) }()
	defer func() { err = helper.Translate(ctx, err) }()
	defer func() {
		if err == nil {
			err = c.Status().Update(ctx, w)
		}
	}()
	defer func() {
		if saveErr := c.Status().Update(ctx, w); saveErr != nil {
			err = saveErr
		}
	}()
	defer func() {
		first := err
		err = c.Status().Update(ctx, w)
		err = errors.Join(first, err)
	}()
	return c.Update(ctx, w)
}

func nothingToLose(ctx context.Context, c client.Client, w *api.Widget) (err error) {
	defer func() { err = c.Status().Update(ctx, w) }()
	return nil
}

func forward(ctx context.Context, r reporter, err error) error { return r.Done(ctx, err) }

type optional struct{ inner reporter }

func (o optional) Done(ctx context.Context, err error) error { return o.inner.Done(ctx, err) }
