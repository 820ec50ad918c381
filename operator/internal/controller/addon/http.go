package addon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

const maxRedirects = 10

type response struct {
	status int
	header http.Header
	body   []byte
	// unframed says that only the connection's end marked the body's, so it may have been cut short.
	unframed bool
}

// client keeps no connection, since calls are an interval apart.
func (r *controller) client(s *server) *http.Client {
	var transport http.RoundTripper = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: s.tls}
	if r.Transport != nil {
		transport = r.Transport(transport)
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// download returns a file of the source, and asks next time only whether it has changed.
func (p *pass) download(ctx context.Context, s *server, u *url.URL, limit int64, into map[string]*response) ([]byte, error) {
	last := p.memory.downloads[u.String()]
	resp, err := p.get(ctx, s, u, limit, last)
	if err != nil {
		return nil, err
	} else if resp.status != http.StatusOK {
		return nil, fmt.Errorf("%s: %w", u.EscapedPath(), unexpectedStatus(resp.status))
	}
	if resp.unframed && (last == nil || !bytes.Equal(last.body, resp.body)) {
		if again, err := p.get(ctx, s, u, limit, nil); err != nil {
			return nil, err
		} else if !bytes.Equal(again.body, resp.body) {
			return nil, fmt.Errorf("%s came with no length, and was different the second time", u.EscapedPath())
		}
	}
	into[u.String()] = resp
	return resp.body, nil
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
	switch {
	case u.Host != s.url.Host || u.Scheme != s.url.Scheme: // an index may name a chart anywhere
	case s.Token != "":
		req.Header.Set("Authorization", "Bearer "+s.Token)
	case s.Password != "":
		req.SetBasicAuth(s.Username, s.Password)
	}
	if last != nil && last.header.Get("ETag") != "" {
		req.Header.Set("If-None-Match", last.header.Get("ETag"))
	}
	resp, err := r.client(s).Do(req)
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
	return &response{resp.StatusCode, resp.Header, body, resp.ContentLength < 0 && resp.ProtoMajor == 1 && resp.TransferEncoding == nil && !resp.Uncompressed}, err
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
		return nil, render.TooLarge(limit)
	}
	return data, err
}
