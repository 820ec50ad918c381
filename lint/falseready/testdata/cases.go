package falseready

import (
	"context"
	"errors"
	"log"
	"strconv"

	"example.com/api"
	"github.com/belay-k8s/belay"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type server interface {
	Destroy(context.Context) error
	Drop(string) error
	Running(context.Context) (bool, error)
	Close() error
}

var remote server

func swallows(ctx context.Context, c belay.Client, w *api.Widget) error {
	if err := c.Need(ctx, "login", w); err != nil { // want "counts as Ready"
		return nil
	}
	_ = c.Checkpoint(ctx)                       // want "counts as Ready"
	if err := remote.Drop(w.Name); err != nil { // want "counts as Ready"
		log.Print(err)
	}
	if w.Name == "" {
		belay.Wait("Unnamed", "it has no name").Poll() // want "drops it"
	}
	return c.Update(ctx, w)
}

func decides(ctx context.Context, c belay.Client, w *api.Widget) error {
	if err := c.Get(ctx, "w", w); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return belay.Wait("Unread", "reading: %v", err).Poll()
	}
	if n, err := strconv.Atoi(w.Name); err == nil {
		log.Print(n)
	}
	_ = c.Report("Optional", remote.Destroy(ctx))
	_ = remote.Close()
	var errs []error
	for range 2 {
		if err := c.Create(ctx, w); err != nil {
			errs = append(errs, err)
		}
	}
	errs = append(errs, client.IgnoreNotFound(c.Delete(ctx, w)))
	return errors.Join(errs...)
}

func trustsAYes(ctx context.Context, _ belay.Client, _ *api.Widget) error {
	if running, err := remote.Running(ctx); !running {
		return err
	}
	return nil
}

func trustsANo(ctx context.Context, _ belay.Client, _ *api.Widget) error {
	running, err := remote.Running(ctx) // want "counts as Ready"
	if !running {
		return nil
	}
	return err
}

func harmless(err error) bool { return err == nil || errors.Is(err, context.Canceled) }

func looksForAnExcuse(ctx context.Context, c belay.Client, w *api.Widget) error {
	err := c.Update(ctx, w)
	if !harmless(err) {
		if running, unknown := remote.Running(ctx); unknown == nil && !running {
			return nil
		}
	}
	return err
}

func returnsAnother(ctx context.Context, c belay.Client, w *api.Widget) error {
	err := c.Update(ctx, w)
	if running, unknown := remote.Running(ctx); unknown == nil && !running { // want "counts as Ready"
		return errors.Join(err, remote.Destroy(ctx))
	}
	return err
}

func notOnBelay(ctx context.Context, c client.Client, w *api.Widget) error {
	_ = c.Update(ctx, w)
	return nil
}

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, _ belay.Client, _ *api.Widget) error {
	if err := remote.Destroy(ctx); err != nil { // wrong // want "counts as Ready"
		log.Print(err)
	}
	return nil
}

func manualRight(ctx context.Context, _ belay.Client, _ *api.Widget) error {
	return remote.Destroy(ctx) // right
}
