package guarantees_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/budget"
)

// cloud is an outside API that answers with one status code, and notes when it was called.
type cloud struct {
	*budget.Budget
	clock  *belaytest.Clock
	code   atomic.Int64
	mu     sync.Mutex
	times  []time.Time
	served map[string]bool
}

func newCloud(r *rig, code int64) *cloud {
	c := &cloud{Budget: budget.New(r.ns, budget.Options{}), clock: r.clock, served: map[string]bool{}}
	c.code.Store(code)
	return c
}

func (c *cloud) ensure(ctx context.Context, _ belay.Client, w *Widget) error {
	return c.Do(ctx, "account", w.Name, func(context.Context) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.times = append(c.times, c.clock.Now())
		err := budget.CheckResponse(&http.Response{StatusCode: int(c.code.Load())})
		if err == nil {
			c.served[w.Name] = true
		}
		return err
	})
}

func (c *cloud) calls() []time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.times
}

func TestG9ACoolDownTakesThePlaceOfTheBackoff(t *testing.T) {
	r := newRig(t)
	api := newCloud(r, http.StatusNotFound)
	r.reconcile(api.ensure)
	w := r.widget("w")
	r.run(time.Hour)
	r.Expect(len(api.calls())).To(BeNumerically("~", 13, 1))
	r.Expect(r.await(w, belaytest.Overdue, "Error")).To(MatchRegexp(`404 Not Found \(next try at .*Z\)$`))

	api.code.Store(http.StatusOK)
	r.nextAlarm()
	r.editSpec(w)
	r.awaitReady(w)
}

// BenchmarkATwoSecondFault reports how long after the fault the last object is served, which should be within 5 s. The
// clock is the real one, so that the figure includes all that happens between a wake-up and its call.
func BenchmarkATwoSecondFault(b *testing.B) {
	for name, c := range map[string]struct {
		code, objects int
		wholeEndpoint bool
	}{
		"one item cools down":           {code: http.StatusNotFound, objects: 1},
		"several items cool down":       {code: http.StatusNotFound, objects: 20},
		"one object blocks an endpoint": {code: http.StatusBadGateway, objects: 1, wholeEndpoint: true},
		"several block an endpoint":     {code: http.StatusBadGateway, objects: 20},
		"one is throttled":              {code: http.StatusTooManyRequests, objects: 1},
		"several are throttled":         {code: http.StatusTooManyRequests, objects: 20},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			r.options.BaseContext = nil
			limits := budget.New(r.ns, budget.Options{})
			mended := sync.OnceValue(func() time.Time { return time.Now().Add(2 * time.Second) })
			var served sync.Map
			r.widgets(c.objects)
			r.reconcile(func(ctx context.Context, _ belay.Client, w *Widget) error {
				item := w.Name
				if c.wholeEndpoint {
					item = ""
				}
				return limits.Do(ctx, "account", item, func(context.Context) error {
					if time.Now().Before(mended()) {
						return &budget.StatusError{Code: c.code}
					}
					served.LoadOrStore(w.Name, time.Since(mended()))
					return nil
				})
			})
			var late []time.Duration
			r.Eventually(func() []time.Duration {
				late = nil
				for _, d := range served.Range {
					late = append(late, d.(time.Duration))
				}
				return late
			}).Should(HaveLen(c.objects))
			b.ReportMetric(slices.Max(late).Seconds(), "s-late")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func TestG9AThousandThrottledObjectsProbeAndReturnGradually(t *testing.T) {
	r := newRig(t)
	const objects = 1000
	api := newCloud(r, http.StatusTooManyRequests)
	r.ownKind()
	r.start(func(b *builder) { b.Reconcile(r.counted(api.ensure)).Deadline(time.Hour) })
	r.widgets(objects)
	r.awaitMetric(objects, "belay_objects")
	r.run(10 * time.Minute)
	r.Expect(len(api.calls())).To(BeNumerically("<=", 50))
	r.Expect(r.passes.Load()).To(BeNumerically("<", objects+100), "refused objects rest")

	before := len(api.calls())
	api.code.Store(http.StatusOK)
	r.Eventually(func() int {
		api.mu.Lock()
		defer api.mu.Unlock()
		r.clock.Advance(min(max(r.clock.Next().Sub(r.clock.Now()), 0), 100*time.Millisecond))
		return len(api.served)
	}).WithPolling(time.Millisecond).WithTimeout(3 * time.Minute).Should(Equal(objects))
	r.awaitMetric(objects, "belay_objects", "Ready")
	after := api.calls()[before:]
	r.Expect(after[10].Sub(after[0])).To(BeNumerically(">", 3*time.Second))
	r.Expect(after[100].Sub(after[0])).To(BeNumerically(">", 8*time.Second))
}

func TestG9AHangingEndpointLeavesWorkersAndTheQueuedAreWoken(t *testing.T) {
	r := newRig(t)
	limits, answer := budget.New(r.ns, budget.Options{Timeout: time.Hour}), make(chan struct{})
	r.reconcile(func(ctx context.Context, _ belay.Client, w *Widget) error {
		if w.Name == "healthy" {
			return nil
		}
		return limits.Do(ctx, "slow", w.Name, func(ctx context.Context) error {
			select {
			case <-answer:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	for n := range 30 {
		r.widget(fmt.Sprint("w", n))
	}
	r.awaitPasses(30 - 8)
	r.Expect(r.tap.Writes()).To(BeEmpty(), "a turn in a queue is no news")
	r.awaitReady(r.widget("healthy"))
	r.clock.Advance(30 * time.Second)
	r.awaitMetric(30-8, "belay_objects", "Waiting", "Busy")
	close(answer)
	r.awaitMetric(31, "belay_objects", "Ready")
	r.Expect(r.errorLogs()).To(BeEmpty())
}

func TestG8OnlyByChoiceDoesAnOutageCountAsAnAttempt(t *testing.T) {
	t.Parallel()
	for _, chosen := range []bool{false, true} {
		t.Run(fmt.Sprint("chosen=", chosen), func(t *testing.T) {
			r := newRig(t)
			limits := budget.New(r.ns, budget.Options{})
			down := func(context.Context) error { return &budget.StatusError{Code: http.StatusBadGateway} }
			// Someone else's probe hangs, so every call of ours is refused.
			for range 3 {
				r.Expect(limits.Do(r.clock.Context(), "dead", "", down)).NotTo(Succeed())
			}
			r.clock.Advance(2 * time.Second)
			r.Expect(limits.Do(r.clock.Context(), "dead", "", func(ctx context.Context) error {
				step := belay.Step("Dropping", func(ctx context.Context, _ belay.Client, _ *Widget) error {
					return limits.Do(ctx, "dead", "", down)
				}).GiveUpAfter(time.Second)
				if chosen {
					step = step.GiveUpInOutage()
				}
				w, _ := r.deleting(step)
				r.await(w, belaytest.Retrying, "Unavailable")
				if r.clock.Advance(2 * time.Second); chosen {
					r.awaitGone(w)
				} else {
					r.Consistently(func() []string { return r.get(w).Finalizers }).ShouldNot(BeEmpty())
				}
				return down(ctx)
			})).To(MatchError(ContainSubstring("502")))
		})
	}
}
