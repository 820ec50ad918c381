package guarantees_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
)

func TestCoalesceHoldsBackChurnAndDropsNothing(t *testing.T) {
	r := newRig(t)
	wakers := make(chan func(), 100)
	r.start(func(b *builder) {
		b.Coalesce(time.Second).Reconcile(r.counted(func(_ context.Context, c belay.Client, _ *Widget) error {
			wakers <- c.Waker()
			return nil
		}))
	})
	w := r.widget("w")
	r.awaitReady(w)
	wake := <-wakers
	for passes := range 5 {
		wake()
		r.Eventually(r.passes.Load).Should(BeEquivalentTo(passes+2), "wake-up "+strconv.Itoa(passes))
	}
	wake()
	r.Expect(r.nextAlarm()).To(Equal(time.Second))
	r.Expect(r.passes.Load()).To(BeEquivalentTo(6))
	r.clock.Advance(time.Second)
	r.Eventually(r.passes.Load).Should(BeEquivalentTo(7))

	r.annotate(w, "edited", "by hand")
	r.Eventually(r.passes.Load).Should(BeEquivalentTo(8))
}
