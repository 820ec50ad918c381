package loop

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/decide"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// pass is one run of one object.
type pass[T client.Object] struct {
	*loop[T]
	o     *object
	frame Frame
	api   *track.Client

	// obj is the author's to change. It differs from base by what is not yet stored.
	obj, base T
	// lostRace says that a checkpoint met a conflict, so what it meant to store is void.
	lostRace bool
	// refused says that the server would not take the status, so only the conditions are stored, to say that.
	refused bool

	// stored are the conditions as last stored, with those that are kept in memory.
	stored []metav1.Condition
	record status.Record
	// step is the step that the pass is in, if any.
	step *Step[T]
	// unfinish takes back the steps that have finished since the status was last stored.
	unfinish func()
	// abandoned are the steps given up, to be reported once that is stored.
	abandoned []abandonment
	// cause is the last failure that was no mere timeout.
	cause string
}

var (
	// errStale ends a pass that found its copy of the object out of date before it did anything.
	errStale = errors.New("the object has changed")
	// errSettled ends a pass that leaves nothing to decide.
	errSettled = errors.New("nothing is left to decide")
)

func (l *loop[T]) newPass(o *object, obj T, now time.Time) *pass[T] {
	p := &pass[T]{loop: l, o: o, api: l.cluster.Client(o.watcher, false), obj: obj, base: status.Clone(obj)}
	p.frame = Frame{
		Now:        now,
		Wake:       func() { o.wake(track.Dependency) },
		Checkpoint: p.checkpoint,
		self:       obj,
		guard:      p.keepingStatus,
	}
	p.readStored()
	p.record = status.ReadRecord(p.stored)
	if o.trouble != nil {
		if p.cause = o.trouble.cause; o.trouble.unsaved != nil {
			p.record, p.abandoned = o.trouble.unsaved.record, o.trouble.unsaved.abandoned
		}
	} else if ready := meta.FindStatusCondition(p.stored, status.Ready); ready != nil && ready.Status == metav1.ConditionFalse {
		p.cause = causeIn(ready.Message) // from before a restart
	}
	return p
}

func (p *pass[T]) run(ctx context.Context) error {
	o := p.o
	o.read(p.obj.GetResourceVersion())
	o.watcher.Begin()
	complete := false
	defer func() {
		causes := o.watcher.End(complete)
		// The echo of the author's own edit is skipped, though a new spec needs a pass.
		if fingerprintOf(p.base) != o.fingerprint {
			causes |= causeChanged
		}
		o.rest(0, clock.Earliest(o.memory.Next, o.memory.Deadline))
		if causes != 0 {
			o.wake(causes)
		}
	}()

	err := Recovering(ctx, func() error { return p.work(ctx) })
	complete = err == nil
	if p.lostRace {
		p.access.Copy(p.obj, p.base)
	}
	switch o.stale = errors.Is(err, errStale); {
	case errors.Is(err, errSettled):
		return nil
	case o.stale:
		o.known = false
		o.wake(causeChanged)
		return nil
	case ctx.Err() != nil:
		// Stopping is not the object's failure, but status may hold the only record of a side effect.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		return client.IgnoreNotFound(p.save(ctx))
	}
	return p.settle(ctx, outcome.Of(err), false)
}

const shutdownGrace = 2 * time.Second

// escalate judges the last outcome again, without an attempt.
func (p *pass[T]) escalate(ctx context.Context) error {
	if p.o.trouble == nil {
		p.o.memory.Deadline = time.Time{}
		return nil
	}
	steps := p.Steps
	if p.record.Cleanup {
		steps = p.Cleanup
	}
	if i := indexOf(steps, p.o.trouble.step); i >= 0 {
		p.step = &steps[i]
	}
	return p.settle(ctx, p.o.trouble.last, true)
}

func (p *pass[T]) work(ctx context.Context) error {
	if err := p.holdIfPaused(ctx); err != nil {
		return err
	}
	if p.obj.GetDeletionTimestamp() != nil {
		if p.cleansUp(p.obj) {
			if err := p.runSteps(ctx, p.Cleanup, true); err != nil {
				return err
			}
		}
		return p.release(ctx)
	}
	if err := p.storeFinalizer(ctx); err != nil {
		return err
	}
	if p.Config.Reconcile != nil {
		if err := p.attempt(ctx, p.Config.Reconcile, p.timeout); err != nil {
			return err
		}
	}
	return p.runSteps(ctx, p.Steps, false)
}

const (
	reasonTimeout = "Timeout"
	causeMarker   = "; before that: "
	timeoutPrefix = "no answer within "
)

// attempt runs the author's code within a time limit.
func (p *pass[T]) attempt(ctx context.Context, f Func[T], limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	c := p.frame.Client(p.cluster.Client(p.o.watcher, p.step != nil))
	err := Recovering(ctx, func() error { return f(limited, c, p.obj) })
	switch {
	case err == nil:
		p.cause = ""
	case limited.Err() == nil || !outcome.Of(err).All(func(part outcome.Part) bool { return part.Reason == outcome.ReasonError }):
		p.cause = status.Message(err.Error(), status.MaxEventNote)
	case p.cause == "":
		return outcome.New(outcome.Retry, reasonTimeout, timeoutPrefix+"%s: %w", duration.HumanDuration(limit), err)
	default:
		return outcome.New(outcome.Retry, reasonTimeout, timeoutPrefix+"%s: %w"+causeMarker+"%s", duration.HumanDuration(limit), err, p.cause)
	}
	return err
}

// causeIn returns the last real failure that a stored message tells of.
func causeIn(message string) string {
	if _, cause, ok := strings.Cut(message, causeMarker); ok {
		return cause
	}
	if strings.Contains(message, timeoutPrefix) || strings.HasPrefix(message, runningPrefix) {
		return ""
	}
	return status.Cut(message, status.MaxEventNote)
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

// holdIfPaused ends the pass of a paused object, and leaves a pause that has ended out of the clocks.
func (p *pass[T]) holdIfPaused(ctx context.Context) error {
	var why string
	var err error
	if p.o.fingerprint.paused {
		why = fmt.Sprintf("paused by the annotation %s: remove it to resume", status.AnnotationPaused)
	} else if p.PauseIf != nil {
		limited, cancel := context.WithTimeout(ctx, p.timeout)
		defer cancel()
		why, err = p.PauseIf(limited, p.frame.Client(p.api), p.obj)
	}
	if why == "" || err != nil {
		if paused := meta.FindStatusCondition(p.stored, status.Paused); paused != nil && paused.Reason == status.Paused {
			p.record.Shift(p.frame.Now.Sub(paused.LastTransitionTime.Time))
		}
		return err
	}

	paused := p.condition(status.Paused, metav1.ConditionTrue, status.Paused, why)
	if err := p.store(ctx, p.withConditions([]metav1.Condition{paused})); err != nil {
		return err
	}
	p.o.memory = decide.Memory{Warned: p.o.memory.Warned}
	p.o.remember(outcome.Outcome{}, "", "")
	p.o.stand(status.StatePaused, status.Paused)
	return errSettled
}
