package ipam

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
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
