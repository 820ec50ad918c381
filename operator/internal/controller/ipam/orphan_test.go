package ipam_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

// onBothBackEnds runs a test with a pool of each kind.
func onBothBackEnds(t *testing.T, test func(w gridWorld, pool client.Object)) {
	t.Parallel()
	t.Run("in-cluster", func(t *testing.T) {
		w := newGridWorld(t, infoblox.Options{})
		test(w, w.world.pool("pool", "10.0.1.1-10.0.1.9"))
	})
	t.Run("infoblox", func(t *testing.T) {
		w := newGridWorld(t, infoblox.Options{})
		test(w, w.pool("pool", "", large))
	})
}

// lose deletes claims without their cleanup.
func (w *world) lose(claims ...*claim) {
	for _, c := range claims {
		w.patch(c, dropFinalizers)
		w.delete(c)
	}
}

func (w *world) addresses() (names []string, err error) {
	var list ipamv1.IPAddressList
	err = w.client.List(w.ctx, &list, client.InNamespace(w.ns))
	for _, address := range list.Items {
		names = append(names, address.Name)
	}
	return names, err
}

func (w *world) events(reason string) (notes []string, err error) {
	var list eventsv1.EventList
	err = w.client.List(w.ctx, &list, client.InNamespace(w.ns), client.MatchingFields{"reason": reason})
	for _, e := range list.Items {
		notes = append(notes, e.Note)
	}
	return notes, err
}

func TestAClaimThatIsDeletedAtBirthGivesItsAddressBack(t *testing.T) {
	for name, moment := range map[string]string{"before its address is made": "create ipaddresses", "before it is Ready": "patch ipaddressclaims/status"} {
		t.Run(name, func(t *testing.T) {
			onBothBackEnds(t, func(w gridWorld, pool client.Object) {
				w.stop()
				c := w.claim("a", pool)
				finish := testbed.HoldDelete(w.t, w.client, c)
				var raced sync.WaitGroup
				raced.Add(1)
				w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
					if strings.HasPrefix(call.String(), moment) {
						w.tap.Intercept(nil)
						finish()
						defer raced.Done()
					}
					return send()
				})
				w.clock.Freeze() // so that this is the claim's own cleanup
				w.start()
				raced.Wait()
				w.Eventually(w.addresses).Should(BeEmpty())
				w.Expect(w.grid.Records()).To(BeEmpty())
				w.Expect(w.ips(w.claim("b", pool))).To(ConsistOf("10.0.1.1"))
			})
		})
	}
}

func TestWhatWasMadeForAClaimThatIsGoneIsFreedAfterARestart(t *testing.T) {
	onBothBackEnds(t, func(w gridWorld, pool client.Object) {
		lost, deleted, kept := w.claim("lost", pool), w.claim("deleted", pool), w.claim("kept", pool)
		ips := w.ips(lost, deleted, kept)
		w.stop()
		w.delete(w.bound(deleted))
		w.lose(lost, deleted)
		w.start()
		hurry(w.world, w.addresses).Should(ConsistOf("kept"))
		w.Expect(w.grid.Records()).To(Or(BeEmpty(), ConsistOf("kept "+ips[2])))
		w.Eventually(w.events).WithArguments("OrphanReleased").Should(ConsistOf(ContainSubstring(ips[0]), ContainSubstring(ips[1])))
		w.Expect(w.ips(w.claim("a", pool), w.claim("b", pool))).To(ConsistOf(ips[:2]))
	})
}

func TestAnAddressWithNoClaimIsFreedOnlyWithProof(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{})
	pool := w.pool("pool", "", large)
	global := &v1alpha1.GlobalIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: ipPool("", "", "10.0.2.0/24").Spec}
	w.create(global)
	lost, restored, stripped, moved := w.claim("lost", pool), w.claim("restored", pool), w.claim("stripped", pool), w.claim("moved", pool)
	abandoned, left, unseen := w.claim("abandoned", pool), w.claim("left", global), w.claim("unseen", pool)
	w.ips(lost, restored, stripped, moved, abandoned, left, unseen)

	w.patch(moved, `{"metadata":{"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}}}`)
	w.patch(abandoned, `{"metadata":{"annotations":{%q:"ReleasingAddress"}}}`, belay.AnnotationAbandon)
	w.grid.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		rw.WriteHeader(http.StatusForbidden)
	})
	w.delete(moved, abandoned)
	w.expectGone(moved, abandoned)
	w.grid.Intercept(nil)

	w.stop()
	w.create(handMade(w.newClaim("by-hand", pool), "10.0.1.200"))
	for _, c := range []*claim{restored, stripped} { // from a backup that has managedFields, and from one that has not
		backup := w.bound(c)
		copied := backup.DeepCopy()
		w.patch(backup, dropFinalizers)
		w.delete(backup)
		copied.UID, copied.ResourceVersion = "", ""
		for _, entry := range copied.ManagedFields {
			entry.Time.Time = entry.Time.Add(-time.Minute)
		}
		if c == stripped {
			copied.ManagedFields = nil
		}
		w.create(copied)
	}
	w.lose(lost, restored, stripped, left, unseen)
	w.tap.Reset()
	w.clock.Freeze().Advance(-time.Hour) // no address is old enough yet
	w.start()
	w.bound(w.claim("last", pool))
	defer w.tap.Hold("ipaddressclaims")()
	w.create(w.newClaim("unseen", pool))
	w.clock.Advance(2 * time.Hour)

	rest := ConsistOf("restored", "stripped", "moved", "abandoned", "left", "unseen", "by-hand", "last")
	hurry(w.world, w.addresses).Should(rest)
	w.Eventually(w.tap.Calls).WithArguments("get ipaddressclaims", "unseen").ShouldNot(BeEmpty())
	w.Consistently(w.addresses).Should(rest)
	w.Expect(w.grid.Records()).To(HaveLen(6))
}

func TestANewClaimDoesNotAdoptAnAddressThatIsBeingFreed(t *testing.T) {
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.2-10.0.0.3")
	w.patch(pool, `{"spec":{"addressReuseGracePeriodSeconds":3600}}`)
	a := w.claim("a", pool)
	orphan := w.bound(a)
	w.stop()
	w.lose(a)
	w.start()
	hurry(w, func() (map[string]string, error) { err := w.get(orphan); return orphan.Annotations, err }).Should(HaveKey("belay.dev/orphaned"))
	a = w.claim("a", pool)
	w.expectReason(a, "AllocationFailed", "to go")
	w.clock.Advance(time.Hour)
	w.Expect(w.bound(a).UID).NotTo(Equal(orphan.UID))
}
