package stepcreates

import (
	"context"

	"example.com/api"
	"github.com/belay-k8s/belay"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct{ home string }

func jobFor(w *api.Widget) *api.Gadget {
	return &api.Gadget{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace}}
}

func (r *reconciler) runJob(ctx context.Context, c belay.Client, w *api.Widget) error {
	return client.IgnoreAlreadyExists(c.Create(ctx, jobFor(w)))
}

func (r *reconciler) runJobAtHome(ctx context.Context, c belay.Client, _ *api.Widget) error {
	return client.IgnoreAlreadyExists(c.Create(ctx, &api.Gadget{ObjectMeta: metav1.ObjectMeta{Namespace: r.home}}))
}

func (r *reconciler) runJobIfAllowed(ctx context.Context, c belay.Client, w *api.Widget) error {
	if err := r.runJob(ctx, c, w); !apierrors.HasStatusCause(err, "NamespaceTerminating") {
		return err
	}
	return nil
}

func createsBlindly(ctx context.Context, c belay.Client, w *api.Widget) error {
	return c.Create(ctx, jobFor(w)) // want "a step runs again"
}

func looksFirst(ctx context.Context, c belay.Client, w *api.Widget) error {
	if err := c.Get(ctx, "job", jobFor(w)); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Create(ctx, jobFor(w))
}

func (r *reconciler) setUp(b *belay.Builder[*api.Widget]) {
	b.Steps(belay.Step("A", r.runJob), belay.Step("B", createsBlindly), belay.Step("C", looksFirst))
	b.Cleanup(
		belay.Step("A", r.runJob).If(nil), // want "neither would ever go"
		belay.Step("B", r.runJobAtHome),
		belay.Step("C", r.runJobIfAllowed),
	)
}

// These are the samples in docs/vet.md.

func (r *reconciler) manual(b *belay.Builder[*api.Widget], limit int) {
	b.Cleanup(belay.Step("ErasingBackups", r.runJob)) // wrong // want "neither would ever go"

	b.Cleanup(belay.Step("ErasingBackups", r.runJob).GiveUpAfter(limit)) // right
}
