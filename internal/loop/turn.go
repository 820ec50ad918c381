package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/child"
	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

const (
	// shutdownGrace is how long a write of status may go on after the manager has stopped.
	shutdownGrace = 2 * time.Second
	// overrunGrace is how long the author's code may take to notice that its context has ended.
	overrunGrace = 5 * time.Second
)

// turn carries out the effects for one object, from when it leaves the queue until it rests.
type turn[T client.Object] struct {
	*draft[T]
	o      *object
	key    client.ObjectKey
	state  state.State
	causes track.Cause
	// began is set once a pass has.
	began  time.Time
	span   trace.Span
	family *child.Family
	holds  holds
	// detach lets the worker go on to other objects.
	detach func()
}

func (t *turn[T]) drive(ctx context.Context, result state.Result) state.Rest {
	for {
		var effect state.Effect
		var notices []state.Notice
		t.state, effect, notices = state.Next(t.state, t.moment(ctx), result)
		t.announce(ctx, t.base, notices)
		switch e := effect.(type) {
		case state.Begin:
			ctx = t.startSpan(ctx)
			result = t.begin(ctx, e)
		case state.SetFinalizer:
			result = t.write(ctx, func(ctx context.Context) error { return t.setFinalizer(ctx, e.Present) })
		case state.Inspect:
			result = t.inspect(ctx, t.sequence(e.Cleanup)[e.Step])
		case state.Run:
			result = t.run(ctx, e)
		case state.Save:
			result = t.saveEvenIfStopping(ctx, e)
		case state.Rest:
			return e
		}
	}
}

func (t *turn[T]) moment(ctx context.Context) state.Moment {
	at := state.Moment{Now: t.clock.Now(), Jitter: clock.Jitter(), Stopping: ctx.Err() != nil, Object: state.Object{
		Marks: state.MarksOf(t.base), Finalizers: t.base.GetFinalizers(),
		Stored: t.access.Conditions(t.base), Drafted: t.access.Conditions(t.obj), Changed: t.changed,
		Haunted: len(t.ghostsOf(t.key)) > 0,
	}}
	if !t.began.IsZero() {
		at.UnwatchedReads, at.UnwatchedKinds = t.o.watcher.Unwatched(), t.blockedWatches()
	}
	return at
}

func (t *turn[T]) saveEvenIfStopping(ctx context.Context, e state.Save) state.Written {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()
	return t.write(lasting, func(ctx context.Context) error { return t.save(ctx, e) })
}

func (t *turn[T]) begin(ctx context.Context, e state.Begin) (r state.Begun) {
	t.began = t.clock.Now()
	t.family = t.newFamily()
	t.metrics.passRan(t.causes)
	t.o.read(t.obj.GetResourceVersion())
	t.o.watcher.Begin()
	if t.PauseIf != nil && e.AskPause {
		r.Err = t.call(ctx, e.Limit, "", func(ctx context.Context, c *Client, obj T) (err error) {
			r.PausedBy, err = t.PauseIf(ctx, c, obj)
			return err
		}).Err
	}
	r.Err = cmp.Or(r.Err, Recovering(ctx, func() error {
		if r.HasCleanup = t.cleansUp(t.obj) || child.Outlive(t.obj, t.family.Record()); t.StepsKey != nil {
			r.Key = t.StepsKey(t.obj)
		}
		return nil
	}))
	return r
}

func (t *turn[T]) sequence(cleanup bool) []Step[T] {
	if cleanup {
		return t.cleanupSteps()
	}
	return t.Steps
}

func (t *turn[T]) inspect(ctx context.Context, step Step[T]) (r state.Inspected) {
	r.Err = Recovering(ctx, func() error {
		if r.Applies = step.If == nil || step.If(t.obj); r.Applies && step.GiveUpAfter != nil {
			r.GiveUpAfter = step.GiveUpAfter(t.obj)
		}
		if r.Applies && step.Deadline != nil {
			r.Deadline = step.Deadline(t.obj)
		}
		return nil
	})
	return r
}

func (t *turn[T]) run(ctx context.Context, e state.Run) state.Ran {
	if e.Forced {
		ctx = outcome.Force(ctx)
	}
	switch e.Step {
	case state.Reconcile:
		return t.call(ctx, e.Limit, "", t.Config.Reconcile)
	case state.Prune:
		return t.call(ctx, e.Limit, "", func(ctx context.Context, c *Client, _ T) error { return t.family.Prune(ctx, c) })
	}
	step := t.sequence(e.Cleanup)[e.Step]
	r := t.call(ctx, e.Limit, step.Name, traced(step.Name, step.Run))
	if r.MayGiveUp = step.GiveUpIf == nil; !r.MayGiveUp && r.Err != nil {
		r.Err = cmp.Or(Recovering(ctx, func() error {
			r.MayGiveUp = step.GiveUpIf(t.obj, r.Err)
			return nil
		}), r.Err)
	}
	return r
}

