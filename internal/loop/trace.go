package loop

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/tracing"
)

func (t *turn[T]) startSpan(ctx context.Context) context.Context {
	ctx, t.span = tracing.Pass(ctx, t.Name, func() []attribute.KeyValue {
		return []attribute.KeyValue{
			attribute.String("belay.kind", t.gvk.Kind), attribute.String("k8s.namespace.name", t.base.GetNamespace()), attribute.String("belay.name", t.base.GetName()),
			attribute.Int64("belay.generation", t.base.GetGeneration()), attribute.String("belay.cause", causeName(t.causes)),
		}
	})
	return ctx
}

// endSpan must come before the watcher's End.
func (t *turn[T]) endSpan(rest state.Rest) {
	if !t.span.IsRecording() {
		return
	}
	defer t.span.End()
	if ref, writer := t.o.watcher.Waker(); ref != "" {
		if t.span.SetAttributes(attribute.String("belay.woken_by", ref)); writer.IsValid() {
			t.span.AddLink(trace.Link{SpanContext: writer})
		}
	}
	ended := cmp.Or(string(rest.State), "Unchanged")
	if rest.Released {
		ended = "Released"
	}
	t.span.SetAttributes(attribute.String("belay.state", ended), attribute.String("belay.reason", rest.Reason))
	if rest.State == "" && !rest.Failed { // a lost race, a budget's refusal or a shutdown, none of which is logged either
		tracing.Note(t.span, rest.Outcome.Err)
	} else {
		tracing.Judge(t.span, rest.Outcome.Err)
	}
}

// traced gives a step a span of its own.
func traced[T client.Object](step string, run Func[T]) Func[T] {
	return func(ctx context.Context, c *Client, obj T) error {
		name := func() (string, []attribute.KeyValue) { return "step " + step, nil }
		return tracing.Inside(ctx, trace.SpanKindInternal, name, func(ctx context.Context) error { return run(ctx, c, obj) })
	}
}
