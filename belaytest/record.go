package belaytest

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/apicall"
)

// record is what a run has seen so far. The trial's lock guards it.
type record struct {
	step     int
	steps    []string
	calls    []*call
	counts   map[point]int // by step and call, with nth zero
	inFlight int
	// activity counts calls and watch events, to tell when nothing is going on.
	activity int
	// burst counts each call since the clock last moved.
	burst map[string]int
	// awaited holds, by resource, when a write was made whose event has yet to reach the controller.
	awaited map[string]time.Time
	// written are the resources that hold the run's state.
	written map[schema.GroupVersionResource]bool
	edited  map[schema.GroupVersionResource]edit

	// hit is the call that met the fault, and repeats counts the later ones that a lasting fault has.
	hit     *call
	repeats int
	// lasting is set while a fault goes on, until the clock reaches lastsUntil.
	lasting    func()
	lastsUntil time.Time
	// oldWarnings are the Warning events from before a lasting fault.
	oldWarnings []string
	crashed     bool
	// interrupted says that the fault has deleted objects, so the rest of the scenario is void.
	interrupted, tearingDown bool

	// finding is what went wrong, and failedIn the step.
	finding, failedIn string
}

// edit is the most that the controller does to existing objects of a resource.
type edit int

const (
	updates edit = iota + 1
	writesStatus
)

func (r *record) init() {
	r.steps = []string{"start"}
	r.counts, r.burst, r.awaited = map[point]int{}, map[string]int{}, map[string]time.Time{}
	r.written, r.edited = map[schema.GroupVersionResource]bool{}, map[schema.GroupVersionResource]edit{}
}

func locked[T any](tr *Trial, f func() T) T {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return f()
}

func (tr *Trial) change(f func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	f()
}

func (tr *Trial) failed() bool      { return locked(tr, func() bool { return tr.finding != "" }) }
func (tr *Trial) wasCutShort() bool { return locked(tr, func() bool { return tr.interrupted }) }
func (tr *Trial) beginTearDown()    { tr.change(func() { tr.tearingDown = true }) }
func (tr *Trial) crash()            { tr.change(func() { tr.crashed = true }) }

// cutShort reports whether the scenario is still going on though its objects have been deleted.
func (tr *Trial) cutShort() bool {
	return locked(tr, func() bool { return tr.interrupted && !tr.tearingDown })
}

func (tr *Trial) struck() bool {
	return locked(tr, func() bool { return tr.hit != nil || tr.plan.fault == FaultSlow })
}

// fail keeps the first failure. The scenario's goroutine notices it.
func (tr *Trial) fail(format string, args ...any) {
	tr.change(func() {
		if tr.finding == "" {
			tr.finding, tr.failedIn = fmt.Sprintf(format, args...), tr.anonymous(tr.steps[tr.step])
		}
	})
}

func (tr *Trial) beginStep(what string) {
	tr.change(func() {
		tr.step, tr.steps = tr.step+1, append(tr.steps, what)
		clear(tr.burst)
	})
}

func (tr *Trial) lastFor(d time.Duration, end func()) {
	tr.change(func() { tr.lasting, tr.lastsUntil = end, tr.Clock.Now().Add(d) })
}

// reconciles reports whether the scenario creates objects of a resource, and
// the controller writes their status or, if it writes no status at all, updates them.
func (tr *Trial) reconciles(resource schema.GroupVersionResource) bool {
	return locked(tr, func() bool {
		strongest, isCreated := updates, false
		for _, o := range tr.created {
			strongest, isCreated = max(strongest, tr.edited[o.resource]), isCreated || o.resource == resource
		}
		return isCreated && tr.edited[resource] == strongest
	})
}

func (tr *Trial) delivered(resource string) {
	tr.change(func() {
		tr.activity++
		delete(tr.awaited, resource)
	})
}

func (tr *Trial) expectEvent(resource string) {
	if tr.tap.Watched(resource) {
		tr.change(func() { tr.awaited[resource] = time.Now() })
	}
}

func resourceOf(c apicall.Call) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: c.Group, Version: c.Version, Resource: c.Resource}
}

// noise is no part of a controller's work: discovery, events, leases and reviews.
func noise(c apicall.Call) bool {
	return c.Resource == "" || c.Resource == "leases" || strings.HasSuffix(c.Resource, "reviews") || c.Resource == "events" && c.Writes()
}

func (tr *Trial) noteWrite(c apicall.Call) {
	if c.Writes() && !noise(c) {
		tr.expectEvent(c.Resource)
		tr.change(func() {
			tr.activity++
			tr.written[resourceOf(c)] = true
		})
	}
}

func (tr *Trial) byScenario(c apicall.Call, send sender) (*http.Response, error) {
	tr.noteWrite(c)
	return send()
}

