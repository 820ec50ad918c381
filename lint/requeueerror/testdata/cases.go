package requeueerror

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/api"
	"requeueerror/helper"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	later   = reconcile.Result{RequeueAfter: time.Minute}
	changed = reconcile.Result{RequeueAfter: time.Minute}
)

func reset() { changed = reconcile.Result{} }

func shapes(n int, err error) (reconcile.Result, error) {
	if err == nil {
		return later, err
	}
	switch n {
	case 0:
		return reconcile.Result{Requeue: true}, err // want "Requeue is ignored"
	case 1:
		return later, fmt.Errorf("x: %w", err) // want "RequeueAfter is ignored"
	case 2:
		return helper.Slow, err // want "RequeueAfter is ignored"
	case 3:
		return helper.Soon(), err // want "RequeueAfter is ignored"
	case 4:
		return changed, err
	case 5:
		return reconcile.Result{Priority: &n}, err
	case 6:
		return later, client.IgnoreNotFound(err)
	}
	return reconcile.Result{Requeue: false}, err
}

func namedResults(ctx context.Context, c client.Client, w *api.Widget) (res reconcile.Result, err error) {
	defer func() { log.Print(err) }()
	if err = c.Update(ctx, w); err != nil {
		res.RequeueAfter = time.Second
		return // want "RequeueAfter is ignored"
	}
	res.RequeueAfter = time.Minute
	err = c.Delete(ctx, w)
	return
}

func extraResult() (string, reconcile.Result, error) {
	return "", later, errors.New("no") // want "RequeueAfter is ignored"
}

func passesOn() (reconcile.Result, error) {
	_, res, err := extraResult()
	if err != nil {
		return res, err
	}
	return reconcile.Result{}, nil
}

func failWith(err error) (reconcile.Result, error) {
	return later, err // want "RequeueAfter is ignored"
}

func usesFailWith() (reconcile.Result, error) { return failWith(errors.New("no")) }

func deferConsumes() (_ reconcile.Result, err error) {
	defer func() {
		log.Print(err)
		err = nil
	}()
	return later, errors.New("no")
}

func wrapped() (reconcile.Result, error) { return later, errors.New("no") }

func wrapper() (reconcile.Result, error) {
	res, err := wrapped()
	if err != nil {
		log.Print(err)
	}
	return res, nil
}

var errAgain, errBroken = errors.New("again"), errors.New("broken")

func signals(broken bool) (reconcile.Result, error) {
	if broken {
		return later, errBroken // want "RequeueAfter is ignored"
	}
	return later, errAgain
}

func readsSignal() (reconcile.Result, error) {
	res, err := signals(false)
	if errors.Is(err, errAgain) {
		return res, nil
	}
	return res, err
}

func pointer() (*reconcile.Result, error) {
	return &reconcile.Result{RequeueAfter: time.Second}, errBroken // want "RequeueAfter is ignored"
}

func dereferences() (reconcile.Result, error) {
	res, err := pointer()
	return *res, err
}
