// Package tracing makes Belay's spans, through OpenTelemetry's API and its global provider.
package tracing

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

const scope = "github.com/belay-k8s/belay"

var used atomic.Bool

// Used reports whether any pass has been recorded. Until then, nothing need be remembered for traces.
func Used() bool { return used.Load() }

// Pass starts the trace of a pass.
func Pass(ctx context.Context, name string, attributes func() []attribute.KeyValue) (context.Context, trace.Span) {
	ctx, span := otel.Tracer(scope).Start(ctx, name, trace.WithNewRoot())
	if span.IsRecording() {
		used.Store(true)
		span.SetAttributes(attributes()...)
	}
	return ctx, span
}

// Inside calls f in a span within the one that is being recorded. If there is none, it just calls f.
func Inside(ctx context.Context, kind trace.SpanKind, describe func() (name string, _ []attribute.KeyValue), f func(context.Context) error) error {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return f(ctx)
	}
	name, attributes := describe()
	ctx, span := parent.TracerProvider().Tracer(scope).Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	defer span.End()
	err := f(ctx)
	if kind != trace.SpanKindClient || !apierrors.IsNotFound(err) { // to find nothing is an answer
		Judge(span, err)
	}
	return err
}

// Judge notes how a span ended. A wait is no error.
func Judge(span trace.Span, err error) {
	if message := Note(span, err); err != nil && !outcome.Of(err).Only(outcome.Wait) {
		span.SetStatus(codes.Error, message)
	}
}

// Note gives a span the text of err, if there is one, and returns that.
func Note(span trace.Span, err error) (message string) {
	if err != nil {
		message = status.Message(err.Error(), status.MaxEventNote)
		span.SetAttributes(attribute.String("belay.message", message))
	}
	return message
}
