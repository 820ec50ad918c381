package ipam_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
)

const dropFinalizers = `{"metadata":{"finalizers":null}}`

func TestAClaimTakesThreeWritesAndFollowsTheContract(t *testing.T) {
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.0/24")
	foreign := w.newClaim("foreign", pool)
	foreign.Spec.PoolRef.APIGroup = "ipam.cluster.x-k8s.io"
	w.create(foreign)
	c := w.claim("a", pool)

	address := w.bound(c)
	w.Expect(address.Spec).To(And(HaveField("Address", "10.0.0.2"), HaveField("Prefix", HaveValue(BeEquivalentTo(16))), HaveField("Gateway", "10.0.0.1")))
	w.Expect(address.OwnerReferences).To(ConsistOf(
		metav1.OwnerReference{APIVersion: "ipam.cluster.x-k8s.io/v1beta2", Kind: "IPAddressClaim", Name: "a", UID: c.UID, Controller: new(true), BlockOwnerDeletion: new(true)},
		metav1.OwnerReference{APIVersion: "belay.dev/v1alpha1", Kind: "IPPool", Name: "pool", UID: pool.UID, Controller: new(false), BlockOwnerDeletion: new(true)},
	))

	w.delete(address)
	w.Expect(w.ips(w.claim("b", pool), c)).To(Equal([]string{"10.0.0.3", "10.0.0.2"}), "an address deleted on its own stays reserved")
	w.Expect(w.tap.Writes()).To(WithTransform(func(writes []string) (ours []string) {
		for _, write := range writes {
			if ok, _ := MatchRegexp(`/(a|foreign)$|^create ipaddresses`).Match(write); ok {
				ours = append(ours, write)
			}
		}
		return ours
	}, HaveExactElements(HavePrefix("patch ipaddressclaims "), HavePrefix("create ipaddresses"), HavePrefix("patch ipaddressclaims/status"), HavePrefix("create ipaddresses"))))

	w.delete(c)
	w.expectGone(c, address)
	w.Expect(w.ips(w.claim("c", pool))).To(ConsistOf("10.0.0.2"))
	w.Expect(w.get(foreign)).To(Succeed())
	w.Expect(foreign.ManagedFields).To(HaveLen(1), "only its maker has written another provider's claim")

	squatted := w.newClaim("squatted", pool)
	theirs := handMade(squatted, "10.9.9.9")
	theirs.Spec.PoolRef = foreign.Spec.PoolRef
	w.create(theirs, squatted)
	w.expectReason(squatted, "AllocationFailed", "exists already")
	w.delete(squatted)
	w.expectGone(squatted)
	w.Expect(w.get(theirs)).To(Succeed())
}

func TestPause(t *testing.T) {
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.0/24")
	expectPaused := func(c *claim, why string) {
		t.Helper()
		w.Eventually(w.condition(c, &c.Status.Conditions, belay.ConditionPaused)).Should(ContainSubstring(why))
	}
	c := w.newClaim("a", pool)
	c.Spec.ClusterName = "prod"
	w.create(c)
	expectPaused(c, "prod: not found")
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "prod"}, Spec: clusterv1.ClusterSpec{Paused: new(true)}}
	w.create(cluster)
	w.Eventually(func() (string, error) {
		w.clock.Advance(time.Minute) // a change of text alone is written once a minute
		return w.condition(c, &c.Status.Conditions, belay.ConditionPaused)()
	}).Should(ContainSubstring("is paused"))
	w.Expect(c.Finalizers).To(BeEmpty())
	w.patch(cluster, `{"spec":{"paused":false}}`)
	address := w.bound(c)
	w.Expect(address.Labels).To(HaveKeyWithValue(clusterv1.ClusterNameLabel, "prod"))

	const pause = `{"metadata":{"annotations":{"cluster.x-k8s.io/paused":%s}}}`
	for _, obj := range []client.Object{c, pool} {
		w.patch(obj, pause, `""`)
		expectPaused(c, "has the annotation")
		w.patch(obj, pause, "null")
		w.Eventually(w.condition(c, &c.Status.Conditions, belay.ConditionPaused)).Should(BeEmpty())
	}

	w.patch(cluster, pause, `""`)
	expectPaused(c, "is paused")
	w.delete(c)
	w.Consistently(w.get).WithArguments(address).Should(Succeed())
	w.delete(cluster)
	w.expectGone(c, address)
}

