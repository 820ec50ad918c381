package droppederror

import (
	"context"
	"log"

	"example.com/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func nilOverIt(ctx context.Context, c client.Client, w *api.Widget) (err error) {
	defer func() { log.Print(err) }()
	err = c.Update(ctx, w) // want "err is never read"
	return nil
}

func overwritten(ctx context.Context, c client.Client, w *api.Widget) error {
	err := c.Update(ctx, w) // want "err is never read"
	err = c.Status().Update(ctx, w)
	return err
}

func read(ctx context.Context, c client.Client, w *api.Widget) (err error) {
	defer func() { log.Print(err) }()
	_ = c.Delete(ctx, w)
	err = c.Update(ctx, w)
	return
}

func readByDefer(ctx context.Context, c client.Client, w *api.Widget) error {
	var err error
	defer func() { log.Print(err) }()
	err = c.Update(ctx, w)
	return nil
}

func readOnNextTurn(ctx context.Context, c client.Client, w *api.Widget) error {
	var err error
	for i := 0; i < 3 && err == nil; i++ {
		err = c.Update(ctx, w)
	}
	return nil
}

func judgedByValue(find func() (*api.Widget, error)) (err error) {
	w, err := find()
	if w == nil {
		log.Print("none")
	}
	return nil
}
