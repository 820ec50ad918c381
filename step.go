package belay

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/loop"
)

// Stage is the step that [Step] returns. Its methods return a changed copy.
type Stage[T client.Object] struct{ step loop.Step[T] }

// Step is one stage of [Builder.Cleanup] or [Builder.Steps]. Only nil ends it:
// return nil when the target is gone or was never made, and not when a
// credential is missing. A crash may repeat it.
//
// In a step, a Get that finds nothing and a List that is empty are confirmed on
// the API server. The name is one CamelCase word, and is stored on the object.
func Step[T client.Object](name string, run Func[T]) Stage[T] {
	return Stage[T]{loop.Step[T]{Name: name, Run: run.internal()}}
}

// If skips the step for objects to which it does not apply.
func (s Stage[T]) If(applies func(T) bool) Stage[T] {
	s.step.If = applies
	return s
}

// GiveUpAfter tries the step for d from its own start, across restarts. When an
// attempt fails at or past that time, a Warning event and the condition
// Abandoned carry its error, and the next step runs. Zero, the default, means
// never, since giving up can leak.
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

// GiveUpIf limits giving up on time to the failures that it accepts. Any other
// holds the step, as a missing credential should before something is destroyed.
// [AnnotationAbandon] still gives up whatever the failure.
func (s Stage[T]) GiveUpIf(safe func(obj T, failure error) bool) Stage[T] {
	s.step.GiveUpIf = safe
	return s
}

// GiveUpInOutage lets the step be given up on time although its budget refuses
// the call, if that is because the whole endpoint has stopped answering. By
// default each object waits for a real attempt of its own, one probe at a time.
func (s Stage[T]) GiveUpInOutage() Stage[T] {
	s.step.GiveUpInOutage = true
	return s
}

// GiveUpReason sets the reason of the event for giving up. Defaults to StepAbandoned.
func (s Stage[T]) GiveUpReason(reason string) Stage[T] {
	s.step.GiveUpReason = reason
	return s
}

// DeadlineFunc sets how long the step may hold before the object is Stalled,
// and cuts short an attempt that is under way then.
// Zero keeps the default, which is the controller's (see [Builder.Deadline]).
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
