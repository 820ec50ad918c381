package belaytest

import (
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/status"
)

// call is one call of the controller's.
type call struct {
	point
	verb, subresource string
	resource          schema.GroupVersionResource
	object            created
	writes            bool
	// outside is a call to anything but Kubernetes, and overHTTP one that can be given a status.
	outside, overHTTP bool
	// item is the start of an outside request's query and body, which may be all that says what it is about. For
	// [Trial.Call] it is the call's place among the like ones of its pass, and made has what a clean run's ledger gained by it.
	item, made string
	// site is the same for calls that come from the same stack.
	site uint64
	// pass is nil if the call was not made with its context.
	pass *pass
	// at is the time on the run's clock, and heldBack how long its pass had spent in real time, other than in calls.
	at       time.Time
	heldBack time.Duration

	// starting is a call from before the first worker.
	starting bool
	// caches is the scope of a watch.
	caches string
	// followsList says that it is the watch of an informer that has listed, and so counts as ready.
	followsList bool
	// limited says that the call ends in time even if it gets no answer, or that there is no telling.
	limited bool
	// disturbed says that a fault met it, and marked that another controller's mark was on.
	disturbed, marked bool

	// The rest is known once it has returned. complaint is the server's message with an error.
	code                          int
	result, complaint             string
	firstFinalizer, hasConditions bool
}

func (c *call) edits() bool      { return c.verb == "update" || c.verb == "patch" }
func (c *call) fillsCache() bool { return c.verb == "list" || c.verb == "watch" }

// isOnOwnObject reports whether the call names the object that its pass is for, or one of the same name.
func (c *call) isOnOwnObject() bool {
	return c.pass != nil && c.object.key == c.pass.request.NamespacedName
}

func (c *call) kind() string {
	if c.outside { // they may all come from one goroutine of a client library
		return fmt.Sprint(c.site, strings.Fields(c.what + " -")[0])
	}
	return fmt.Sprint(c.site, c.verb, c.resource, c.subresource)
}

// Transport wraps the way to an outside HTTP service, so that its calls meet faults too. Nil is http.DefaultTransport.
func (tr *Trial) Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	transport, isPlain := next.(*http.Transport)
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		c := &call{
			point: point{what: req.Method + " " + req.URL.Path}, outside: true, overHTTP: true, item: tr.anonymous(itemOf(req)),
			writes: req.Method != http.MethodGet && req.Method != http.MethodHead, limited: isPlain && transport.ResponseHeaderTimeout > 0,
		}
		resp, err := tr.carryOut(req.Context(), c, func() (*http.Response, error) { return next.RoundTrip(req) })
		if resp != nil && resp.Request == nil { // a fault has made it up, and client libraries count on these
			resp.Request, resp.Status, resp.ContentLength = req, fmt.Sprint(resp.StatusCode, " ", http.StatusText(resp.StatusCode)), -1
		}
		return resp, err
	})
}

