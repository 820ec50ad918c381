// Package reconcile imports nothing, so that no test waits for the standard library to be vetted.
package reconcile

type Request struct{}

type Result struct {
	Requeue      bool
	RequeueAfter Duration
}

type Duration int64
