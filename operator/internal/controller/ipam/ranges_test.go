package ipam

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func TestPlans(t *testing.T) {
	type spec = v1alpha1.IPPoolSpec
	one := func(entries ...string) []string { return entries }
	for want, s := range map[string]spec{
		"[10.0.0.2-10.0.0.254]":                   {Addresses: one("10.0.0.0/24"), Prefix: 24, Gateway: "10.0.0.1"},
		"[10.0.0.0-10.0.0.255]":                   {Addresses: one("10.0.0.0/24"), Prefix: 24, AllocateReservedIPAddresses: true},
		"[10.0.0.2-10.0.0.3 10.0.0.8-10.0.0.9]":   {Addresses: one("10.0.0.9", "10.0.0.2 - 10.0.0.9"), Prefix: 24, ExcludedAddresses: one("10.0.0.4/30")},
		"[2001:db8::1-2001:db8::ff]":              {Addresses: one("2001:db8::/120"), Prefix: 120, Gateway: "fe80::1"},
		"spec.prefix: 64":                         {Addresses: one("10.0.0.2"), Prefix: 64},
		`spec.addresses[1]: "10.0.1.2" is not wi`: {Addresses: one("10.0.0.2", "10.0.1.2"), Prefix: 24},
		`spec.addresses[1]: "::2"`:                {Addresses: one("10.0.0.2", "::2"), Prefix: 24},
		`spec.addresses[0]: "10.0.0.0/8"`:         {Addresses: one("10.0.0.0/8"), Prefix: 24},
		`spec.addresses[0]: "fe80::2%eth0"`:       {Addresses: one("fe80::2%eth0"), Prefix: 64},
		`spec.addresses[0]: ""`:                   {Addresses: one(""), Prefix: 24},
		`spec.excludedAddresses[0]: "::2"`:        {Addresses: one("10.0.0.2"), Prefix: 24, ExcludedAddresses: one("::2")},
		`spec.gateway: "::1"`:                     {Addresses: one("10.0.0.2"), Prefix: 24, Gateway: "::1"},
	} {
		p, err := newPlan(&s)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.set.Ranges())
		}
		NewWithT(t).Expect(got).To(HavePrefix(want))
	}
}

func TestASpaceAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		// The last addresses of IPv4, where Next runs out.
		addr := rapid.Map(rapid.ByteRange(240, 255), func(b byte) netip.Addr { return netip.AddrFrom4([4]byte{255, 255, 255, b}) })
		p, err := newPlan(&v1alpha1.IPPoolSpec{
			Addresses: []string{"255.255.255.242-255.255.255.255"}, Prefix: 24, AllocateReservedIPAddresses: true,
			ExcludedAddresses: rapid.SliceOfN(rapid.Map(addr, netip.Addr.String), 0, 4).Draw(t, "excluded"),
		})
		g.Expect(err).NotTo(HaveOccurred())
		s := newSpace()
		var held []netip.Addr
		for _, a := range rapid.SliceOfN(addr, 1, 60).Draw(t, "addresses") {
			if i := slices.Index(held, a); i >= 0 && rapid.Bool().Draw(t, "remove") {
				held = slices.Delete(held, i, i+1)
				g.Expect(s.remove(a)).To(Equal(!slices.Contains(held, a)))
			} else {
				held = append(held, a)
				s.add(a)
			}
			var free []netip.Addr
			for a := netip.MustParseAddr("255.255.255.240"); a.IsValid(); a = a.Next() {
				if p.set.Contains(a) && !slices.Contains(held, a) {
					free = append(free, a)
				}
			}
			lowest, _ := s.lowestFree(p.set)
			g.Expect(capped(size(s.free(p.set)...))).To(BeEquivalentTo(len(free)))
			g.Expect(lowest).To(Equal(append(free, netip.Addr{})[0]))
		}
	})
}