func itemOf(req *http.Request) string {
	var text []byte
	if req.GetBody != nil {
		if body, err := req.GetBody(); err == nil {
			defer body.Close()
			text, _ = io.ReadAll(io.LimitReader(body, 1024)) // it is in memory
		}
	}
	return req.URL.RawQuery + " " + string(text)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Call wraps one call to an outside service that is not spoken to over HTTP, such as a method of a fake.
// ctx is the one that the controller gave. If the method takes none, use [Trial.Context], and its time limit is not checked.
// If the call is one of a loop, put its item in what, as in "Put "+name; otherwise only the ledger can tell the items apart.
// A call that is refused for good returns [ErrRefused].
func (tr *Trial) Call(ctx context.Context, what string, f func() error) error {
	c := &call{point: point{what: what}, outside: true, writes: true, limited: ctx == tr.ctx}
	return discard(tr.carryOut(ctx, c, func() (*http.Response, error) { return nil, f() }))
}

// How often one call may come, beyond the clean run's count, while no time passes.
const hotLoop, slowHotLoop = 40, 3

func (c *call) loopAdvice() string {
	if c.subresource != "status" {
		return ""
	}
	return "; if its own status wakes it, keep times and an error's changing text out of that, or filter by generation"
}

var siteSeed = maphash.MakeSeed()

// carryOut records a call of the controller's, and makes it or disturbs it.
func (tr *Trial) carryOut(ctx context.Context, c *call, send sender) (resp *http.Response, err error) {
	var stack [96]uintptr
	runtime.Callers(0, stack[:])
	_, hasDeadline := ctx.Deadline()
	c.what, c.site, c.pass, c.limited = tr.name(c.what), maphash.Comparable(siteSeed, stack), passOf(ctx), c.limited || hasDeadline
	c.at, c.starting = tr.Clock.Now(), !tr.working.Load()
	if c.outside {
		defer tr.audit(c)()
	}

	strike, spare, alive := tr.enter(c)
	if !alive {
		return nil, errCrashed
	}
	defer func(began time.Time) { tr.leave(c, resp, err, time.Since(began)) }(time.Now())
	slow := tr.slows(c)
	if spare > hotLoop && tr.rule().fault != FaultCrowd || slow && spare > slowHotLoop || spare > hotLoop*crowdSize {
		tr.fail("the controller is in a hot loop: %q comes again and again with no delay asked for%s", c.what, c.loopAdvice())
	}
	switch {
	case strike != "":
		return rules[strike].strike(tr, ctx, c, send)
	case c.disturbed:
		return tr.rule().refusal(c)
	case slow:
		defer pause(ctx, slowWrite)
	}
	return send()
}

// slows reports whether a call is to take over a second. A loop shows in its first few repeats, and a poll has no end.
func (tr *Trial) slows(c *call) bool {
	return tr.rule().slow && (tr.plan.at.step == anyStep || tr.plan.at.step == c.step) && c.writes && tr.search.reconciled[c.resource] &&
		c.nth <= tr.search.clean.counts[point{step: c.step, what: c.what}]+maxRepeats
}

// enter returns the fault that strikes the call, if any, and how many more like it have come in a burst than in the whole clean step.
func (tr *Trial) enter(c *call) (strike Fault, spare int, alive bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.crashed || tr.finding != "" || tr.over {
		return "", 0, false
	}
	c.step, c.marked = tr.step, tr.mark != nil
	tr.counts[c.point]++
	tr.burst[c.what]++
	if spare = tr.burst[c.what]; tr.plan != nil {
		spare -= tr.search.clean.counts[c.point]
	}
	c.nth = tr.counts[c.point]
	tr.calls = append(tr.calls, c)
	tr.inFlight++
	tr.activity++
	c.pass.enter(c)

	switch p := tr.plan; {
	case p == nil:
	case tr.hit == nil && p.at == c.point:
		tr.hit, strike = c, p.fault
	case tr.failing:
		c.disturbed = tr.rule().covers(tr, c, tr.hit)
	case tr.hit != nil && p.then != "" && anyWork(tr.search, c) && rules[p.then].applies(tr.search, c):
		if tr.sinceHit++; tr.sinceHit == p.gap {
			strike = p.then
		}
	}
	if strike != "" {
		c.disturbed, c.result = true, "  <- the fault: "+string(strike)
	}
	return strike, spare, true
}

func (tr *Trial) leave(c *call, resp *http.Response, err error, took time.Duration) {
	tr.change(func() {
		tr.inFlight--
		tr.activity++
		c.pass.leave(c, took)
		result := "ok"
		if resp != nil {
			c.code, result = resp.StatusCode, fmt.Sprint(resp.StatusCode)
		} else if err != nil {
			result = status.Message(err.Error(), 60)
		}
		if c.complaint != "" {
			result += " " + status.Message(tr.anonymous(c.complaint), 300)
		}
		c.result = result + c.result
		if c.fillsCache() && c.code == http.StatusForbidden {
			tr.denied[c.resource] = c.complaint
		} else if c.fillsCache() {
			delete(tr.denied, c.resource)
		}
	})
}
