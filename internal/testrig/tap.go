package testrig

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/belay-k8s/belay/internal/apicall"
)

// Hook stands in for the API server. Calling send passes the request on.
type Hook func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error)

// Tap records the requests of one configuration, and can interfere with them.
type Tap struct {
	mu    sync.Mutex
	calls []apicall.Call
	hook  Hook
	held  map[string]chan struct{}
}

// Wrap returns a copy of config whose requests go through the tap.
func (t *Tap) Wrap(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &tapped{t, next} })
	return config
}

// Intercept sends every later request to hook; nil stops that.
func (t *Tap) Intercept(hook Hook) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hook = hook
}

// Hold makes every watch of a resource lag until release is called.
func (t *Tap) Hold(resource string) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == nil {
		t.held = map[string]chan struct{}{}
	}
	gate := make(chan struct{})
	t.held[resource] = gate
	return sync.OnceFunc(func() { close(gate) })
}

// Calls returns the requests so far whose text contains all the words, as in "patch widgets/status".
func (t *Tap) Calls(words ...string) []string {
	return t.filter(func(call apicall.Call) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(call.String(), word) })
	})
}

// Writes returns the requests so far that were meant to change something, events included.
func (t *Tap) Writes() []string { return t.filter(apicall.Call.Writes) }

func (t *Tap) filter(keep func(apicall.Call) bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var texts []string
	for _, call := range t.calls {
		if keep(call) {
			texts = append(texts, call.String())
		}
	}
	return texts
}

// Reset forgets the requests so far.
func (t *Tap) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls = nil
}

type tapped struct {
	tap  *Tap
	next http.RoundTripper
}

func (t *tapped) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *tapped) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	call := apicall.Of(req)
	t.tap.mu.Lock()
	t.tap.calls = append(t.tap.calls, call)
	hook := t.tap.hook
	t.tap.mu.Unlock()
	send := func() (*http.Response, error) {
		resp, err := t.next.RoundTrip(req)
		if err == nil && call.Verb == "watch" {
			resp.Body = &heldBody{resp.Body, t.tap, call.Resource, req.Context().Done()}
		}
		return resp, err
	}
	if hook == nil {
		return send()
	}
	return hook(call, send)
}

type heldBody struct {
	io.ReadCloser
	tap      *Tap
	resource string
	done     <-chan struct{}
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.tap.mu.Lock()
	gate := b.tap.held[b.resource]
	b.tap.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-b.done:
		}
	}
	return n, err
}
