package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/decide"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// settle stores and reports the outcome of a pass. It returns the error for controller-runtime to log, if any.
func (p *pass[T]) settle(ctx context.Context, result outcome.Outcome, repeat bool) error {
	d, err := p.storeOutcome(ctx, result, repeat)
	if apierrors.IsNotFound(err) || ctx.Err() != nil {
		return nil //nolint:nilerr // The object is gone, or we are stopping.
	}
	if err != nil && !p.refused {
		result = outcome.Of(errors.Join(fmt.Errorf("saving the status: %w", err), result.Err))
		if p.refused = apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err); p.refused {
			p.access.Copy(p.obj, p.base)
			p.frame.dropReports()
			if p.unfinish != nil {
				p.unfinish()
			}
			return p.settle(ctx, result, repeat)
		}
	}
	if err != nil {
		if d = p.decide(result, repeat); p.o.memory.Warned {
			d.Event = "" // nothing was stored, so each attempt would look like the first
		}
	}

	p.o.memory = d.Memory
	if !repeat {
		p.o.remember(result, p.stepName(), p.cause)
	}
	if t := p.o.trouble; t != nil {
		if t.unsaved = nil; (err != nil || d.Quiet) && p.mayCarryOn(err == nil) {
			t.unsaved = &unsaved{p.record, p.abandoned}
		}
	}
	if d.Quiet {
		log.FromContext(ctx).V(1).Info("Trying again shortly", "cause", result.Err)
		return nil
	}
	p.o.stand(d.State, d.Reason)
	p.announce(ctx, d, result)
	attempted := func(part outcome.Part) bool { return part.Kind == outcome.Retry && !part.Refused }
	if !repeat && slices.ContainsFunc(result.Parts, attempted) {
		return errors.New(result.Err.Error()) // as text, or a TerminalError inside would be counted as one
	}
	return nil
}

// mayCarryOn reports whether the next pass may start from a record that is not on the object. It must not skip
// a step whose status was lost, nor take a pause out of the clocks a second time.
func (p *pass[T]) mayCarryOn(statusSaved bool) bool {
	return (statusSaved || p.record.Finished == status.ReadRecord(p.stored).Finished) && meta.FindStatusCondition(p.stored, status.Paused) == nil
}

func (p *pass[T]) stepName() string {
	if p.step == nil {
		return ""
	}
	return p.step.Name
}

func (p *pass[T]) decide(result outcome.Outcome, repeat bool) decide.Decision {
	in := decide.Input{
		Now: p.clock.Now(), Jitter: clock.Jitter(),
		Outcome: result, Repeat: repeat,
		Generation: p.o.fingerprint.generation, Stored: p.stored, Record: p.record, Memory: p.o.memory,
		InStep: p.step != nil, Deadline: cmp.Or(p.stepDeadline(), p.Deadline), GiveUpAt: p.giveUpAt(),
	}
	if _, d := p.frame.Requests(); d > 0 {
		in.RecheckAt = p.frame.Now.Add(d)
	}
	return decide.Decide(in)
}

// storeWait stores, in the middle of a pass, how far it has come.
func (p *pass[T]) storeWait(ctx context.Context, reason, message string) error {
	wait := outcome.New(outcome.Wait, reason, "%s", message)
	wait.Since, wait.Deadline = p.clock.Now(), outcome.Never
	d, err := p.storeOutcome(ctx, outcome.Of(wait), false)
	p.o.memory.Warned = d.Memory.Warned
	return err
}

func (p *pass[T]) storeOutcome(ctx context.Context, result outcome.Outcome, repeat bool) (decide.Decision, error) {
	d := p.decide(result, repeat)
	if d.Quiet {
		return d, p.save(ctx)
	}

	set, _ := p.frame.Requests()
	for i := range set {
		set[i] = p.condition(set[i].Type, set[i].Status, set[i].Reason, set[i].Message)
	}
	unset := append(p.outdatedReports(set, result), decide.Owned...)
	set = append(append(d.Conditions, set...), p.abandonedCondition()...)
	if !repeat {
		unset = append(unset, status.Paused, status.Watching)
		if err := p.unwatched(p.o); err != nil {
			set = append(set, p.condition(status.Watching, metav1.ConditionFalse, outcome.Of(err).Worst().Reason, err.Error()))
		}
	}
	conditions := p.withConditions(set, unset...)
	if !p.Foreign {
		p.access.SetObservedGeneration(p.obj, p.o.fingerprint.generation)
	}

	if result.Done() || d.Memory.MayWrite(p.clock.Now(), result, p.onlyTextDiffers(conditions)) {
		return d, p.store(ctx, conditions)
	}
	return d, nil
}

// onlyTextDiffers reports whether the status would be unchanged but for the messages of its conditions.
func (p *pass[T]) onlyTextDiffers(conditions []metav1.Condition) bool {
	oldText := slices.Clone(conditions)
	for i, c := range oldText {
		// The text of Progress is data, and that of Abandoned is written only once.
		if old := meta.FindStatusCondition(p.stored, c.Type); old != nil && c.Type != status.Progress && c.Type != status.Abandoned {
			oldText[i].Message = old.Message
		}
	}
	if slices.Equal(oldText, conditions) {
		return false
	}
	onObject, inMemory := p.split(oldText)
	p.access.SetConditions(p.obj, onObject)
	patch, err := p.access.Patch(p.base, p.obj, false)
	return patch == nil && err == nil && slices.Equal(inMemory, p.o.unstored)
}

// store saves the status with these conditions.
func (p *pass[T]) store(ctx context.Context, conditions []metav1.Condition) error {
	onObject, inMemory := p.split(conditions)
	p.access.SetConditions(p.obj, onObject)
	if err := p.save(ctx); err != nil {
		return err
	}
	p.o.unstored, p.unfinish = inMemory, nil
	p.readStored()
	p.reportAbandoned(ctx)
	return nil
}

// announce emits the event and the log line that mark trouble or recovery.
func (p *pass[T]) announce(ctx context.Context, d decide.Decision, result outcome.Outcome) {
	logger, action := log.FromContext(ctx), cmp.Or(p.stepName(), "Reconcile")
	switch {
	case d.Event == corev1.EventTypeNormal:
		logger.Info("Recovered")
		p.emit(d.Event, "Recovered", action, "ready again")
		return
	case d.Event == "":
		if !result.Done() {
			logger.V(1).Info(string(d.State), "reason", d.Reason, "message", d.Message)
		}
		return
	case d.State == status.StateOverdue:
		logger.Error(result.Err, "Overdue", "reason", d.Reason)
		p.metrics.overdue(d.Reason)
	case d.State == status.StateStalled:
		logger.Info("Stalled", "reason", d.Reason, "message", d.Message)
	}
	p.emit(d.Event, d.Reason, action, d.Note)
}

func (p *pass[T]) emit(eventType, reason, action, message string) {
	p.recorder.Eventf(p.base, nil, eventType, reason, action, "%s", status.Message(message, status.MaxEventNote))
}
