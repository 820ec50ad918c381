package ipam

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func addressIn(pool poolID, namespace, name string, extent netip.Prefix) *ipamv1.IPAddress {
	return &ipamv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name + extent.String())},
		Spec: ipamv1.IPAddressSpec{
			PoolRef: ipamv1.IPPoolReference{APIGroup: pool.kind.group, Kind: pool.kind.name, Name: pool.key.Name},
			Address: extent.Addr().String(), Prefix: new(int32(extent.Bits())),
		},
	}
}

func TestTheBookAgreesWithAScan(t *testing.T) {
	// The last addresses of IPv6, where Next runs out.
	top := netip.MustParsePrefix("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffe0/123")
	extents := rapid.Custom(func(t *rapid.T) netip.Prefix {
		bytes := top.Addr().As16()
		bytes[15] += rapid.ByteRange(0, 31).Draw(t, "address")
		return netip.PrefixFrom(netip.AddrFrom16(bytes), rapid.IntRange(125, 128).Draw(t, "length")).Masked()
	})
	pool := poolID{theirPrefixPools, client.ObjectKey{Namespace: "ns", Name: "pool"}}
	rapid.Check(t, func(t *rapid.T) {
		g, b := NewWithT(t), newBook()
		var set netipx.IPSetBuilder
		set.AddPrefix(top)
		for _, excluded := range rapid.SliceOfN(extents, 0, 3).Draw(t, "excluded") {
			set.RemovePrefix(excluded)
		}
		p := plan{block: rapid.IntRange(126, 128).Draw(t, "block")}
		p.set, _ = set.IPSet()

		held := map[string]netip.Prefix{}
		others := func(name string, extent netip.Prefix) (n int) {
			for other, taken := range held {
				if other != name && taken.Overlaps(extent) {
					n++
				}
			}
			return n
		}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 7), 1, 40).Draw(t, "names") {
			if name := fmt.Sprint(n); rapid.Bool().Draw(t, "remove") {
				delete(held, name)
				b.forget(client.ObjectKey{Namespace: "ns", Name: name})
			} else {
				held[name] = extents.Draw(t, "extent")
				b.note(addressIn(pool, "ns", name, held[name]))
			}
			var free []netip.Prefix
			for addr := top.Addr(); addr.IsValid(); addr = addr.Next() {
				if block := netip.PrefixFrom(addr, p.block); block == block.Masked() && p.covers(block) && others("", block) == 0 {
					free = append(free, block)
				}
			}
			g.Expect(b.count(pool, p, func() {}).Free).To(BeEquivalentTo(len(free)))
			skip, want := rapid.IntRange(0, 2).Draw(t, "skip"), netip.Prefix{}
			if len(free) > 0 {
				want = free[min(skip, len(free)-1)]
			}
			got, _ := b.promise(client.ObjectKey{Namespace: "ns", Name: "next"}, pool, p, skip, func() {})
			g.Expect(got).To(Equal(want))
			b.dropClaim(&ipamv1.IPAddressClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "next"}})

			var contested []string
			for name, extent := range held {
				if others(name, extent) > 0 {
					contested = append(contested, name)
				}
			}
			var found []string
			for _, group := range b.contestedIn(pool, func() {}) {
				found = append(found, group[0].Name)
				g.Expect(group[1:]).To(HaveLen(others(group[0].Name, held[group[0].Name])))
			}
			g.Expect(found).To(Equal(slices.Sorted(slices.Values(contested))))
		}
		for name := range held {
			b.forget(client.ObjectKey{Namespace: "ns", Name: name})
		}
		g.Expect(len(b.held) + len(b.promised) + b.byExtent.Len() + len(b.lengths) + len(b.byPool) + len(b.ledgers) + len(b.contested)).To(BeZero())
	})
}

func TestWhichAddressesAreAvoidedAndWhichAreDuplicates(t *testing.T) {
	type side struct {
		kind                   *poolKind
		namespace, name, space string
	}
	const separate, avoided, duplicate = "separate", "avoided", "duplicate"
	for _, c := range []struct {
		held, wanted side
		want         string
	}{
		{side{ipPools, "a", "one", ""}, side{ipPools, "b", "two", ""}, duplicate},
		{side{ipPools, "a", "one", "blue"}, side{globalIPPools, "b", "two", "blue"}, duplicate},
		{side{ipPools, "a", "one", "blue"}, side{ipPools, "a", "two", ""}, separate},
		{side{theirIPPools, "a", "site", ""}, side{ipPools, "a", "site", "site"}, duplicate},
		{side{theirIPPools, "a", "site", ""}, side{ipPools, "b", "site", "site"}, avoided},
		{side{unknownKind, "a", "site", ""}, side{ipPools, "b", "site", ""}, duplicate},
		{side{infobloxIPPools, "a", "one", ""}, side{ipPools, "b", "two", ""}, duplicate},
		{side{ipPools, "a", "one", "blue"}, side{theirIPPools, "b", "two", ""}, avoided},
		{side{theirIPPools, "a", "one", ""}, side{theirIPPools, "a", "two", ""}, duplicate},
		{side{theirIPPools, "a", "one", ""}, side{theirIPPools, "b", "one", ""}, separate},
		{side{theirIPPools, "a", "one", "red"}, side{theirIPPools, "a", "two", "blue"}, separate},
		{side{theirGlobalIPPools, "a", "one", ""}, side{theirGlobalIPPools, "b", "one", ""}, duplicate},
	} {
		g, b, extent := NewWithT(t), newBook(), netip.MustParsePrefix("10.0.0.2/32")
		place := func(s side) (poolID, *ipamv1.IPAddress) {
			address := addressIn(poolID{s.kind, client.ObjectKey{Name: s.name}}, s.namespace, s.name+s.kind.name, extent)
			return poolOfAddress(address), address
		}
		pool, held := place(c.held)
		b.note(held) // before its pool
		b.locate(pool, c.held.space)
		pool, wanted := place(c.wanted)
		b.locate(pool, c.wanted.space)
		p, err := newPlan(&v1alpha1.IPPoolSpec{Addresses: []string{"10.0.0.2"}, Prefix: 24, AddressSpace: c.wanted.space})
		g.Expect(err).NotTo(HaveOccurred())
		_, free := b.promise(client.ObjectKeyFromObject(wanted), pool, p, 0, func() {})
		g.Expect(free).To(Equal(c.want == separate), "%v", c)
		g.Expect([]bool{b.clash(held, wanted), b.clash(wanted, held)}).To(HaveEach(c.want == duplicate), "%v", c)
	}
}
