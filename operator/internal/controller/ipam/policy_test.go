package ipam_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/testbed"
)

func TestWithTheFinalizerPolicyAClaimTakesTwoWrites(t *testing.T) {
	t.Parallel()
	w := newCluster(t, cp)
	pool := ipPool(w.ns, "pool", "10.0.0.0/24")
	manifest, err := belay.FinalizerPolicy("v1beta1", w.managerOptions(), w.setup)
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(testbed.InstallPolicy(w.ctx, w.client, manifest, pool, w.newClaim("sample", pool))).To(Succeed())
	theirs := w.newClaim("theirs", pool)
	theirs.Spec.PoolRef.APIGroup = "ipam.cluster.x-k8s.io"
	w.create(pool, theirs)
	w.Expect(theirs.Finalizers).To(BeEmpty())

	w.start()
	w.bound(w.claim("first", pool))
	w.tap.Reset()
	w.bound(w.claim("second", pool))
	ofOthers := func(write string) bool { return !strings.Contains(write, " ipaddress") }
	w.Expect(slices.DeleteFunc(w.tap.Writes(), ofOthers)).To(ConsistOf(HavePrefix("create ipaddresses"), HavePrefix("patch ipaddressclaims/status")))
}
