package ipam

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func TestALaggingWatchDoesNotBringBackAnAddressThatWeDeleted(t *testing.T) {
	g := NewWithT(t)
	b := newBook(nil)
	old := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{UID: "old"}, Spec: ipamv1.IPAddressSpec{Address: "10.0.0.2"}}
	next := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{UID: "next"}, Spec: old.Spec}
	b.note(old)
	b.strike(old.UID)
	b.note(old)
	g.Expect(b.fulfil("claim", next)).To(BeFalse(), "contested")

	b.forget(old.UID)
	b.forget(next.UID)
	b.strike(next.UID)
	g.Expect(len(b.entries) + len(b.deletedByUs) + len(b.seenToGo)).To(BeZero())
}

func TestAnAddressMadeByHandIsTakenInItsPoolsSpace(t *testing.T) {
	g := NewWithT(t)
	p, err := newPlan(&v1alpha1.IPPoolSpec{Addresses: []string{"10.0.0.1-10.0.0.9"}, Prefix: 24, AddressSpace: "blue"})
	g.Expect(err).NotTo(HaveOccurred())
	b, ref := newBook(nil), ipamv1.IPPoolReference{APIGroup: v1alpha1.GroupVersion.Group, Kind: kindGlobalIPPool, Name: "pool"}
	// The first is seen before its pool, and the second after.
	for _, step := range []struct{ pinned, next string }{{"10.0.0.1", "10.0.0.2"}, {"10.0.0.3", "10.0.0.4"}} {
		b.note(&ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{UID: types.UID(step.pinned)}, Spec: ipamv1.IPAddressSpec{PoolRef: ref, Address: step.pinned}})
		addr, _ := b.promise(poolOf("", ref), p, types.UID(step.next), nil)
		g.Expect(addr.String()).To(Equal(step.next))
	}
}
