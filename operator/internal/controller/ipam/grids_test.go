package ipam

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/cert"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
	simulator "github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

func TestAClientCertificateIsALogin(t *testing.T) {
	g := NewWithT(t)
	grid := httptest.NewUnstartedServer(http.NotFoundHandler())
	grid.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	grid.StartTLS()
	defer grid.Close()
	ca, err := cert.EncodeCertificates(grid.Certificate())
	g.Expect(err).NotTo(HaveOccurred())
	clientCert, clientKey, err := cert.GenerateSelfSignedCertKey("ipam", nil, nil)
	g.Expect(err).NotTo(HaveOccurred())

	call := func(secret map[string][]byte) error {
		secret["ca.crt"] = ca
		l, err := loginOf(&v1alpha1.InfobloxInstanceSpec{}, secret)
		g.Expect(err).NotTo(HaveOccurred())
		config, err := l.tlsConfig()
		if err != nil {
			return err
		}
		resp, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, grid.URL, nil))
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	g.Expect(call(map[string][]byte{"clientCert": clientCert, "clientKey": clientKey})).To(Succeed())
	g.Expect(call(map[string][]byte{"username": []byte("u"), "password": []byte("p")})).NotTo(Succeed())
	g.Expect(call(map[string][]byte{"clientCert": clientCert})).To(MatchError(ContainSubstring("not a PEM certificate and its key")))
}

func TestAnAddressThatALateWritePushedOutIsPutBack(t *testing.T) {
	g, sim := NewWithT(t), simulator.Start(simulator.Options{Networks: []string{"10.0.1.0/24"}})
	defer sim.Close()
	sibling, published, late := netip.MustParseAddr("10.0.1.1"), netip.MustParseAddr("10.0.1.2"), netip.MustParseAddr("10.0.1.3")
	sim.Load(simulator.Record{Name: "m1", Comment: "belay:a=10.0.1.1 belay:b=10.0.1.0/24", Addresses: []netip.Addr{sibling, late}})
	instance, secret := sim.Instance("grid", "")
	l, err := loginOf(&instance.Spec, secret.Data)
	g.Expect(err).NotTo(HaveOccurred())
	config, err := l.tlsConfig()
	g.Expect(err).NotTo(HaveOccurred())
	loser := grid{gridState: newGridState(), api: &wapi.Client{
		Base: url.URL{Scheme: "https", Host: l.host, Path: "/wapi/v" + l.version}, Username: l.username, Password: l.password,
		Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
	}}

	r := release{intent: intent{NetworkView: defaultView, Hostname: "m1"}, owner: "b", published: published, keep: true}
	g.Expect(loser.release(t.Context(), r)).To(ConsistOf(late))
	g.Expect(sim.Records()).To(ConsistOf("m1 10.0.1.1 10.0.1.2"))
	r.keep = false
	g.Expect(loser.release(t.Context(), r)).To(ConsistOf(published))
	g.Expect(sim.Records()).To(ConsistOf("m1 10.0.1.1"))
}
