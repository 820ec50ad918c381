package lease

import (
	"cmp"
	"net/http"
	"regexp"

	"k8s.io/client-go/rest"
)

// Config returns a copy of config whose writes pass a Fence: f or, if that is nil, the one in each request's context.
func (f *Fence) Config(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &transport{f, next} })
	return config
}

// Client is Config for a ready-made client. It returns nil for nil.
func (f *Fence) Client(c *http.Client) *http.Client {
	if c == nil {
		return nil
	}
	fenced := *c
	fenced.Transport = &transport{f, cmp.Or(c.Transport, http.DefaultTransport)}
	return &fenced
}

// transport is below client-go's rate limiter and retries, so no wait of theirs comes after the check.
type transport struct {
	fence *Fence
	next  http.RoundTripper
}

func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := cmp.Or(t.fence, From(req.Context())).Check(); err != nil && writes(req) {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(req)
}

// harmless are events, and the reviews with which webhooks and the metrics server check their callers.
var harmless = regexp.MustCompile(`/apis/(authentication|authorization|events)\.k8s\.io/|/api/v1/namespaces/[^/]+/events(/|$)`)

func writes(req *http.Request) bool {
	return req.Method != http.MethodGet && !req.URL.Query().Has("dryRun") && !harmless.MatchString(req.URL.Path)
}
