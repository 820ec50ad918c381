package ipam_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// These tests play one side of a move each. make check-clusterctl has the real one, between two clusters.

// A moving world has a global pool, and a Cluster with one claim on it.
type moving struct {
	*world
	pool    *v1alpha1.GlobalIPPool
	cluster *clusterv1.Cluster
	moved   *claim
	address *ipamv1.IPAddress
}

const resume = `{"metadata":{"annotations":{"belay.dev/resume":"true"}}}`

func newMoving(t *testing.T) moving {
	w := moving{world: newWorld(t)}
	w.pool = &v1alpha1.GlobalIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: ipPool("", "", "10.0.0.0/24").Spec}
	w.cluster = &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "prod"}, Spec: clusterv1.ClusterSpec{Paused: new(false)}}
	w.moved = w.newClaim("moved", w.pool)
	w.moved.Spec.ClusterName = w.cluster.Name
	w.create(w.pool, w.cluster, w.moved)
	w.address = w.bound(w.moved)
	return w
}

func (w moving) claimAtHome(name string) *claim {
	c := w.newClaim(name, w.pool)
	c.Namespace = w.home
	w.create(c)
	return c
}

func (w moving) expectPool(reason, text string) {
	w.t.Helper()
	hurry(w.world, w.condition(w.pool, &w.pool.Status.Conditions, "Ready")).Should(And(HavePrefix(reason), ContainSubstring(text)))
}

// becomeTarget removes everything, and returns once a copy of the pool is there.
func (w moving) becomeTarget(others ...client.Object) {
	hurry(w.world, func() (map[string]string, error) { err := w.get(w.pool); return w.pool.Annotations, err }).
		Should(HaveKeyWithValue("belay.dev/pool-addresses", Not(ContainSubstring(":0"))))
	w.stop()
	for _, obj := range append(others, w.address, w.moved, w.pool) {
		w.patch(obj, dropFinalizers)
		w.Expect(client.IgnoreNotFound(w.client.Delete(w.ctx, obj))).To(Succeed())
	}
	w.patch(w.cluster, `{"spec":{"paused":true}}`)
	w.start()
	w.arrive(w.pool)
	w.expectPool("PoolCopied", "is a copy")
}

func (w moving) arrive(objs ...client.Object) {
	for _, obj := range objs {
		obj.SetUID("")
		obj.SetResourceVersion("")
		obj.SetOwnerReferences(nil)
		obj.SetManagedFields(nil)
		w.create(obj)
	}
}

func TestACopyGoesOnOnceEveryAddressHasArrived(t *testing.T) {
	w := newMoving(t)
	w.becomeTarget()
	w.arrive(w.moved, w.address)
	early := w.claimAtHome("early")
	w.expectReason(early, "PoolNotReady", "belay.dev/resume")
	w.patch(w.cluster, `{"spec":{"paused":false}}`)
	w.expectPool("Reconciled", "")
	w.Expect(w.ips(w.moved, early)).To(HaveExactElements("10.0.0.2", "10.0.0.3"))
	w.expectPool("Reconciled", "")
}

func TestACopyStopsIfAClaimHasStayedBehind(t *testing.T) {
	w := newMoving(t)
	stays := w.claimAtHome("stays")
	w.becomeTarget(w.bound(stays), stays)
	w.arrive(w.moved, w.address)
	w.patch(w.cluster, `{"spec":{"paused":false}}`)
	w.Expect(w.ips(w.moved)).To(ConsistOf("10.0.0.2"))
	c := w.claim("new", w.pool)
	w.expectReason(c, "PoolNotReady", "is a copy")
	w.expectPool("PoolCopied", "edit both")

	w.patch(w.pool, `{"spec":{"excludedAddresses":["10.0.0.3-10.0.0.99"]}}`)
	w.patch(w.pool, resume)
	w.Expect(w.ips(c)).To(ConsistOf("10.0.0.100"))
	w.expectPool("Reconciled", "")
	w.Expect(w.pool.Annotations).NotTo(HaveKey("belay.dev/resume"))

	t.Log("The next move brings addresses of which it knew nothing.")
	late := w.newClaim("late", w.pool)
	address := handMade(late, "10.0.0.3")
	address.Annotations = map[string]string{"belay.dev/pool-copy": "the-other-copy"}
	w.create(address, late)
	w.bound(late)
	w.expectPool("PoolCopied", "from another copy")
}

func TestTheOriginalStopsOnceItsClaimsHaveLeft(t *testing.T) {
	w := newMoving(t)
	w.patch(w.cluster, `{"spec":{"paused":true}}`)
	during := w.claimAtHome("during")
	w.expectReason(during, "PoolNotReady", "is paused")

	w.stop() // it need not see the move
	w.lose(w.moved)
	w.delete(w.cluster)
	namesake := w.newClaim("moved", w.pool)
	w.start()
	w.expectPool("PoolCopied", "claims have vanished")
	w.expectReason(during, "PoolNotReady", "belay.dev/resume")
	w.create(namesake)
	w.expectReason(namesake, "PoolNotReady", "belay.dev/resume")
	w.lose(namesake)
	w.Expect(w.addresses()).To(ConsistOf("moved"))

	w.patch(w.pool, `{"spec":{"excludedAddresses":["10.0.0.0/25"]}}`)
	w.patch(w.pool, resume)
	w.Expect(w.ips(during)).To(ConsistOf("10.0.0.128"))
	w.expectGone(w.address)
	w.expectPool("Reconciled", "")
}

func TestAnAddressThatStaysInTheRangeStaysTaken(t *testing.T) {
	w := newMoving(t)
	w.stop()
	w.lose(w.moved)
	w.delete(w.cluster)
	c := w.claim("new", w.pool)
	w.start()
	w.expectReason(c, "PoolNotReady", "claims have vanished")
	w.patch(w.pool, resume)
	w.Expect(w.ips(c)).To(ConsistOf("10.0.0.3"))
	w.expectPool("Reconciled", "")
}
