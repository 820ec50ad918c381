package belay

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/loop"
)

// Stage is the step that [Step] returns. Its methods return a changed copy.
type Stage[T client.Object] struct{ step loop.Step[T] }

// Step names a function for [Builder.Cleanup] or [Builder.Steps]. The step has finished when the function returns
// nil. In cleanup, return nil when the target is gone or was never made, and not when a credential is missing. A
// crash may repeat a step, so it must be safe to run twice.
//
// In a step, a Get that finds nothing and a List that is empty are confirmed on
// the API server. The name is one CamelCase word, and is stored on the object.
func Step[T client.Object](name string, run Func[T]) Stage[T] {
	return Stage[T]{loop.Step[T]{Name: name, Run: run.internal()}}
}

// If runs the step only for the objects for which applies returns true. By default it runs for all.
func (s Stage[T]) If(applies func(T) bool) Stage[T] {
	s.step.If = applies
	return s
}

// GiveUpAfter limits how long the step is tried, counted from its first attempt and across restarts. When an attempt
// fails at or after that time, Belay reports the error in a Warning event and in the condition Abandoned, and runs
// the next step. The default, zero, never gives up, since giving up can leak.
func (s Stage[T]) GiveUpAfter(d time.Duration) Stage[T] {
	if d == 0 {
		return s.GiveUpAfterFunc(nil)
	}
	return s.GiveUpAfterFunc(func(T) time.Duration { return d })
}

// GiveUpAfterFunc is [Stage.GiveUpAfter] with a duration taken from the object.
func (s Stage[T]) GiveUpAfterFunc(d func(T) time.Duration) Stage[T] {
	s.step.GiveUpAfter = d
	return s
}

// GiveUpIf lets [Stage.GiveUpAfter] give up only after the failures for which safe returns true. By default any
// failure will do. Use it so that, say, a missing credential holds the step while a dead server does not.
// [AnnotationAbandon] gives up the step whatever the failure.
func (s Stage[T]) GiveUpIf(safe func(obj T, failure error) bool) Stage[T] {
	s.step.GiveUpIf = safe
	return s
}

// GiveUpInOutage lets [Stage.GiveUpAfter] give up without a call, if a budget refuses the call because its whole
// endpoint is down. By default a step is given up only after a real call has failed, and during an outage the
// objects get those calls one at a time.
func (s Stage[T]) GiveUpInOutage() Stage[T] {
	s.step.GiveUpInOutage = true
	return s
}

// GiveUpReason sets the reason of the event for giving up. Defaults to StepAbandoned.
func (s Stage[T]) GiveUpReason(reason string) Stage[T] {
	s.step.GiveUpReason = reason
	return s
}

// DeadlineFunc sets how long the step may last before the object is Stalled. An attempt that is under way at that
// time is cancelled. Zero keeps the default, which is the controller's (see [Builder.Deadline]).
func (s Stage[T]) DeadlineFunc(d func(T) time.Duration) Stage[T] {
	s.step.Deadline = d
	return s
}

func (f Func[T]) internal() loop.Func[T] {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, c *loop.Client, obj T) error { return f(ctx, c, obj) }
}
