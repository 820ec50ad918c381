package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/decide"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

const (
	reasonStepAbandoned = "StepAbandoned"
	runningPrefix       = "running step "

	// An attempt ends with the step's time, but gets at least shortestAttempt. If it
	// may be the only one, as after a long outage of ours, it gets up to onlyAttempt.
	shortestAttempt, onlyAttempt = time.Second, 10 * time.Second
)

// abandonment is a step that was given up.
type abandonment struct {
	step, reason, message string
	err                   error
}

// runSteps runs the steps that remain, and returns the outcome of the first that holds.
func (p *pass[T]) runSteps(ctx context.Context, steps []Step[T], cleanup bool) error {
	if p.record.Cleanup != cleanup {
		p.record, p.cause = status.Record{Cleanup: cleanup}, ""
	}
	advanced := false
	// A stored name that no step has any more restarts the sequence, which is safer than skipping it.
	for _, step := range steps[indexOf(steps, p.record.Finished)+1:] {
		if step.If != nil && !step.If(p.obj) {
			continue
		}
		p.step = &step
		if p.record.Step != step.Name {
			p.record.Step, p.record.StepSince = step.Name, status.RoundUp(p.clock.Now())
		}
		// Once this step has begun the last one may no longer work, so a crash must not repeat it.
		if advanced && p.writes(status.Progress) {
			if err := p.storeWait(ctx, step.Name, runningPrefix+step.Name); err != nil {
				return err
			}
		}
		if advanced {
			p.o.memory.Restart()
		}
		if err := p.runStep(ctx, &step); err != nil {
			return err
		}
		// A step that may be given up need not wait for its status to be accepted either.
		if record := p.record; p.unfinish == nil && !p.asksToAbandon(step.Name) && !clock.Due(p.giveUpAt(), p.clock.Now()) {
			p.unfinish = func() { p.record, p.step = record, &step }
		}
		p.record.Finished, p.cause, advanced = step.Name, "", true
	}
	p.step, p.record.Step = nil, ""
	return nil
}

// runStep makes one attempt, and returns nil if the step is done or given up.
func (p *pass[T]) runStep(ctx context.Context, step *Step[T]) error {
	limit, giveUpAt := p.timeout, p.giveUpAt()
	if !giveUpAt.IsZero() {
		fair := shortestAttempt
		if past := p.o.trouble; past == nil || past.step != step.Name || !past.tried {
			fair = max(fair, min(giveUpAt.Sub(p.record.StepSince), onlyAttempt))
		}
		limit = min(limit, max(giveUpAt.Sub(p.clock.Now()), fair))
	}
	if d := p.stepDeadline(); d > 0 {
		if left := p.record.StepSince.Add(d).Sub(p.clock.Now()); left > 0 {
			limit = min(limit, max(left, shortestAttempt))
		}
	}
	err := p.attempt(ctx, step.Run, limit)
	if err == nil || ctx.Err() != nil {
		return err
	}

	now, result := p.clock.Now(), outcome.Of(err)
	after := duration.HumanDuration(max(now.Sub(p.record.StepSince), 0))
	untried := func(part outcome.Part) bool { return part.Refused && (!part.Outage || !step.GiveUpInOutage) }
	var message string
	switch {
	case p.asksToAbandon(step.Name):
		message = fmt.Sprintf("gave up %s after %s, as the annotation %s asks: %v", step.Name, after, status.AnnotationAbandon, err)
	case clock.Due(giveUpAt, now) && !slices.ContainsFunc(result.Parts, untried) && !decide.Quiet(now, result, p.o.memory) &&
		(step.GiveUpIf == nil || step.GiveUpIf(p.obj, err)):
		message = fmt.Sprintf("gave up %s after %s: %v", step.Name, after, err)
	default:
		return err
	}
	p.abandoned = append(p.abandoned, abandonment{step.Name, cmp.Or(step.GiveUpReason, reasonStepAbandoned), message, err})
	return nil
}

// giveUpAt returns when the current step may be given up, or zero for never.
func (p *pass[T]) giveUpAt() time.Time {
	if p.step == nil || p.step.GiveUpAfter == nil {
		return time.Time{}
	}
	if window := p.step.GiveUpAfter(p.obj); window > 0 {
		return p.record.StepSince.Add(window)
	}
	return time.Time{}
}

// stepDeadline returns the current step's own deadline, or zero.
func (p *pass[T]) stepDeadline() time.Duration {
	if p.step == nil || p.step.Deadline == nil {
		return 0
	}
	return max(p.step.Deadline(p.obj), 0)
}

func (p *pass[T]) asksToAbandon(step string) bool {
	return slices.ContainsFunc(strings.Split(p.o.fingerprint.abandon, ","), func(name string) bool { return strings.TrimSpace(name) == step })
}

// reportAbandoned must follow the write that ends those steps, or a repeat would report them twice.
func (p *pass[T]) reportAbandoned(ctx context.Context) {
	for _, a := range p.abandoned {
		log.FromContext(ctx).Error(a.err, "Gave up a step", "step", a.step)
		p.emit(corev1.EventTypeWarning, a.reason, a.step, a.message)
		p.metrics.stepAbandoned(a.step)
	}
	p.abandoned = nil
}
