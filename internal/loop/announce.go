package loop

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
)

// announce turns notices into events, log lines and metrics.
func (l *loop[T]) announce(ctx context.Context, obj T, notices []state.Notice) {
	for _, n := range notices {
		logger, eventType := log.FromContext(ctx), corev1.EventTypeWarning
		switch n.State {
		case "":
			logger.Error(n.Err, "Gave up a step", "step", n.Step)
			l.metrics.stepAbandoned(n.Step)
		case status.StateReady:
			logger.Info("Recovered")
			eventType, n.Reason, n.Message = corev1.EventTypeNormal, "Recovered", "ready again"
		case status.StateOverdue:
			logger.Error(n.Err, "Overdue", "reason", n.Reason)
			l.metrics.overdue(n.Reason)
		case status.StateStalled:
			logger.Info("Stalled", "reason", n.Reason, "message", status.Message(n.Message, status.MaxMessage))
		default: // controller-runtime logs each failed attempt
		}
		l.emit(obj, eventType, n.Reason, n.Step, n.Message)
	}
}

// The recorder sends each event at once, so ten thousand objects that fail together would open as many requests.
const (
	eventsPerSecond, eventBurst = 50, 200
	// maxEventDelay bounds the backlog. An event that would be later is dropped.
	maxEventDelay = 10 * time.Minute
)

func (l *loop[T]) emit(obj T, eventType, reason, step, message string) {
	about := corev1.ObjectReference{Kind: l.gvk.Kind, APIVersion: l.gvk.GroupVersion().String(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
	uid, version := obj.GetUID(), obj.GetResourceVersion()
	word, note := state.Word(message), status.Message(message, status.MaxEventNote)
	send := func() {
		regarding, related := about, about
		regarding.UID, regarding.ResourceVersion = uid, version
		// Events that differ only in their text are merged into the first, unless they are related to different things.
		related.FieldPath = word
		l.recorder.Eventf(&regarding, &related, eventType, reason, cmp.Or(step, "Reconcile"), "%s", note)
	}
	switch turn := l.eventPace.Reserve(); {
	case turn.Delay() == 0:
		send()
	case turn.Delay() < maxEventDelay:
		time.AfterFunc(turn.Delay(), send)
	default:
		turn.Cancel()
	}
}
