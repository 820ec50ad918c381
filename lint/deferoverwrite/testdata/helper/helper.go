package helper

import (
	"context"
	"fmt"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Report(ctx context.Context, c client.Client, w *api.Widget, err error) error {
	w.Status.Message = fmt.Sprint(err)
	return c.Status().Update(ctx, w)
}

func Translate(_ context.Context, err error) error { return client.IgnoreNotFound(err) }
