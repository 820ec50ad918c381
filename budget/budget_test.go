package budget_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/internal/outcome"
)

func status(code int, header ...string) error {
	h := http.Header{}
	for i := 0; i < len(header); i += 2 {
		h.Set(header[i], header[i+1])
	}
	return budget.CheckResponse(&http.Response{StatusCode: code, Header: h})
}

// alone is a budget in a plain loop, on a frozen clock.
type alone struct {
	*WithT
	*budget.Budget
	clock *belaytest.Clock
	calls int
}

func newAlone(t *testing.T, options budget.Options) *alone {
	t.Helper()
	t.Parallel()
	return &alone{WithT: NewWithT(t), Budget: budget.New(t.Name(), options), clock: belaytest.NewClock().Freeze()}
}

func (a *alone) call(endpoint, item string, result error) error {
	return a.Do(a.clock.Context(), endpoint, item, func(context.Context) error {
		a.calls++
		return result
	})
}

func refused(err error) bool {
	return errors.As(err, new(*budget.Refusal))
}

// hang starts a call, and returns a function that ends it with a result.
func (a *alone) hang(endpoint, item string) (finish func(error)) {
	started, result := make(chan struct{}), make(chan error)
	var done sync.WaitGroup
	done.Go(func() {
		_ = a.Do(a.clock.Context(), endpoint, item, func(context.Context) error {
			close(started)
			return <-result
		})
	})
	a.Eventually(started, time.Minute).Should(BeClosed())
	return func(err error) {
		result <- err
		done.Wait()
	}
}

func TestG9ADeadItemCoolsDownAloneAndAcrossRestarts(t *testing.T) {
	a := newAlone(t, budget.Options{})
	var saved budget.CoolDown
	for hour, limit := range []int{14, 4, 4, 4} {
		a.calls = 0
		for second := range 3600 {
			if second%7 == 0 { // a crash loop
				a.Budget = budget.New(t.Name(), budget.Options{})
			}
			a.Restore(a.clock.Context(), "cloud", "dead", saved)
			a.Expect(a.call("cloud", "dead", status(404))).To(MatchError(ContainSubstring("404 Not Found")))
			saved = a.CoolDown("cloud", "dead")
			a.clock.Advance(time.Second)
		}
		t.Logf("hour %d: %d calls", hour+1, a.calls)
		a.Expect(a.calls).To(And(BeNumerically("<=", limit), BeNumerically(">=", 3)), "hour %d", hour)
	}
	a.Expect(a.call("cloud", "other", nil)).To(Succeed())

	at, ok := budget.RetryAt(a.call("cloud", "dead", status(404)))
	a.Expect(ok).To(BeTrue())
	a.clock.Advance(at.Sub(a.clock.Now()))
	a.Expect(a.call("cloud", "dead", nil)).To(Succeed())
	a.Restore(a.clock.Context(), "cloud", "dead", saved)
	a.Expect(a.CoolDown("cloud", "dead")).To(BeZero(), "an old copy does not undo the recovery")
}

func TestG9ARefusalNamesTheLastErrorWithoutBeingIt(t *testing.T) {
	a := newAlone(t, budget.Options{Classify: func(error) budget.Verdict { return budget.Verdict{} }})
	gone := apierrors.NewNotFound(schema.GroupResource{Resource: "pools"}, "p")
	for range 3 {
		a.Expect(a.call("cloud", "p", gone)).To(MatchError(apierrors.IsNotFound, "NotFound"))
	}
	err := a.call("cloud", "p", nil)
	var refusal *budget.Refusal
	a.Expect(errors.As(err, &refusal)).To(BeTrue())
	a.Expect(refusal.Cause).To(Equal(gone))
	a.Expect(refusal.At.Sub(a.clock.Now())).To(BeNumerically("~", 2750*time.Millisecond, 750*time.Millisecond))
	a.Expect(apierrors.IsNotFound(err)).To(BeFalse())
	a.Reset("cloud", "p")
	a.Expect(a.call("cloud", "p", nil)).To(Succeed())
}

