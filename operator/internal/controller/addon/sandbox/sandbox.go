// Package sandbox runs functions in child processes, so that no input can end the operator or hold it up.
// A child is this very program: the package that defines the jobs calls [Serve] from init.
package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// MemoryLimit is what one job may allocate.
const MemoryLimit = 768 << 20

const (
	childVariable = "BELAY_SANDBOX"
	// ready is a child's first word.
	ready = "ready"
)

// A Job is a function that runs in a child. Its input and output travel as gob.
type Job[In, Out any] struct {
	name  string
	limit time.Duration
}

type reply[Out any] struct {
	Value Out
	// Failure has no state if the job succeeded.
	Failure belay.Summary
}

var jobs = map[string]func(*gob.Decoder, *gob.Encoder) error{}

// Define must be called while packages are initialised. The name says what the job does, as in "rendering".
func Define[In, Out any](name string, limit time.Duration, f func(In) (Out, error)) Job[In, Out] {
	jobs[name] = func(in *gob.Decoder, out *gob.Encoder) error {
		defer time.AfterFunc(2*limit, func() { os.Exit(1) }).Stop() // in case the operator has gone
		var input In
		if err := in.Decode(&input); err != nil {
			return err
		}
		var r reply[Out]
		err := belay.InParallel(context.Background(), 1, []In{input}, func(input In) (err error) { // in which a panic is an error
			r.Value, err = f(input)
			return err
		})[0]
		if err != nil {
			r.Failure = belay.SummaryOf(err)
		}
		return out.Encode(r)
	}
	return Job[In, Out]{name, limit}
}

// Serve returns at once, unless this process is a child. Then it runs jobs until its input ends.
func Serve() {
	if os.Getenv(childVariable) == "" {
		return
	}
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr
	debug.SetMemoryLimit(MemoryLimit * 2 / 3)
	debug.SetMaxStack(64 << 20)
	err := confine()
	if err == nil {
		err = out.Encode(ready)
	}
	for err == nil {
		var name string
		if err = in.Decode(&name); err == nil {
			err = jobs[name](in, out)
		}
	}
	os.Exit(0)
}

// Run calls the function, and returns its outcome. A job that exceeds a limit returns a stall.
func (j Job[In, Out]) Run(ctx context.Context, input In) (none Out, _ error) {
	w, release, err := acquire(ctx)
	if err != nil {
		return none, fmt.Errorf("starting a process for %s: %w", j.name, err)
	}
	limited, cancel := context.WithTimeout(ctx, j.limit)
	defer cancel()
	spare := context.AfterFunc(limited, w.kill)
	var r reply[Out]
	if err = errors.Join(w.in.Encode(j.name), w.in.Encode(input)); err == nil {
		err = w.out.Decode(&r)
	}
	crashed := release(spare() && err == nil)

	switch f := r.Failure; {
	case err != nil && ctx.Err() != nil:
		return none, ctx.Err()
	case err != nil && limited.Err() != nil:
		return none, belay.Stall(v1alpha1.ReasonPackageTooLarge, "%s takes more than the limit of %s", j.name, j.limit)
	case err != nil && crashed:
		return none, belay.Stall(v1alpha1.ReasonPackageTooLarge, "%s needs more than the limit of %d MiB of memory, or nests without end", j.name, MemoryLimit>>20)
	case err != nil:
		return none, fmt.Errorf("the process for %s was ended from outside: %w", j.name, err)
	case f.State == belay.StateStalled:
		return none, belay.Stall(f.Reason, "%s", f.Message)
	case f.State == belay.StateWaiting:
		return none, belay.Wait(f.Reason, "%s", f.Message)
	case f.State != "":
		return none, belay.Retry(f.Reason, "%s", f.Message)
	}
	return r.Value, nil
}
