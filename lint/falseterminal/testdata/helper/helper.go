package helper

import (
	"context"
	"errors"
	"fmt"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Load(ctx context.Context, c client.Client, w *api.Widget) error {
	if err := c.Get(ctx, "w", w); err != nil {
		return fmt.Errorf("loading: %w", err)
	}
	return nil
}

func Validate(*api.Widget) error { return errors.New("bad spec") }
