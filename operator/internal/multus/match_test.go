package multus_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/operator/internal/multus"
)

func never(multus.Request) bool  { return false }
func always(multus.Request) bool { return true }

func TestMatchAll(t *testing.T) {
	for name, tc := range map[string]struct {
		requests, status string
		needsIP          bool
		want             []string // for each request: the interface, and what it lacks
	}{
		"bare and qualified names": {`a,other/b`, `[{"name":"other/b","interface":"x"},{"name":"a","interface":"y"}]`, false, []string{"y", "x"}},
		"another namespace":        {`other/a`, `[{"name":"a","interface":"x"}]`, false, []string{"none"}},
		"default entries":          {`a`, `[{"name":"ns/a","interface":"eth0","default":true}]`, false, []string{"none"}},
		"each entry once":          {`a,a`, `[{"name":"ns/a","interface":"net7"}]`, false, []string{"net7", "none"}},
		"named interfaces first":   {`a,a@x`, `[{"name":"ns/a","interface":"x"},{"name":"ns/a","interface":"net3"}]`, false, []string{"net3", "x"}},
		"another interface":        {`a@x`, `[{"name":"ns/a","interface":"y"}]`, false, []string{"none"}},
		"a name is its owner's":    {`a,a@x`, `[{"name":"ns/a","interface":"x"}]`, true, []string{"none", "x lacks an address"}},
		"several entries for one":  {`a`, `[{"name":"ns/a","interface":"x"},{"name":"ns/a","interface":"y","ips":["::1"]}]`, true, []string{"y"}},
		"dual stack covers nobody": {`a,a`, `[{"name":"a","interface":"x","ips":["10.0.0.1","::1"]},{"name":"a","interface":"y"}]`, true, []string{"x", "y lacks an address"}},
		"addresses, not strings": {
			`[{"name":"a","ips":["FD00:0::1/64"],"mac":"02-00-00-00-00-0A"}]`,
			`[{"name":"a","interface":"x","ips":["fd00::1"],"mac":"02:00:00:00:00:0a"}]`, false, []string{"x"},
		},
		"another address": {
			`[{"name":"a","ips":["10.0.0.1/24"]}]`, `[{"name":"a","interface":"x","ips":["10.0.0.2"]}]`,
			false, []string{"x lacks the requested address 10.0.0.1"},
		},
		"another MAC": {
			`[{"name":"a","mac":"02:00:00:00:00:01"}]`, `[{"name":"a","interface":"x"}]`,
			false, []string{"x lacks the requested MAC address 02:00:00:00:00:01"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			requests, err := multus.ParseRequests(tc.requests, "ns")
			g.Expect(err).NotTo(HaveOccurred())
			attachments, err := multus.ParseStatus(tc.status, "ns")
			g.Expect(err).NotTo(HaveOccurred())
			var got []string
			for _, m := range multus.MatchAll(requests, attachments, func(multus.Request) bool { return tc.needsIP }) {
				switch {
				case m.OK():
					got = append(got, m.Attachment.Interface)
				case m.Attachment == nil:
					got = append(got, "none")
				default:
					got = append(got, m.Attachment.Interface+" lacks "+m.Lack)
				}
			}
			g.Expect(got).To(Equal(tc.want))
		})
	}
}

func TestAnAnswerMatchesInAnyOrderAndOnlyWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var requests []multus.Request
		var answer []multus.Attachment
		for i := range rapid.Uint8Range(1, 8).Draw(t, "count") {
			a := multus.Attachment{
				Network:   types.NamespacedName{Namespace: "ns", Name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "network")},
				Interface: fmt.Sprint("net", i),
				IPs:       []netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, i})},
			}
			r := multus.Request{Network: a.Network}
			if rapid.Bool().Draw(t, "named") {
				r.Interface = a.Interface
			}
			if rapid.Bool().Draw(t, "static") {
				r.IPs = a.IPs
			}
			requests, answer = append(requests, r), append(answer, a)
		}
		unmet := func(answer []multus.Attachment) []multus.Match {
			return slices.DeleteFunc(multus.MatchAll(requests, answer, always), multus.Match.OK)
		}
		answer = rapid.Permutation(answer).Draw(t, "answer")
		g := NewWithT(t)
		g.Expect(unmet(answer)).To(BeEmpty())
		g.Expect(unmet(answer[1:])).To(HaveLen(1))
	})
}

func TestRefine(t *testing.T) {
	g := NewWithT(t)
	wanted, err := multus.ParseShort([]string{"a", "b"}, "ns")
	g.Expect(err).NotTo(HaveOccurred())
	requests, err := multus.ParseRequests(`[{"name":"c"},{"name":"a","interface":"x","ips":["10.0.0.1"]}]`, "ns")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(multus.Refine(wanted, requests)).To(Equal([]multus.Request{requests[1], wanted[1]}))
}

func TestClassify(t *testing.T) {
	const adding = `Failed to create pod sandbox: [ns/p/uid:cni.name]: error adding container to network "cni.name": `
	g := NewWithT(t)
	for text, want := range map[string][2]string{
		`cannot find a network-attachment-definition (a) in namespace (ns)`:            {"NetworkNotFound", "a"},
		`namespace isolation enabled, annotation violates permission`:                  {"NetworkNotAllowed"},
		adding + `Could not allocate IP in range: ip: 10.0.0.1`:                        {"AddressPoolExhausted", "cni.name"},
		adding + `no IP addresses available in range set`:                              {"AddressPoolExhausted", "cni.name"},
		adding + `Link not found`:                                                      {"HostLinkNotFound", "cni.name"},
		adding + `failed to find plugin "x" in path`:                                   {"PluginNotFound", "cni.name"},
		adding + `something new`:                                                       {"AttachmentFailed", "cni.name"},
		`(combined from similar events): error adding container to network \\"a\\": x`: {"AttachmentFailed", "a"},
		`failed to pull the sandbox image`:                                             {"SandboxFailed"},
	} {
		failure := multus.Classify(text)
		g.Expect([2]string{failure.Reason, failure.Network}).To(Equal(want), text)
	}
}

func TestClassifyKeepsTheCauseOfALongTextAndDropsIDs(t *testing.T) {
	g := NewWithT(t)
	event := func(id string) string {
		return strings.Repeat("é", 5001) + " sandbox " + strings.Repeat(id, 64) + ": Link not found " + strings.Repeat("é", 5000)
	}
	failure := multus.Classify(event("a"))
	g.Expect(failure.Text).To(ContainSubstring("Link not found"))
	g.Expect(len(failure.Text)).To(BeNumerically("<", 800))
	g.Expect(utf8.ValidString(failure.Text)).To(BeTrue())
	g.Expect(multus.Classify(event("b"))).To(Equal(failure))
}