func (tr *Trial) toKubernetes(c apicall.Call, send sender) (*http.Response, error) {
	if noise(c) {
		return send()
	}
	tr.noteWrite(c)
	if c.Verb == "update" || c.Verb == "patch" {
		how := updates
		if c.Subresource == "status" {
			how = writesStatus
		}
		tr.change(func() { tr.edited[resourceOf(c)] = max(tr.edited[resourceOf(c)], how) })
	}
	if c.Verb == "create" && c.Name == "" {
		c.Name = c.NameInBody()
	}
	query := c.Request.URL.Query()
	selected := query.Has("labelSelector") || query.Has("fieldSelector")
	if c.Namespace == "" && (c.Verb == "list" || c.Verb == "watch") {
		// Keep the other runs out of sight.
		narrow := func(selector, term string) {
			query.Set(selector, strings.TrimPrefix(query.Get(selector)+","+term, ","))
		}
		if tr.isShared(resourceOf(c)) {
			narrow("labelSelector", labelTrial+"="+tr.Namespace)
		} else if tr.isNamespaced(resourceOf(c)) {
			narrow("fieldSelector", "metadata.namespace="+tr.Namespace)
		}
		c.Request.URL.RawQuery = query.Encode()
	}
	if c.Check { // no two runs would make it at the same point
		return send()
	}
	return tr.pass(c.Request.Context(), &call{
		point: point{what: c.String()}, verb: c.Verb, resource: resourceOf(c), writes: c.Writes(),
		cachesAll: c.Verb == "watch" && (c.Resource == "secrets" || c.Resource == "configmaps") && !selected &&
			!strings.Contains(c.Request.Header.Get("Accept"), "PartialObjectMetadata"),
	}, send)
}

// isShared reports whether every run creates cluster-scoped objects of a resource.
func (tr *Trial) isShared(resource schema.GroupVersionResource) bool {
	clean := tr.search.clean
	return clean != nil && slices.ContainsFunc(clean.created, func(o created) bool { return o.resource == resource && o.key.Namespace == "" })
}

// Transport wraps the way to an outside HTTP service, so that its calls meet faults too. Nil is http.DefaultTransport.
func (tr *Trial) Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		c := &call{point: point{what: req.Method + " " + req.URL.Path}, outside: true, overHTTP: true, writes: req.Method != http.MethodGet && req.Method != http.MethodHead}
		return tr.pass(req.Context(), c, func() (*http.Response, error) { return next.RoundTrip(req) })
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Call wraps one call to an outside service that is not spoken to over HTTP, such as a method of a fake.
func (tr *Trial) Call(ctx context.Context, what string, f func() error) error {
	return discard(tr.pass(ctx, &call{point: point{what: what}, outside: true, writes: true}, func() (*http.Response, error) { return nil, f() }))
}

// How often one call may come, beyond the clean run's count, while no time passes.
const hotLoop, slowHotLoop = 40, 3

// pass records a call of the controller's, and makes it or disturbs it.
func (tr *Trial) pass(ctx context.Context, c *call, send sender) (resp *http.Response, err error) {
	slow := tr.plan != nil && tr.plan.fault == FaultSlow && c.writes && tr.search.clean.reconciles(c.resource)
	var strike, again, dead bool
	var burst, usual int
	tr.change(func() {
		if dead = tr.crashed || tr.finding != ""; dead {
			return
		}
		c.step, c.what = tr.step, tr.anonymous(c.what)
		if tr.search.clean != nil {
			usual = tr.search.clean.counts[c.point]
		}
		tr.counts[c.point]++
		tr.burst[c.what]++
		c.nth, burst = tr.counts[c.point], tr.burst[c.what]
		tr.calls = append(tr.calls, c)
		tr.inFlight++
		tr.activity++
		if strike = tr.plan != nil && tr.hit == nil && tr.plan.at == c.point; strike {
			tr.hit = c
		} else if again = tr.lasting != nil && tr.stillFails(c, tr.hit); again {
			tr.repeats++
		}
	})
	if dead {
		return nil, errCrashed
	}
	defer tr.change(func() {
		tr.inFlight--
		tr.activity++
		if c.result = "ok"; resp != nil {
			c.result = fmt.Sprint(resp.StatusCode)
		} else if err != nil {
			c.result = status.Message(err.Error(), 60)
		}
	})
	if burst > usual+hotLoop || slow && burst > usual+slowHotLoop {
		tr.fail("the controller is in a hot loop: %q came %d times with no delay asked for", c.what, burst)
	}
	switch {
	case strike:
		return tr.strike(ctx, c, send)
	case again:
		return tr.failAgain(c)
	case slow:
		defer pause(ctx, slowWrite)
	}
	return send()
}

// timelineLength is how many calls before the fault a report shows.
const timelineLength = 8

// report is the failure, with the calls that led up to the fault.
func (tr *Trial) report() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	calls := tr.calls
	if i := slices.Index(calls, tr.hit); i >= 0 {
		calls = calls[:i+1]
	}
	text, step := fmt.Sprintf("after %q, %s\ntimeline:", tr.failedIn, tr.finding), -1
	for _, c := range calls[max(0, len(calls)-1-timelineLength):] {
		if c.step != step {
			step = c.step
			text += "\n  " + tr.anonymous(tr.steps[step])
		}
		if text += fmt.Sprintf("\n    %s: %s", c.what, c.result); c == tr.hit {
			text += fmt.Sprintf("  <- the fault: %s", tr.plan.fault)
		}
	}
	return text
}