// call runs the author's code within a time limit.
func (t *turn[T]) call(ctx context.Context, limit time.Duration, step string, f Func[T]) state.Ran {
	// If a checkpoint meets a conflict, only this call's changes to status are dropped. Earlier ones are kept.
	var lostRace error
	before := t.unsaved()
	o := t.o // the waker outlives the turn
	frame := &Frame{Life: t.life, Now: t.began, Wake: func() { o.wake(track.Dependency) }, Family: t.family, step: step, self: t.obj}
	frame.guard = func(call func() error) error { return t.exclusively(func() error { return t.refill(call) }) }
	frame.Event = func(eventType, reason, message string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.emit(t.base, eventType, reason, step, message)
	}
	frame.Checkpoint = func(ctx context.Context) error {
		err := t.exclusively(func() error { return t.checkpoint(ctx) })
		if lostRace = nil; err == nil {
			before = nil
			return nil
		}
		if err = fmt.Errorf("checkpoint: %w", err); apierrors.IsConflict(err) {
			lostRace = err
		}
		return err
	}

	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	overran := t.watchForOverrun(ctx, limit+overrunGrace)
	r := state.Ran{Err: Recovering(ctx, func() error {
		return f(limited, t.checked(frame.Client(t.cluster.Client(t.o.watcher, step != ""))), t.obj)
	})}
	r.TimedOut, r.Contested, r.Children = limited.Err() != nil, t.o.watcher.Contested(), t.family.Record()
	r.Err = cmp.Or(t.exclusively(func() error { return nil }), r.Err)
	if lostRace != nil {
		r.Err = errors.Join(cmp.Or(r.Err, lostRace), t.reset(before))
	}
	if overran() {
		r.Err = errors.Join(r.Err, t.refresh(ctx))
	}
	if step != "" && r.Err == nil {
		t.holds.spent = append(t.holds.spent, frame.taken()...)
	} else {
		t.holds.lasting = append(t.holds.lasting, frame.taken()...)
	}
	var recheck time.Duration
	if r.Reports, recheck = frame.Requests(); recheck > 0 {
		r.RecheckAt = t.began.Add(recheck)
	}
	return r
}

// checked returns a client whose reads must pass the controller's protections, unless it is cleaning up.
func (t *turn[T]) checked(plain *Client) *Client {
	if len(t.readChecks) == 0 || t.obj.GetDeletionTimestamp() != nil {
		return plain
	}
	obj, c := status.Clone(t.obj), *plain // the author may be changing t.obj
	c.checkRead = func(ctx context.Context, read client.Object) (err error) {
		for _, check := range t.readChecks {
			err = errors.Join(err, check(ctx, plain, obj, read))
		}
		return err
	}
	return &c
}

// watchForOverrun handles author's code that ignores its context: it frees the worker, and reports the hang on the
// object, which stays busy. Call the returned function when the code has returned; it reports whether there was an
// overrun.
func (t *turn[T]) watchForOverrun(ctx context.Context, after time.Duration) (overran func() bool) {
	reported := make(chan struct{})
	side, identity := *t, &metav1.ObjectMeta{Namespace: t.base.GetNamespace(), Name: t.base.GetName(), UID: t.base.GetUID()}
	timer := time.AfterFunc(after, func() {
		defer close(reported)
		side.detach()
		log.FromContext(ctx).Error(nil, "The controller's code ignores its context, and holds this object until it returns")
		// The author's code still has the draft, so this needs one of its own.
		current, err := side.readLive(ctx, side.api, identity)
		if err == nil {
			side.draft = &draft[T]{loop: side.loop, api: side.api, obj: current, base: status.Clone(current)}
			side.stand(side.drive(ctx, state.Overran{}), current.GetDeletionTimestamp() != nil)
		}
	})
	return func() bool {
		if timer.Stop() {
			return false
		}
		<-reported
		return true
	}
}

// Recovering makes a panic that object's error.
func Recovering(ctx context.Context, f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = outcome.New(outcome.Retry, "Panic", "panic: %v", r)
			log.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return f()
}
