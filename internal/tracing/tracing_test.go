package tracing_test

import (
	"context"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/belay-k8s/belay/internal/tracing"
)

// BenchmarkWithNoProvider is all that tracing adds to a pass with three requests.
func BenchmarkWithNoProvider(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		ctx, _ := tracing.Pass(b.Context(), "example.com/database", nil)
		for range 3 {
			if err := tracing.Inside(ctx, trace.SpanKindClient, nil, context.Context.Err); err != nil {
				b.Fatal(err)
			}
		}
	}
}