func TestG9ThrottlingOpensTheEndpointWithOneProbeAndAGradualReturn(t *testing.T) {
	a := newAlone(t, budget.Options{})
	a.Expect(refused(a.call("a", "1", status(429, "Retry-After", "30")))).To(BeFalse())
	a.clock.Advance(29 * time.Second)
	a.Expect(a.call("a", "2", nil)).To(MatchError(ContainSubstring("429 Too Many Requests")))
	a.Expect(a.call("b", "1", nil)).To(Succeed())

	a.clock.Advance(4 * time.Second) // jitter adds up to a tenth
	probe := a.hang("a", "2")
	a.clock.Advance(time.Second)
	a.Expect(a.call("a", "3", nil)).To(MatchError(refused, "refused"))
	probe(nil)

	var perSecond []int
	for range 8 {
		a.calls = 0
		for range 1000 {
			_ = a.call("a", "3", nil)
			a.clock.Advance(time.Millisecond)
		}
		perSecond = append(perSecond, a.calls)
	}
	a.Expect(perSecond).To(HaveExactElements(1, 2, 4, 4, 8, 8, 16, 16))
	a.clock.Advance(12 * time.Second)
	for range 100 {
		a.Expect(a.call("a", "3", nil)).To(Succeed())
	}
}

func TestG9AThrottledEndpointIsProbedEveryMinute(t *testing.T) {
	a := newAlone(t, budget.Options{})
	for second := range 600 {
		_ = a.call("cloud", fmt.Sprint(second), status(429))
		a.clock.Advance(time.Second)
	}
	// Six gaps that double from a second take 63 to 80 seconds, and the rest 48 to 60 each.
	a.Expect(a.calls).To(And(BeNumerically(">=", 15), BeNumerically("<=", 18)))
}

func TestG9AnOutageTakesSeveralItemsToProve(t *testing.T) {
	a := newAlone(t, budget.Options{})
	for n := range 5 { // broken items among healthy ones
		for range 3 {
			a.Expect(a.call("cloud", fmt.Sprint("broken", n), status(500))).NotTo(MatchError(refused, "refused"))
		}
		a.Expect(a.call("cloud", "healthy", nil)).To(Succeed())
	}
	a.clock.Advance(2 * time.Minute)
	for n := range 5 {
		a.Expect(a.call("cloud", fmt.Sprint("broken", n), status(500))).NotTo(MatchError(refused, "refused"))
	}

	for _, item := range []string{"a", "b", "c"} {
		a.Expect(a.call("cloud", item, status(502))).NotTo(MatchError(refused, "refused"))
	}
	a.Expect(a.call("cloud", "healthy", nil)).To(MatchError(refused, "refused"))
	a.Expect(a.CoolDown("cloud", "a")).To(BeZero(), "the outage is not the item's fault")
}

func TestG9CallsInFlightAreCappedAndTimeLimited(t *testing.T) {
	a := newAlone(t, budget.Options{MaxInFlight: 2, Timeout: time.Millisecond})
	first, second := a.hang("slow", "1"), a.hang("slow", "2")
	err := a.call("slow", "3", nil)
	a.Expect(refused(err) && belay.IsWait(err)).To(BeTrue())
	a.Expect(a.call("other", "1", nil)).To(Succeed())
	first(nil)
	second(nil)
	a.Expect(a.Do(t.Context(), "slow", "3", func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})).To(MatchError("slow did not answer within 1ms: context deadline exceeded"))
}

func TestG9WhatIsNotTheEndpointsDoingCountsForNothing(t *testing.T) {
	a := newAlone(t, budget.Options{MaxInFlight: 1})
	cancelled, cancel := context.WithCancel(a.clock.Context())
	cancel()
	for range 5 {
		a.Expect(a.Do(cancelled, "cloud", "x", context.Context.Err)).To(MatchError(context.Canceled))
		a.Expect(belay.IsWait(a.call("cloud", "x", belay.Wait("Creating", "not yet")))).To(BeTrue())
		a.Expect(belay.IsStall(a.call("cloud", "x", belay.Stall("Invalid", "no")))).To(BeTrue())
		a.Expect(func() { _ = a.Do(t.Context(), "cloud", "x", func(context.Context) error { panic("oops") }) }).To(Panic())
	}
	a.Expect(a.CoolDown("cloud", "x")).To(BeZero())
	a.Expect(a.call("cloud", "x", nil)).To(Succeed())
}

