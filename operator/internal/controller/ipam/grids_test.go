package ipam

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/cert"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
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
