package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkTrackingMemory reports what Belay keeps for an object with three
// dependencies of its own, beyond the manager's cache, and how that grows over a million passes.
func BenchmarkTrackingMemory(b *testing.B) {
	const objects = 2000
	r := newRig(b)
	r.options.BaseContext = nil
	r.widgets(objects)
	var limit atomic.Int64
	read := func(ctx context.Context, c belay.Client, w *Widget) (err error) {
		for _, suffix := range []string{"a", "b", "c"} {
			err = errors.Join(err, client.IgnoreNotFound(c.Get(ctx, r.key(w.Name+suffix), &corev1.ServiceAccount{})))
		}
		if r.passes.Load() < limit.Load() {
			c.Waker()()
		}
		return err
	}
	stop := r.reconcile(read) // so that the objects have their status from here on
	r.awaitMetric(objects, "belay_objects", "Ready")
	stop()

	var ours atomic.Bool
	r.start(func(b *builder) {
		b.Only(func(w *Widget) bool { return ours.Load() || w.Name == "first" }).Reconcile(r.counted(read))
	})
	r.awaitReady(r.widget("first"))
	touchAll := func() {
		for n := range objects {
			r.annotate(&Widget{ObjectMeta: r.meta(fmt.Sprint("w", n))}, "touched", fmt.Sprint(1_000_000+touches.Add(1)))
		}
	}
	measure := func() float64 {
		// What a running pass allocates during a collection would count as kept.
		last := int64(-1)
		r.Eventually(func() bool {
			before := last
			last = r.passes.Load()
			return last == before
		}).WithPolling(time.Second).Should(BeTrue())
		r.tap.Reset()
		return heap()
	}
	touchAll()
	before := measure()
	ours.Store(true)
	touchAll()
	r.awaitMetric(objects+1, "belay_objects", "Ready")
	tracked := measure()

	run := func(passes int64) float64 {
		limit.Store(r.passes.Load() + passes)
		touchAll()
		r.Eventually(r.passes.Load).WithTimeout(10 * time.Minute).Should(BeNumerically(">=", limit.Load()))
		return measure()
	}
	warm := run(500_000) // by when the work queue has held every object at once
	var last float64
	for b.Loop() {
		last = run(1_000_000)
	}
	b.ReportMetric((tracked-before)/objects, "B/object")
	b.ReportMetric((last-warm)/objects, "B/object-growth")
}
