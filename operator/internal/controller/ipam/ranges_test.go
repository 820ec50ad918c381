package ipam

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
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

func TestPrefixPlans(t *testing.T) {
	type spec = upstream.PrefixPoolSpec
	one := func(entries ...string) []string { return entries }
	for want, s := range map[string]spec{
		"65536 of /64":                      {Prefixes: one("fd00::/48"), Gateway: "fd00::1"},
		"254 of /56":                        {Prefixes: one("fd00::/48"), AllocationPrefixLength: 56, ExcludedPrefixes: one("fd00::5", "fd00:0:0:100::/64")},
		"9223372036854775807 of /128":       {Prefixes: one("fd00::/48"), AllocationPrefixLength: 128},
		`spec.prefixes[0]: "10.0.0.0/8"`:    {Prefixes: one("10.0.0.0/8")},
		`spec.prefixes[1]: "fd01::1/48"`:    {Prefixes: one("fd00::/48", "fd01::1/48")},
		`spec.prefixes[0]: "fd00::/80" is `: {Prefixes: one("fd00::/80")},
		`spec.excludedPrefixes[0]: "x"`:     {Prefixes: one("fd00::/48"), ExcludedPrefixes: one("x")},
		"spec.prefixes must not be empty":   {},
	} {
		p, err := newPrefixPlan(&s)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d of /%d", p.blocksIn(p.set), p.block)
		}
		NewWithT(t).Expect(got).To(HavePrefix(want))
	}
}
