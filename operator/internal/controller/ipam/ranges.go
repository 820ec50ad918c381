package ipam

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"strings"

	"go4.org/netipx"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A plan is a valid in-cluster pool.
type plan struct {
	space   string
	set     *netipx.IPSet // what may be handed out
	bits    int
	gateway netip.Addr
}

// newPlan checks a pool's spec. An error names the entry at fault.
func newPlan(spec *v1alpha1.IPPoolSpec) (plan, error) {
	p := plan{space: spec.AddressSpace, bits: int(spec.Prefix)}
	var set netipx.IPSetBuilder
	var subnet netip.Prefix
	for i, entry := range spec.Addresses {
		r, err := parseRange(entry)
		if err == nil && i == 0 {
			if subnet, err = r.From().Prefix(p.bits); err != nil {
				return p, fmt.Errorf("spec.prefix: %d is too long for %s", p.bits, r.From())
			}
		}
		if err == nil && (!subnet.Contains(r.From()) || !subnet.Contains(r.To())) {
			err = fmt.Errorf("is not within %s, the subnet of the first address", subnet)
		}
		if err != nil {
			return p, fmt.Errorf("spec.addresses[%d]: %q %w", i, entry, err)
		}
		set.AddRange(r)
	}
	for i, entry := range spec.ExcludedAddresses {
		r, err := parseRange(entry)
		if err == nil && r.From().Is4() != subnet.Addr().Is4() {
			err = fmt.Errorf("is not of the family of %s", subnet)
		}
		if err != nil {
			return p, fmt.Errorf("spec.excludedAddresses[%d]: %q %w", i, entry, err)
		}
		set.RemoveRange(r)
	}
	var err error
	if p.gateway, err = parseGateway(spec.Gateway, subnet); err != nil {
		return p, fmt.Errorf("spec.gateway: %w", err)
	}
	if p.gateway.IsValid() {
		set.Remove(p.gateway)
	}
	if !spec.AllocateReservedIPAddresses {
		if set.Remove(subnet.Addr()); subnet.Addr().Is4() {
			set.Remove(netipx.PrefixLastIP(subnet))
		}
	}
	p.set, err = set.IPSet()
	return p, err
}

func parseRange(entry string) (netipx.IPRange, error) {
	var r netipx.IPRange
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		r = netipx.RangeOfPrefix(prefix)
	} else if from, to, ok := strings.Cut(entry, "-"); ok {
		r = netipx.IPRangeFrom(parseAddr(strings.TrimSpace(from)), parseAddr(strings.TrimSpace(to)))
	} else {
		r = netipx.IPRangeFrom(parseAddr(entry), parseAddr(entry))
	}
	if !r.IsValid() || r.From().Is4In6() {
		return r, errors.New("is not an address, a CIDR, or a range from a lower address to a higher")
	}
	return r, nil
}

// parseAddr returns the zero address for anything but a plain one.
func parseAddr(text string) netip.Addr {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" && !addr.Is4In6() {
		return addr
	}
	return netip.Addr{}
}

// parseGateway allows none, and one outside the subnet, such as fe80::1.
func parseGateway(text string, subnet netip.Prefix) (netip.Addr, error) {
	gateway := parseAddr(text)
	if text != "" && gateway.BitLen() != subnet.Addr().BitLen() {
		return gateway, fmt.Errorf("%q is not an address of the family of %s", text, subnet)
	}
	return gateway, nil
}

// size counts the addresses of ranges that do not overlap.
func size(ranges ...netipx.IPRange) *big.Int {
	var sum, n big.Int
	for _, r := range ranges {
		sum.Add(&sum, n.SetBytes(r.To().AsSlice()))
		sum.Sub(&sum, n.SetBytes(r.From().AsSlice()))
	}
	return sum.Add(&sum, big.NewInt(int64(len(ranges))))
}

func capped(n *big.Int) int64 {
	if !n.IsInt64() {
		return math.MaxInt64
	}
	return n.Int64()
}
