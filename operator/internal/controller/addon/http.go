package addon

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	keyToken, keyCA = "token", "ca.crt"
	maxRedirects    = 10
)

// A server is a URL with its credentials.
type server struct {
	url   *url.URL
	token string
	roots *x509.CertPool
	// login is the version of the Secret.
	login          string
	endpoint, item string
}

// server is for the check of that name or, with none, the source.
func (p *pass) server(ctx context.Context, check string, address v1alpha1.HTTPURL, secretRef *v1alpha1.NamespacedName) (*server, error) {
	u, err := url.Parse(string(address))
	if err != nil {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSpec, "the url is not valid: %w", withoutURL(err))
	}
	// One host serves many repositories and logins, which fail apart. A path may be secret, and this name reaches metrics.
	sum := sha256.Sum256(fmt.Append(nil, u.Path, secretRef))
	s := &server{url: u, endpoint: fmt.Sprintf("%s#%x", u.Host, sum[:3])}
	if secretRef != nil {
		if err := s.logIn(ctx, p.c, *secretRef); err != nil {
			return nil, err
		}
	}
	// What failed with one version of the Secret says nothing of the next.
	s.item = fmt.Sprintf("%s:%s@%s", p.addon.UID, check, s.login)
	return s, nil
}

func (s *server) logIn(ctx context.Context, c belay.Client, ref v1alpha1.NamespacedName) error {
	var secret corev1.Secret
	if err := c.Need(ctx, client.ObjectKey(ref), &secret); err != nil {
		return err
	}
	s.token, s.login = strings.TrimSpace(string(secret.Data[keyToken])), secret.ResourceVersion
	ca := secret.Data[keyCA]
	if len(ca) == 0 && s.token == "" {
		return belay.Stall(v1alpha1.ReasonInvalidHTTPSecret, "%s has neither %q nor %q", belay.Ref(c, &secret), keyToken, keyCA)
	}
	if len(ca) > 0 {
		if s.roots = x509.NewCertPool(); !s.roots.AppendCertsFromPEM(ca) {
			return belay.Stall(v1alpha1.ReasonInvalidHTTPSecret, "%q in %s has no PEM certificate", keyCA, belay.Ref(c, &secret))
		}
	}
	return nil
}

type response struct {
	status int
	header http.Header
	body   []byte
}

// get makes one request of s, whose body must fit in limit. If the server still has the last response, that is returned.
func (r *controller) get(ctx context.Context, s *server, u *url.URL, limit int64, last *response) (_ *response, err error) {
	defer func() {
		if err != nil { // a query may be secret
			err = fmt.Errorf("GET %s://%s%s: %w", u.Scheme, u.Host, u.EscapedPath(), err)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	if last != nil && last.header.Get("ETag") != "" {
		req.Header.Set("If-None-Match", last.header.Get("ETag"))
	}
	// Calls are an interval apart, so no connection is kept.
	var transport http.RoundTripper = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: s.roots, MinVersion: tls.VersionTLS12},
	}
	if r.Transport != nil {
		transport = r.Transport(transport)
	}
	resp, err := (&http.Client{Transport: transport, CheckRedirect: checkRedirect}).Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer resp.Body.Close()
	if err := budget.CheckResponse(resp); err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusNotModified && last != nil {
		return last, nil
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, unexpectedStatus(resp.StatusCode)
	}
	body, err := readUpTo(resp.Body, limit)
	return &response{resp.StatusCode, resp.Header, body}, err
}

func unexpectedStatus(code int) error {
	return fmt.Errorf("unexpected answer %d %s", code, http.StatusText(code))
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case first.Scheme == "https" && req.URL.Scheme != "https":
		return errors.New("refused a redirect from https to http")
	case req.URL.Host != first.Host: // net/http would send it to other ports and to subdomains
		req.Header.Del("Authorization")
	}
	req.Header.Del("Referer")
	return nil
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func readUpTo(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

func tooLarge(limit int64) error {
	return belay.Stall(v1alpha1.ReasonPackageTooLarge, "it is over the limit of %d MiB", limit>>20)
}
