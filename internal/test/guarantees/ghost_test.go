package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
)

// deleteAtBirth makes an object whose DELETE is held until finish is called.
func (r *rig) deleteAtBirth(name string) (w *Widget, finish func()) {
	w = r.widget(name)
	return w, testbed.HoldDelete(r.t, r.api, w)
}

func TestLEAKADeleteThatRacesTheFinalizerIsCleanedUp(t *testing.T) {
	r := newRig(t)
	_, finish := r.deleteAtBirth("w")
	var outside sync.Map
	flaky := returning(errors.New("not yet"))
	r.start(func(b *builder) {
		b.Reconcile(r.counted(func(_ context.Context, _ belay.Client, w *Widget) error {
			finish() // so the ID cannot be stored any more
			w.Status.ID = fmt.Sprint("disk-", w.UID)
			outside.Store(w.Status.ID, true)
			return nil
		})).Cleanup(belay.Step("Flaky", flaky.run), belay.Step("Dropping", func(_ context.Context, _ belay.Client, w *Widget) error {
			outside.Delete(w.Status.ID)
			return nil
		}))
	})
	disks := func() (n int) {
		for range outside.Range {
			n++
		}
		return n
	}
	r.Eventually(flaky.calls.Load).ShouldNot(BeZero())
	r.awaitMetric(1, "belay_deletions_held")

	heir := r.widget("w")
	r.await(heir, belaytest.Waiting, "EarlierCleanup")
	r.annotate(heir, belay.AnnotationAbandon, "Flaky")
	r.awaitReady(heir)
	r.Expect(disks()).To(Equal(1), "only the new object's")
	r.awaitMetric(0, "belay_deletions_held")
}

func TestLEAKTheCleanupOfAnObjectThatIsGoneIsRetried(t *testing.T) {
	r := newRig(t)
	w, finish := r.deleteAtBirth("w")
	drop := returning(errors.New("not yet"))
	r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", drop.run)) })
	r.awaitReady(w)
	finish()
	r.awaitCount(&drop.calls, 1)
	r.nextAlarm()
	drop.set(nil)
	r.clock.Advance(time.Second)
	r.awaitCount(&drop.calls, 2)
	r.awaitMetric(0, "belay_objects")
}

func TestG7AnObjectThatLeavesTheCacheIsNotCleanedUp(t *testing.T) {
	r := newRig(t)
	r.options.Cache.ByObject = map[client.Object]cache.ByObject{&Widget{}: {Label: labels.SelectorFromSet(labels.Set{"shard": r.ns})}}
	r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", r.counted(succeed))) })
	w := r.widget("w")
	r.patch(w, `{"metadata":{"labels":{"shard":%q}}}`, r.ns)
	r.awaitReady(w)
	r.patch(w, `{"metadata":{"labels":{"shard":"another"}}}`)
	r.awaitMetric(0, "belay_objects")
	r.awaitPasses(0)
}
