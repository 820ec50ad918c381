package apicall

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Hook stands in for the API server. Calling send passes the request on.
type Hook func(call Call, send func() (*http.Response, error)) (*http.Response, error)

// Tap records the requests of one configuration, and can interfere with them. It leaves Belay's checks on informers out of its record.
type Tap struct {
	mu      sync.Mutex
	calls   []Call
	hook    Hook
	held    map[string]chan struct{}
	watches map[*watchBody]struct{}

	// Delivered, if set before the first request, is called whenever a watch of a resource passes something on.
	Delivered func(resource string)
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

// Hold makes every watch of a resource, or with an empty name of any, lag until release is called.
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

// Watched reports whether a watch of the resource is open.
func (t *Tap) Watched(resource string) bool {
	return slices.ContainsFunc(t.openWatches(), func(b *watchBody) bool { return b.resource == resource })
}

// Drop cuts every open watch.
func (t *Tap) Drop() {
	for _, b := range t.openWatches() {
		b.dropped.Store(true)
		_ = b.Close()
	}
}

func (t *Tap) openWatches() []*watchBody {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.watches))
}

// Calls returns the requests so far whose text contains all the words, as in "patch widgets/status".
func (t *Tap) Calls(words ...string) []string {
	return t.filter(func(call Call) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(call.String(), word) })
	})
}

// Writes returns the requests so far that were meant to change something, events included.
func (t *Tap) Writes() []string { return t.filter(Call.Writes) }

func (t *Tap) filter(keep func(Call) bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var texts []string
	for _, call := range t.calls {
		if keep(call) && !call.Check {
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
	req = req.Clone(req.Context()) // a hook may change it
	call := Of(req)
	t.tap.mu.Lock()
	t.tap.calls = append(t.tap.calls, call)
	hook := t.tap.hook
	call.Request = req
	t.tap.mu.Unlock()
	send := func() (*http.Response, error) {
		resp, err := t.next.RoundTrip(req)
		if err == nil && call.Verb == "watch" {
			resp.Body = t.tap.watch(resp.Body, call)
		}
		return resp, err
	}
	if hook == nil {
		return send()
	}
	return hook(call, send)
}

type watchBody struct {
	io.ReadCloser
	tap      *Tap
	resource string
	check    bool
	done     <-chan struct{}
	dropped  atomic.Bool
}

func (t *Tap) watch(body io.ReadCloser, call Call) *watchBody {
	b := &watchBody{ReadCloser: body, tap: t, resource: call.Resource, check: call.Check, done: call.Request.Context().Done()}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watches == nil {
		t.watches = map[*watchBody]struct{}{}
	}
	t.watches[b] = struct{}{}
	return b
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && b.dropped.Load() {
		return 0, io.EOF // as when a server ends it
	}
	b.tap.mu.Lock()
	gate := cmp.Or(b.tap.held[b.resource], b.tap.held[""])
	b.tap.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-b.done:
		}
	}
	if n > 0 && !b.check && b.tap.Delivered != nil {
		b.tap.Delivered(b.resource)
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.tap.mu.Lock()
	delete(b.tap.watches, b)
	b.tap.mu.Unlock()
	return b.ReadCloser.Close()
}
