package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/budget"
)

// The provider is the whole process's, so the other tests wait for this one.
func TestTracesShowWhatWokeAPassWhatItDidAndHowItEnded(t *testing.T) {
	r := newRig(struct{ testing.TB }{t})
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	t.Cleanup(func() { otel.SetTracerProvider(noop.NewTracerProvider()) })
	cloud := budget.New("cloud", budget.Options{})
	var raced atomic.Bool
	r.start(func(b *builder) {
		b.Steps(belay.Step("Working", func(ctx context.Context, c belay.Client, w *Widget) error {
			if w.Name == "racer" {
				if raced.CompareAndSwap(false, true) {
					return apierrors.NewConflict(corev1.Resource("secrets"), "login", errors.New("it has changed"))
				}
				return nil
			}
			if w.Name == "user" {
				return c.Need(ctx, r.key("login"), &corev1.Secret{}, belay.Live())
			}
			return errors.Join(c.Create(ctx, &corev1.Secret{ObjectMeta: r.meta("login")}),
				cloud.Do(ctx, "eu", w.Name, func(context.Context) error { return belay.Stall("NoQuota", "no quota") }))
		}))
	})
	user := r.widget("user")
	r.await(user, belaytest.Waiting, "NotFound")
	r.await(r.widget("maker"), belaytest.Stalled, "NoQuota")
	r.awaitReady(user)
	r.widget("racer")

	pass := func(name, state string) (found sdktrace.ReadOnlySpan) {
		r.Eventually(func() bool {
			all := recorder.Ended()
			i := slices.IndexFunc(all, func(s sdktrace.ReadOnlySpan) bool {
				return slices.Contains(s.Attributes(), attribute.String("belay.name", name)) && slices.Contains(s.Attributes(), attribute.String("belay.state", state))
			})
			if i >= 0 {
				found = all[i]
			}
			return i >= 0
		}).Should(BeTrue(), "a pass that left %s %s", name, state)
		return found
	}
	var inside func(parent trace.SpanContext, prefix string) []string
	inside = func(parent trace.SpanContext, prefix string) (names []string) {
		for _, s := range recorder.Ended() {
			if s.Parent().Equal(parent) {
				names = append(append(names, fmt.Sprint(prefix, s.Name(), ": ", s.Status().Code)), inside(s.SpanContext(), prefix+"  ")...)
			}
		}
		return names
	}
	waited, maker, woken := pass("user", "Waiting"), pass("maker", "Stalled"), pass("user", "Ready")
	r.Expect(waited.Status()).To(BeZero(), "a wait is no error")
	lost := pass("racer", "Unchanged")
	r.Expect(lost.Status()).To(BeZero(), "nor is a lost race")
	r.Expect(lost.Attributes()).To(ContainElement(HaveField("Value.AsString()", ContainSubstring("it has changed"))))
	r.Expect(maker.Name()).To(Equal(r.name))
	r.Expect(maker.Status().Description).To(Equal("no quota"))
	r.Expect(maker.Attributes()).To(ContainElements(attribute.String("belay.cause", "created"), attribute.String("belay.reason", "NoQuota")))
	r.Expect(inside(maker.SpanContext(), "")).To(ContainElements("step Working: Error", "  create Secret: Unset", "  budget cloud: Error", "patch status of Widget: Unset"))
	r.Expect(woken.Attributes()).To(ContainElements(attribute.String("belay.cause", "dependency"), attribute.String("belay.woken_by", "Secret/"+r.ns+"/login")))
	r.Expect(inside(woken.SpanContext(), "")).To(ContainElement("  get Secret: Unset"))
	r.Expect(woken.Links()).To(ConsistOf(HaveField("SpanContext.TraceID()", maker.SpanContext().TraceID())))
}
