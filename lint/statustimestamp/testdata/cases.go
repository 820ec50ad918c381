package statustimestamp

import (
	"context"
	"errors"
	"log"
	"time"

	"example.com/api"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"statustimestamp/helper"
)

type reconciler struct{ client.Client }

func setUp() {
	builder.ControllerManagedBy().For(&api.Widget{})
	builder.ControllerManagedBy().For(&api.Gadget{}).WithEventFilter(predicate.GenerationChangedPredicate{})
}

func (r reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	w := &api.Widget{}
	if w.Status.Phase == "" {
		start(ctx, r, w)
	}
	skipsNoOps(ctx, r, &api.Widget{})
	stampsCopy(ctx, r, w)
	afterAnUnrelatedTest(ctx, r, w)
	unlessFailed(ctx, r, w)
	untilReady(ctx, r, w)
	unlessTooMany(ctx, r, w)
	untilTooMany(ctx, r, w)
	keepsOldTime(ctx, r, w, "Ready")
	return reconcile.Result{}, errors.Join(everyPass(ctx, r, w), viaHelpers(ctx, r, w), careful(ctx, r, w), restores(ctx, r, w), filtered(ctx, r, &api.Gadget{}))
}

func everyPass(ctx context.Context, c client.Client, w *api.Widget) error {
	now := metav1.NewTime(time.Now()) // want "on every pass"
	w.Status.Synced = &now
	return c.Status().Update(ctx, w)
}

func viaHelpers(ctx context.Context, c client.Client, w *api.Widget) error {
	helper.Put(&w.Status.Conditions, helper.Ready()) // want "on every pass"
	return c.Status().Update(ctx, w)
}

func start(ctx context.Context, c client.Client, w *api.Widget) {
	now := metav1.Now()
	w.Status.Phase, w.Status.Synced = "Started", &now
	log.Print(c.Status().Update(ctx, w))
}

func careful(ctx context.Context, c client.Client, w *api.Widget) error {
	meta.SetStatusCondition(&w.Status.Conditions, helper.Ready())
	helper.Merge(w.Status.Conditions, helper.Ready())
	if now := metav1.Now(); w.Status.Synced == nil {
		w.Status.Synced = &now
	}
	return c.Status().Update(ctx, w)
}

func restores(ctx context.Context, c client.Client, w *api.Widget) error {
	ready := helper.Ready()
	if old := w.Status.Conditions[0]; old.Status == ready.Status {
		ready.LastTransitionTime = old.LastTransitionTime
	}
	w.Status.Conditions[0] = ready
	return c.Status().Update(ctx, w)
}

func filtered(ctx context.Context, c client.Client, g *api.Gadget) error {
	now := metav1.Now()
	g.Status.Synced = &now
	return c.Status().Update(ctx, g)
}

func same(a, b api.WidgetStatus) bool { return a.Phase == b.Phase }

func skipsNoOps(ctx context.Context, c client.Client, w *api.Widget) {
	old := w.DeepCopy()
	defer func() {
		if !same(old.Status, w.Status) {
			log.Print(c.Status().Update(ctx, w))
		}
	}()
	w.Status.Conditions = []metav1.Condition{helper.Ready()}
}

func stampsCopy(ctx context.Context, c client.Client, w *api.Widget) {
	updated, now := w.DeepCopy(), metav1.Now()
	if w.Status.Synced == nil || w.Status.Phase != "Ready" {
		updated.Status.Synced = &now
	}
	log.Print(c.Status().Update(ctx, updated))
}

func afterAnUnrelatedTest(ctx context.Context, c client.Client, w *api.Widget) {
	if w.Status.Message == "" {
		w.Status.Message = "made"
	}
	now := metav1.Now() // want "on every pass"
	w.Status.Synced = &now
	log.Print(c.Status().Update(ctx, w))
}

func unlessFailed(ctx context.Context, c client.Client, w *api.Widget) {
	if w.Status.Phase == "Failed" {
		return
	}
	now := metav1.Now() // want "on every pass"
	w.Status.Phase, w.Status.Synced = "Ready", &now
	log.Print(c.Status().Update(ctx, w))
}

func unlessTooMany(ctx context.Context, c client.Client, w *api.Widget) {
	if w.Status.Tries > 3 {
		return
	}
	now := metav1.Now() // want "on every pass"
	w.Status.Synced = &now
	log.Print(c.Status().Update(ctx, w))
}

func untilTooMany(ctx context.Context, c client.Client, w *api.Widget) {
	if w.Status.Tries > 3 {
		return
	}
	now := metav1.Now()
	w.Status.Tries, w.Status.Synced = 4, &now
	log.Print(c.Status().Update(ctx, w))
}

func untilReady(ctx context.Context, c client.Client, w *api.Widget) {
	if w.Status.Phase == "Ready" && w.Status.Message == "" {
		return
	}
	now := metav1.Now()
	w.Status.Phase, w.Status.Message, w.Status.Synced = "Ready", "", &now
	log.Print(c.Status().Update(ctx, w))
}

func keepsOldTime(ctx context.Context, c client.Client, w *api.Widget, phase string) {
	now := metav1.Now()
	since := &now
	if w.Status.Phase == phase {
		since = w.Status.Synced
	}
	w.Status.Phase, w.Status.Synced = phase, since
	log.Print(c.Status().Update(ctx, w))
}
