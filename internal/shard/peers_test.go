package shard

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	coordination "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

type oneLease struct {
	coordinationv1.LeaseInterface
	lease coordination.Lease
}

func (l *oneLease) Get(context.Context, string, metav1.GetOptions) (*coordination.Lease, error) {
	return l.lease.DeepCopy(), nil
}

func TestAShardThatHasJustComeBackKeepsItsObjects(t *testing.T) {
	g, leases := NewWithT(t), &oneLease{}
	s, err := ByLabel("shard", "b", "widgets", leases)
	g.Expect(err).NotTo(HaveOccurred())
	moved := &metav1.ObjectMeta{Labels: map[string]string{"shard": "b", heldPrefix + "widgets": "a"}}
	g.Expect(s.Claim(t.Context(), moved)).Error().NotTo(HaveOccurred(), "nobody holds the Lease")

	leases.lease.ResourceVersion = "2"
	leases.lease.Spec = coordination.LeaseSpec{HolderIdentity: ptr.To("standby"), LeaseDurationSeconds: ptr.To[int32](3600)}
	g.Expect(s.Claim(t.Context(), moved)).Error().To(MatchError(ErrHeld))
}
