package blockingwait

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func comments() (reconcile.Result, error) {
	time.Sleep(time.Minute) //belay:ignore blockingwait at the end of the line
	time.Sleep(time.Minute) // want "holds a reconcile worker"

	//belay:ignore loststatus,blockingwait on the line above,
	// and going on for another.
	time.Sleep(time.Minute)

	//belay:ignore blockingwait
	time.Sleep(time.Minute) // want "needs a reason"

	//belay:ignore loststatus another rule
	time.Sleep(time.Minute) // want "holds a reconcile worker"
	return reconcile.Result{}, nil
}

// documented is silenced as a whole.
//
//belay:ignore blockingwait it has a worker for each object
func documented() (reconcile.Result, error) {
	time.Sleep(time.Minute)
	return reconcile.Result{}, nil
}
