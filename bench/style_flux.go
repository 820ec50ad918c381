package main

import (
	"context"
	"errors"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	fluxcontroller "github.com/fluxcd/pkg/runtime/controller"
	"github.com/fluxcd/pkg/runtime/patch"
	fluxreconcile "github.com/fluxcd/pkg/runtime/reconcile"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// flux uses Flux's runtime as Flux's own controllers do: a serial patcher, a
// progressive status for a new generation, the result finalizer, and its rate limiter.
type flux struct {
	client.Client
	events events.EventRecorder
}

const (
	fluxInterval = time.Hour
	// pollInterval is how often it looks for a missing dependency. Flux's own default is 30 s.
	pollInterval = 10 * time.Second
)

func setupFlux(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{RateLimiter: fluxcontroller.GetDefaultRateLimiter()}).
		Complete(flux{mgr.GetClient(), mgr.GetEventRecorder("bench")})
}

func (r flux) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	w := &Widget{}
	if err := r.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	patcher, owned := patch.NewSerialPatcher(w, r.Client), []string{fluxmeta.ReadyCondition, fluxmeta.ReconcilingCondition, fluxmeta.StalledCondition}
	defer func() {
		saving := patcher.Patch(ctx, w, fluxreconcile.AddPatchOptions(w, nil, owned, "bench")...)
		if w.DeletionTimestamp == nil { // or else it is gone by now
			err = errors.Join(err, saving)
		}
	}()

	if w.DeletionTimestamp != nil {
		controllerutil.RemoveFinalizer(w, finalizer)
		return ctrl.Result{}, nil
	}
	controllerutil.AddFinalizer(w, finalizer)
	fresh := w.Generation != w.Status.ObservedGeneration
	if fresh {
		fluxreconcile.ProgressiveStatus(false, w, fluxmeta.ProgressingReason, "processing generation %d", w.Generation)
		if err := patcher.Patch(ctx, w, patch.WithOwnedConditions{Conditions: owned}); err != nil {
			return ctrl.Result{}, err
		}
	}

	switch err = work(ctx, r, w); {
	case apierrors.IsNotFound(err):
		conditions.MarkFalse(w, fluxmeta.ReadyCondition, fluxmeta.DependencyNotReadyReason, "%v", err)
		result, err = ctrl.Result{RequeueAfter: pollInterval}, nil
	case err != nil:
		conditions.MarkFalse(w, fluxmeta.ReadyCondition, fluxmeta.FailedReason, "%v", err)
		r.events.Eventf(w, nil, corev1.EventTypeWarning, fluxmeta.FailedReason, "Reconcile", "%v", err)
	default:
		conditions.MarkTrue(w, fluxmeta.ReadyCondition, fluxmeta.SucceededReason, "reconciled")
		if result.RequeueAfter = fluxInterval; fresh {
			r.events.Eventf(w, nil, corev1.EventTypeNormal, fluxmeta.SucceededReason, "Reconcile", "reconciled")
		}
	}
	succeeded := func(result ctrl.Result, err error) bool { return err == nil && result.RequeueAfter == fluxInterval }
	return result, fluxreconcile.NewResultFinalizer(succeeded, "reconciled").Finalize(w, result, err)
}
