package blockingwait

import (
	"time"

	"blockingwait/helper"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var brief = 100 * time.Millisecond

func step(w helper.Waiter) (reconcile.Result, error) {
	time.Sleep(time.Minute) // want "time.Sleep holds a reconcile worker"
	time.Sleep(brief)
	go time.Sleep(time.Minute)
	go func() { time.Sleep(time.Minute) }()
	time.AfterFunc(0, func() { time.Sleep(time.Minute) })
	_ = wait.Poll(time.Millisecond, time.Second, nil)
	_ = wait.ExponentialBackoff(retry.DefaultRetry, nil)
	_ = wait.ExponentialBackoff(wait.Backoff{Duration: brief, Factor: 2, Steps: 3}, nil)
	_ = wait.ExponentialBackoff(wait.Backoff{Duration: brief, Factor: 2, Steps: 9}, nil) // want "wait.ExponentialBackoff holds"
	until(func() bool {
		time.Sleep(time.Minute) // want "time.Sleep holds"
		return true
	})
	helper.Settle()
	return reconcile.Result{}, w.ForPod() // want "in wait.Poll at helper/helper.go:13"
}

func until(done func() bool) {
	for !done() {
		time.Sleep(brief) // want "time.Sleep holds"
	}
}

func notReconciling() { time.Sleep(time.Minute) }

type stage interface{ run(done <-chan struct{}) }

type (
	sleeper  struct{}
	listener struct{}
)

func (sleeper) run(<-chan struct{}) {
	<-time.After(time.Minute) // want "time.After holds"
}

func (listener) run(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(time.Minute):
	}
}

func stages(all []stage) (reconcile.Result, error) {
	for _, s := range all {
		s.run(nil)
	}
	return reconcile.Result{}, nil
}

func counted() (reconcile.Result, error) {
	for range 10 {
		time.Sleep(brief)
	}
	for i := 0; i < 100; i++ {
		time.Sleep(brief) // want "time.Sleep holds"
	}
	return reconcile.Result{}, nil
}

func comparesTimes(deadline time.Time) (reconcile.Result, error) {
	return reconcile.Result{Requeue: !time.Now().After(deadline)}, nil
}