func TestMovedAddressesAreAdoptedAndNeverReleased(t *testing.T) {
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.0/24")
	w.bound(w.claim("resident", pool))
	c := w.newClaim("moved", pool)
	address := handMade(c, "10.0.0.2") // a machine has it, so it stays although it is a duplicate here
	address.Annotations = map[string]string{"belay.dev/made-for": "a-uid-of-another-cluster"}
	w.create(address, c)
	w.expectReason(c, "DuplicateAddress", "/resident")
	w.Expect(c.Status.AddressRef.Name).To(Equal("moved"))
	uid := address.UID
	w.Expect(w.get(address)).To(Succeed())
	w.Expect(address).To(And(HaveField("UID", uid), HaveField("OwnerReferences", HaveLen(2)), HaveField("Finalizers", HaveLen(1))))

	w.patch(c, `{"metadata":{"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}}}`)
	w.delete(c)
	w.expectGone(c)
	w.Expect(w.get(address)).To(Succeed())
}

func TestAPoolOutlivesItsClaimsButNotAnOrphan(t *testing.T) {
	cp.NeedControllers(t)
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.2-10.0.0.3")
	a, stripped := w.claim("a", pool), w.claim("stripped", pool)
	address, orphan := w.bound(a), w.bound(stripped)
	w.stop()
	w.delete(stripped)
	w.patch(stripped, dropFinalizers)
	w.start()
	waiting := w.claim("waiting", pool)
	w.expectReason(waiting, "PoolExhausted", "")

	w.Expect(w.client.Delete(w.ctx, pool, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
	w.expectReason(waiting, "PoolNotReady", "is being deleted")
	w.expectGone(orphan)
	w.bound(a)
	w.Expect(w.client.Delete(w.ctx, a, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
	w.expectGone(a, address)
	w.Eventually(func() (string, error) {
		w.clock.Advance(time.Minute)
		return w.condition(pool, &pool.Status.Conditions, inuse.ConditionReleased)()
	}).Should(MatchRegexp("1 object: .*/waiting"))
	w.expectReason(waiting, "PoolNotReady", "is being deleted")
	w.delete(waiting)
	w.expectGone(pool)
}

func TestClusterAPIMayComeLater(t *testing.T) {
	t.Parallel()
	bare, err := belaytest.Start(t.Context(), belaytest.Options{CRDPaths: []string{ourCRDs}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(bare.Stop()).To(Succeed()) })
	w := newCluster(t, bare)
	w.opts.WatchFilter = "ours"
	w.start()
	pool, unused := w.pool("pool", "10.0.0.0/24"), w.pool("unused", "10.0.1.0/24")
	belaytest.Expect(t, w.client, pool).ToWaitFor("CRDs of Cluster API")
	w.delete(unused)
	w.expectGone(unused)

	crds, err := capi.CRDs(w.ctx)
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(bare.InstallCRDs(crds...)).To(Succeed())
	filtered, c := w.claim("filtered", pool), w.newClaim("a", pool)
	c.Labels = map[string]string{clusterv1.WatchLabel: "ours"}
	w.create(c)
	w.Expect(w.ips(c)).To(ConsistOf("10.0.0.2"))
	belaytest.Expect(t, w.client, pool).ToBeReady()
	w.Expect(w.get(filtered)).To(Succeed())
	w.Expect(filtered.Finalizers).To(BeEmpty())
}
