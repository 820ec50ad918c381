package infoblox_test

import (
	"os"
	"path/filepath"
	"testing"

	ibclient "github.com/infobloxopen/infoblox-go-client/v2"
	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

// Our client and our simulator could share a misreading of WAPI. The vendor's client does not.
func TestTheVendorsClientWorksAgainstTheSimulator(t *testing.T) {
	g := NewWithT(t)
	const v4, v6, view, name = "192.0.2.0/30", "2001:db8::/64", infoblox.View, "m1." + infoblox.Zone
	grid := infoblox.Start(infoblox.Options{Networks: []string{v4, v6}})
	defer grid.Close()
	instance, secret := grid.Instance("grid", "")
	ca := filepath.Join(t.TempDir(), "ca.crt")
	g.Expect(os.WriteFile(ca, secret.Data["ca.crt"], 0o600)).To(Succeed())
	connector, err := ibclient.NewConnector(
		ibclient.HostConfig{Host: instance.Spec.Host, Port: instance.Spec.Port, Version: infoblox.Version},
		ibclient.AuthConfig{Username: infoblox.Username, Password: infoblox.Password},
		ibclient.NewTransportConfig(ca, 60, 1), &ibclient.WapiRequestBuilder{}, &ibclient.WapiHttpRequestor{})
	g.Expect(err).NotTo(HaveOccurred())
	vendor := ibclient.NewObjectManager(connector, "", "")
	create := func(name string, dns bool, v4, v6 string) (*ibclient.HostRecord, error) {
		dnsView := map[bool]string{true: view}[dns]
		return vendor.CreateHostRecord(dns, false, name, view, dnsView, v4, v6, "", "", "", "", false, 0, "a comment", nil, nil, false)
	}

	g.Expect(vendor.GetNetworkView(view)).To(HaveField("Name", HaveValue(Equal(view))))
	g.Expect(vendor.GetNetwork(view, v6, true, nil)).To(HaveField("Cidr", v6))
	_, err = vendor.GetNetwork(view, "198.51.100.0/24", false, nil)
	g.Expect(err).To(BeAssignableToTypeOf(&ibclient.NotFoundError{}))

	host, err := create(name, true, v4, v6)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(host.Ipv4Addrs[0].Ipv4Addr).To(HaveValue(Equal("192.0.2.1")))
	g.Expect(host.Ipv6Addrs[0].Ipv6Addr).To(HaveValue(Equal("2001:db8::1")))
	g.Expect(vendor.GetHostRecord(view, view, name, "", "")).To(And(HaveField("Ref", host.Ref), HaveField("Comment", HaveValue(Equal("a comment")))))
	_, err = create(name, true, "", v6)
	g.Expect(err).To(MatchError(ContainSubstring("already exists")))
	_, err = create("m1.elsewhere.test", true, "", v6)
	g.Expect(err).To(MatchError(ContainSubstring("A parent was not found")))

	plain, err := create("plain", false, v4, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plain.Ref).To(HaveSuffix("/%20"))
	_, err = create("third", false, v4, "")
	g.Expect(err).To(MatchError(ContainSubstring("Cannot find 1 available IP address")))

	_, err = connector.UpdateObject(host, host.Ref)
	g.Expect(err).To(MatchError(ContainSubstring("Field is not")), "a record cannot be sent back as it was read")
	host.Zone, host.NetworkView, host.Ipv4Addrs[0].Host, host.Ipv6Addrs = "", "", "", []ibclient.HostRecordIpv6Addr{}
	g.Expect(connector.UpdateObject(host, host.Ref)).To(Equal(host.Ref))
	g.Expect(vendor.DeleteHostRecord(plain.Ref)).To(Equal(plain.Ref))
	g.Expect(grid.Records()).To(ConsistOf(name + " 192.0.2.1"))
	_, err = vendor.DeleteHostRecord(plain.Ref)
	g.Expect(err).To(BeAssignableToTypeOf(&ibclient.NotFoundError{}))
}
