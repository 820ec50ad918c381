package wapi_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

// serve returns a client, and the requests that it sends.
func serve(t *testing.T, status int, reply string) (*wapi.Client, <-chan string) {
	requests := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		requests <- req.Method + " " + req.RequestURI + " " + req.Header.Get("Cookie") + " " + string(body)
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Set-Cookie", "ibapauth=session")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return &wapi.Client{Base: url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: "/wapi/v2.12"}, Transport: server.Client().Transport}, requests
}

func TestAFailedCreateIsSentOnce(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusTemporaryRedirect: "307 Temporary Redirect", http.StatusNotFound: "404 Not Found",
		http.StatusBadGateway: "502 Bad Gateway", http.StatusOK: "the reply is not WAPI's",
	} {
		g := NewWithT(t)
		c, requests := serve(t, status, "<html>a proxy's page</html>")
		_, err := c.AddAddress(t.Context(), wapi.Host{Name: "m1"}, netip.MustParsePrefix("10.0.0.0/24"), netip.Addr{})
		g.Expect(err).To(MatchError(And(HavePrefix("infoblox: POST record:host: "+want), Not(ContainSubstring("proxy")))))
		g.Expect(wapi.IsNotFound(err)).To(BeFalse())
		g.Expect(requests).To(HaveLen(1))
	}
}

func TestWhatIsSentBack(t *testing.T) {
	g := NewWithT(t)
	var host wapi.Host
	g.Expect(json.Unmarshal([]byte(`{"_ref":"record:host/QUJD:m1/%20","network_view":"default",
		"ipv4addrs":[{"ipv4addr":"10.0.0.2","host":"m1","uuid":"1f","mac":"02:00:00:00:00:01"}],"ipv6addrs":[{"ipv6addr":"2001:db8::2"}]}`), &host)).To(Succeed())
	c, requests := serve(t, http.StatusOK, `"ref"`)
	_, _ = c.HasNetworkView(t.Context(), "a&name=b")
	g.Expect(<-requests).To(HavePrefix("GET /wapi/v2.12/networkview?name=a%26name%3Db "))
	g.Expect(c.RemoveAddress(t.Context(), host, netip.MustParseAddr("2001:db8::2"))).To(Succeed())
	g.Expect(<-requests).To(Equal(`PUT /wapi/v2.12/record:host/QUJD:m1/%20 ibapauth=session ` +
		`{"comment":"","ipv4addrs":[{"ipv4addr":"10.0.0.2","mac":"02:00:00:00:00:01"}],"ipv6addrs":[]}` + "\n"))
}

func TestAGridWithNoECDHESuiteIsExplained(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}}
	server.StartTLS()
	defer server.Close()
	c := &wapi.Client{Base: url.URL{Scheme: "https", Host: server.Listener.Addr().String()}, Transport: server.Client().Transport}
	NewWithT(t).Expect(c.HasNetworkView(t.Context(), "default")).Error().To(MatchError(And(ContainSubstring("no ECDHE cipher suite"), ContainSubstring("tlsrsakex=1"))))
}
