package ipam

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

func TestMarksSurviveEditsByHand(t *testing.T) {
	g := NewWithT(t)
	record := func(comment string) marks {
		var host wapi.Host
		g.Expect(json.Unmarshal(fmt.Appendf(nil, `{"comment":%q,"ipv4addrs":[{"ipv4addr":"10.0.0.2"},{"ipv4addr":"10.0.0.3"}]}`, comment), &host)).To(Succeed())
		return marksOf(host)
	}
	none, two, three := netip.Addr{}, netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3")
	network := netip.MustParsePrefix("10.0.0.0/24")

	shared := record("rack 4 belay:a=10.0.0.2 belay:b=10.0.0.0/24")
	g.Expect(shared.addressOf("a", none)).To(Equal(two))
	g.Expect(shared.addressOf("b", none)).To(Equal(three))
	g.Expect(shared.addressOf("c", two)).To(Equal(none))
	g.Expect(shared.with("c", network)).To(Equal("rack 4 belay:a=10.0.0.2 belay:b=10.0.0.3 belay:c=10.0.0.0/24"))
	g.Expect(record("belay:a=10.0.0.2").with("c", network)).To(Equal("belay:a=10.0.0.2 belay:-=10.0.0.3 belay:c=10.0.0.0/24"))

	g.Expect(shared.ownershipOf(three)).To(Equal(owned))
	g.Expect(record("belay:a=10.0.0.2 belay:-=10.0.0.3").ownershipOf(three)).To(Equal(unowned))

	added := record("belay:a=10.0.0.0/24")
	g.Expect(added.ownershipOf(three)).To(Equal(perhapsOwned))
	g.Expect(added.addressOf("a", three)).To(Equal(three))
	_, err := added.addressOf("a", none)
	g.Expect(err).To(MatchError(ContainSubstring("only one is ours")))
	_, err = record(strings.Repeat("x", 250)).with("a", network)
	g.Expect(err).To(MatchError(ContainSubstring("no room")))
}
