package ipam

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"strings"

	"go4.org/netipx"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
)

// A plan is a valid in-cluster pool.
type plan struct {
	space string
	set   *netipx.IPSet // what may be handed out
	// block is the length of what each claim takes, and bits the prefix that is published with it.
	block, bits int
	gateway     netip.Addr
}

func (p plan) realm(pool poolID, namespace string) realm {
	return realm{pool: pool, namespace: namespace, stated: p.space != "" || pool.kind.statesSpace(), space: p.space}
}

func (p plan) covers(extent netip.Prefix) bool {
	return extent.Bits() == p.block && p.set.ContainsPrefix(extent)
}

// blocksIn counts the whole blocks of a set, up to the largest int64.
func (p plan) blocksIn(set *netipx.IPSet) int64 {
	var sum, n big.Int
	for _, prefix := range set.Prefixes() {
		if prefix.Bits() <= p.block {
			sum.Add(&sum, n.SetBit(n.SetInt64(0), p.block-prefix.Bits(), 1))
		}
	}
	if !sum.IsInt64() {
		return math.MaxInt64
	}
	return sum.Int64()
}

// newPlan checks a pool's spec. An error names the entry at fault.
func newPlan(spec *v1alpha1.IPPoolSpec) (plan, error) {
	p := plan{space: spec.AddressSpace, bits: int(spec.Prefix)}
	if len(spec.Addresses) == 0 {
		return p, errors.New("spec.addresses is empty")
	}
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
	err := exclude(&set, "excludedAddresses", spec.ExcludedAddresses, subnet)
	if err != nil {
		return p, err
	}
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
	p.block = subnet.Addr().BitLen()
	p.set, err = set.IPSet()
	return p, err
}

// newPrefixPlan is newPlan for a pool of subnets. Its gateway takes none of them.
func newPrefixPlan(spec *upstream.PrefixPoolSpec) (p plan, err error) {
	const usualLength = 64
	p.block = cmp.Or(spec.AllocationPrefixLength, usualLength)
	if p.bits = p.block; p.block < 0 || p.block > 128 || len(spec.Prefixes) == 0 {
		return p, errors.New("spec.prefixes must not be empty, and spec.allocationPrefixLength must be from 1 to 128")
	}
	var set netipx.IPSetBuilder
	var prefix netip.Prefix
	for i, entry := range spec.Prefixes {
		if prefix, err = netip.ParsePrefix(entry); err != nil || prefix != prefix.Masked() || prefix.Addr().Unmap().Is4() {
			return p, fmt.Errorf("spec.prefixes[%d]: %q is not an IPv6 network, such as fd00::/48", i, entry)
		} else if prefix.Bits() > p.block {
			return p, fmt.Errorf("spec.prefixes[%d]: %q is smaller than a subnet of /%d", i, entry, p.block)
		}
		set.AddPrefix(prefix)
	}
	if err := exclude(&set, "excludedPrefixes", spec.ExcludedPrefixes, prefix); err != nil {
		return p, err
	}
	if p.gateway, err = parseGateway(spec.Gateway, prefix); err != nil {
		return p, fmt.Errorf("spec.gateway: %w", err)
	}
	p.set, err = set.IPSet()
	return p, err
}

func exclude(set *netipx.IPSetBuilder, field string, entries []string, subnet netip.Prefix) error {
	for i, entry := range entries {
		r, err := parseRange(entry)
		if err == nil && r.From().Is4() != subnet.Addr().Is4() {
			err = fmt.Errorf("is not of the family of %s", subnet)
		}
		if err != nil {
			return fmt.Errorf("spec.%s[%d]: %q %w", field, i, entry, err)
		}
		set.RemoveRange(r)
	}
	return nil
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
