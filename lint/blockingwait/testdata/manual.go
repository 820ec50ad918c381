package blockingwait

import (
	"context"
	"time"

	"example.com/api"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// These are the samples in docs/vet.md.

func manualWrong(ctx context.Context, r client.Client, obj *api.Widget, isReady func(context.Context) (bool, error)) (ctrl.Result, error) {
	return ctrl.Result{}, wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, isReady) // wrong // want "holds a reconcile worker"
}

func manualRight(ctx context.Context, r client.Client, obj *api.Widget) (ctrl.Result, error) {
	if obj.Status.Phase != "Ready" {
		return ctrl.Result{RequeueAfter: 5 * time.Second}, nil // right
	}
	return ctrl.Result{}, nil
}

func manualSilenced() (ctrl.Result, error) {
	const settle = time.Minute
	//belay:ignore blockingwait each object has a worker of its own
	time.Sleep(settle)
	return ctrl.Result{}, nil
}
