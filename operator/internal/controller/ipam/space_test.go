package ipam_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
)

func TestAnAddressMadeByHandIsTakenForEveryPoolOfItsSpace(t *testing.T) {
	t.Parallel()
	w := newCluster(t, cp)
	idle, busy := ipPool(w.ns, "idle", "10.0.0.0/24"), ipPool(w.ns, "busy", "10.0.0.0/24")
	idle.Spec.AddressSpace, busy.Spec.AddressSpace = "lab", "lab"
	idle.Annotations = map[string]string{belay.AnnotationPaused: "true"} // so no pass of its own tells of its space
	w.create(idle, busy, handMade(w.newClaim("pinned", idle), "10.0.0.2"))
	first := w.claim("first", busy)
	w.start()
	w.Expect(w.ips(first)).To(ConsistOf("10.0.0.3"))
}