func TestG9IdleKeysAndTheirMetricsAreFreed(t *testing.T) {
	a := newAlone(t, budget.Options{})
	series := func() (n int) {
		families, err := metrics.Registry.Gather()
		a.Expect(err).NotTo(HaveOccurred())
		for _, family := range families {
			for _, m := range family.GetMetric() {
				if family.GetName() == "belay_budget_calls_total" && m.GetLabel()[0].GetValue() == t.Name() {
					n++
				}
			}
		}
		return n
	}
	for n := range 500 {
		_ = a.call(fmt.Sprint("endpoint", n), "item", status(404))
	}
	a.Expect(series()).To(Equal(101))
	a.Expect(a.CoolDown("endpoint7", "item").Failures).To(Equal(1))
	a.clock.Advance(61 * time.Minute)
	a.Expect(a.call("fresh", "", nil)).To(Succeed())
	a.Expect(a.CoolDown("endpoint7", "item")).To(BeZero())
	a.Expect(series()).To(Equal(2))
}

func TestG9ACallersOwnTimeoutBlocksNobody(t *testing.T) {
	a := newAlone(t, budget.Options{})
	for _, item := range []string{"a", "b", "c", "c", "c", "", "", ""} {
		hurried, cancel := context.WithTimeout(a.clock.Context(), time.Millisecond)
		err := a.Do(hurried, "cloud", item, func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		cancel()
		a.Expect(err).To(MatchError(context.DeadlineExceeded))
	}
	a.Expect(a.call("cloud", "c", nil)).To(Succeed())
}

func TestG9AForcedTryEndsTheCoolDownsOfAnItemsParts(t *testing.T) {
	a := newAlone(t, budget.Options{})
	for range 3 {
		_, _ = a.call("cloud", "pool/grow", status(400)), a.call("cloud", "pool2/grow", status(400))
	}
	a.Expect(a.Do(outcome.Force(a.clock.Context()), "cloud", "pool", context.Context.Err)).To(Succeed())
	a.Expect(a.call("cloud", "pool/grow", nil)).To(Succeed())
	a.Expect(a.call("cloud", "pool2/grow", nil)).To(MatchError(refused, "refused"))
}

// The first call may come at any time during the fault.
func TestG9AShortFaultCostsAThousandItemsLittle(t *testing.T) {
	a := newAlone(t, budget.Options{})
	for _, noticed := range []time.Duration{0, 500 * time.Millisecond, 990 * time.Millisecond, 1990 * time.Millisecond} {
		mended := a.clock.Now().Add(2*time.Second - noticed)
		for served := 0; served < 1000; {
			result := status(503)
			if !a.clock.Now().Before(mended) {
				result = nil
			}
			if err := a.call("cloud", fmt.Sprint(served+a.calls), result); err == nil {
				served++
			} else if at, ok := budget.RetryAt(err); ok {
				a.clock.Advance(min(at.Sub(a.clock.Now()), 10*time.Millisecond))
			}
		}
		t.Logf("noticed after %s: all served %s after the fault", noticed, a.clock.Now().Sub(mended))
		a.Expect(a.clock.Now().Sub(mended)).To(BeNumerically("<=", 5*time.Second))
		a.clock.Advance(time.Minute)
	}
}

func TestG9AnEndpointThatKeepsThrottlingIsApproachedEverMoreSlowly(t *testing.T) {
	a := newAlone(t, budget.Options{})
	throttled := 0
	for second := range 300 {
		left := 20 // what the server allows in a second
		for range 100 {
			_ = a.Do(a.clock.Context(), "cloud", "", func(context.Context) error {
				if left--; left >= 0 {
					return nil
				} else if second >= 120 {
					throttled++
				}
				return status(429)
			})
			a.clock.Advance(10 * time.Millisecond)
		}
	}
	a.Expect(throttled).To(BeNumerically("<=", 20), "in the last three minutes")
}
