package blockingwait

import (
	"context"
	"time"

	"example.com/api"
	"github.com/belay-k8s/belay"
)

func sleepsInAPass(context.Context, belay.Client, *api.Widget) error {
	time.Sleep(time.Minute) // want "holds a reconcile worker"
	return nil
}
