package belaytest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// pass is one call of a reconciler. The trial's lock guards it, and its methods allow for nil.
type pass struct {
	request   reconcile.Request
	goroutine string
	began     time.Time
	// inCalls is the real time that it has spent in calls, and waited the time that it has been seen to spend outside them.
	inCalls, waited time.Duration
	// asleep counts the looks in a row that have found it sleeping.
	asleep   int
	lookedAt time.Time
	// onBelay says that a pass which waits holds up no other.
	onBelay bool
	// outside is the call to an outside service that is under way.
	outside *call
	// repeats counts each call that is made through [Trial.Call].
	repeats map[string]int
	// staleWrites counts conflicts since the last read.
	staleWrites int
	result      reconcile.Result
}

type passKey struct{}

func passOf(ctx context.Context) *pass {
	p, _ := ctx.Value(passKey{}).(*pass)
	return p
}

func (p *pass) enter(c *call) {
	if p == nil {
		return
	}
	if c.heldBack = time.Since(p.began) - p.inCalls; c.outside {
		p.outside = c
	}
	if c.outside && !c.overHTTP {
		p.repeats[c.what]++
		c.item = fmt.Sprint("#", p.repeats[c.what])
	}
	if !c.writes {
		p.staleWrites = 0
	}
}

func (p *pass) leave(c *call, took time.Duration) {
	if p == nil {
		return
	}
	if p.inCalls += took; p.outside == c {
		p.outside = nil
	}
}

func (p *pass) askedDelay() time.Duration {
	if p == nil {
		return 0
	}
	return p.result.RequeueAfter
}

// observe wraps a reconciler, so that the run knows its passes.
func (tr *Trial) observe(next reconcile.Reconciler) reconcile.Reconciler {
	onBelay := strings.HasPrefix(fmt.Sprintf("%T", next), "*loop.")
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (result reconcile.Result, err error) {
		var head [32]byte
		goroutine, _, _ := strings.Cut(string(head[:runtime.Stack(head[:], false)]), "[")
		p := &pass{request: req, goroutine: goroutine, began: time.Now(), onBelay: onBelay, repeats: map[string]int{}}
		tr.auditLedger(locked(tr, func() bool { return len(tr.passes) == 0 }))
		tr.change(func() {
			tr.passes[p], tr.requested[req.NamespacedName] = true, true
			tr.activity++
		})
		defer func() {
			tr.auditLedger(false)
			tr.change(func() {
				delete(tr.passes, p)
				p.result, tr.lastError = result, err
			})
			if err != nil && result.RequeueAfter > 0 {
				tr.fail("the reconciler returned a requeue together with an error, so the requeue is ignored")
			}
			if r := recover(); r != nil {
				tr.fail("the reconciler panics: %v", r)
				panic(r)
			}
		}()
		ctx = context.WithValue(ctx, passKey{}, p)
		if tr.plan == nil {
			ctx = limitSpy{ctx, tr}
		}
		return next.Reconcile(ctx, req)
	})
}

// limitSpy learns of a time limit that is set inside a wrapped call, where the wrapper cannot see it:
// context.WithDeadline asks the parent for its own.
type limitSpy struct {
	context.Context //nolint:containedctx // It is one.
	tr              *Trial
}

func (s limitSpy) Deadline() (time.Time, bool) {
	var stack [8]uintptr
	for frames, more := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])]), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "context.WithDeadline") {
			s.tr.change(func() {
				if c := passOf(s).outside; c != nil {
					c.limited = true
				}
			})
		}
	}
	return s.Context.Deadline()
}

// observedClient shows the run the reads that may be served by the cache, and so make no call.
type observedClient struct {
	client.Client
	tr *Trial
}

type cachedRead struct {
	began   time.Time
	limited bool
	cancel  func()
}

func (c observedClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.read(ctx, func(ctx context.Context) error { return c.Client.Get(ctx, key, obj, opts...) })
}

func (c observedClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.read(ctx, func(ctx context.Context) error { return c.Client.List(ctx, list, opts...) })
}

func (c observedClient) read(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &cachedRead{began: time.Now(), cancel: cancel}
	_, r.limited = ctx.Deadline()
	c.tr.change(func() {
		if c.tr.reads[r] = true; passOf(ctx) != nil {
			passOf(ctx).staleWrites = 0
		}
	})
	defer c.tr.change(func() { delete(c.tr.reads, r) })
	return read(ctx)
}

// checkDenied deals with a controller that waits for a cache which it may not fill. A read's time limit is brought forward.
func (tr *Trial) checkDenied(quiet time.Duration) {
	const patience = 250 * time.Millisecond
	var complaints []string
	var blocked []*cachedRead
	tr.change(func() {
		complaints = slices.Sorted(maps.Values(tr.denied))
		for r := range tr.reads {
			if len(complaints) > 0 && time.Since(r.began) > patience && quiet > patience {
				blocked = append(blocked, r)
			}
		}
	})
	if len(complaints) > 0 && (len(blocked) > 0 || !tr.working.Load() && quiet > eventTime) {
		tr.checkPermission(complaints[len(complaints)-1])
	}
	for _, r := range blocked {
		if !r.limited {
			tr.fail("without the permission to list and watch a kind, a read of it through the cache never returns, and nothing on the object says so; " +
				"watch the kind from the start, read it live, or give the pass a time limit")
		}
		r.cancel()
	}
}

// A pass may spend longWait outside calls. After that its goroutine is looked at, every relook.
const longWait = 1500 * time.Millisecond

var (
	sleeping = regexp.MustCompile(`^\[(sleep|select|chan receive)[,\]]`)
	// These wait by right: for a cache, for a reply, or between tries of a request.
	mayWait  = regexp.MustCompile(`controller-runtime/pkg/cache|client-go/(rest|util/retry|tools/cache)|net/http\.|belaytest\.\(\*Trial\)\.carryOut`)
	ownFrame = regexp.MustCompile(`(?m)^\t(\S+\.go:\d+)`)
)

// checkWaits finds a reconciler that sleeps or polls. Time alone would also accuse one that is short of CPU.
func (tr *Trial) checkWaits(elapsed time.Duration) {
	var suspects []*pass
	tr.change(func() {
		for p := range tr.passes {
			if p.waited += elapsed; p.waited > longWait && !p.onBelay {
				suspects, p.waited = append(suspects, p), longWait-relook
			}
		}
	})
	for _, p := range suspects {
		all, taken := goroutines()
		if !taken.After(p.lookedAt) || taken.Before(p.began) {
			continue
		}
		_, stack, _ := strings.Cut(all, "\n"+p.goroutine)
		stack, _, _ = strings.Cut(stack, "\n\n")
		if p.lookedAt, p.asleep = taken, p.asleep+1; !sleeping.MatchString(stack) || mayWait.MatchString(stack) {
			p.asleep = 0
		}
		if p.asleep > 1 {
			tr.fail("the reconciler waits at %s, and holds its worker meanwhile; return, and ask to be run again", placeIn(stack))
		}
	}
}

var dump struct {
	sync.Mutex
	stacks      string
	taken, next time.Time
}

// goroutines returns a recent dump of all stacks. Taking one stops the world, so all runs share it, and it gets a tenth of the time at most.
func goroutines() (stacks string, taken time.Time) {
	dump.Lock()
	defer dump.Unlock()
	began := time.Now()
	for size := max(2*len(dump.stacks), 1<<22); began.After(dump.next); size *= 2 {
		all := make([]byte, size)
		if n := runtime.Stack(all, true); n < size {
			dump.stacks, dump.taken, dump.next = string(all[:n]), began, time.Now().Add(9*time.Since(began))
		}
	}
	return dump.stacks, dump.taken
}

// placeIn returns the innermost line of a stack that is not a library's.
func placeIn(stack string) string {
	for _, frame := range ownFrame.FindAllStringSubmatch(stack, -1) {
		if parts := strings.Split(frame[1], "/"); !strings.Contains(frame[1], "k8s.io/") && !strings.Contains(frame[1], "/runtime/") && !strings.Contains(frame[1], "golang.org/") {
			return parts[len(parts)-1]
		}
	}
	return "an unknown place"
}

// audit accounts for what an outside call does to the ledger. Call the result when the call has returned.
func (tr *Trial) audit(c *call) (returned func()) {
	tr.auditLedger(locked(tr, func() bool { return len(tr.passes) == 0 }))
	tr.books.calls.Add(1)
	return func() {
		if came := tr.auditLedger(true); !c.overHTTP {
			tr.change(func() { c.made = tr.name(ledgerPrefix + strings.Join(came, " ")) })
		}
		tr.books.calls.Add(-1)
	}
}

// auditLedger returns what a clean run's ledger has gained, and notes a change that a pass has made with no recorded call.
// One between passes may be the service's own doing.
func (tr *Trial) auditLedger(explained bool) (came []string) {
	if tr.plan != nil || len(tr.ledgers) == 0 {
		return nil
	}
	tr.books.Lock()
	defer tr.books.Unlock()
	tr.until(func() {
		before, now := sets.New(tr.books.last...), tr.ledger()
		tr.books.last, came = now, sets.List(sets.New(now...).Difference(before))
		switch went := sets.List(before.Delete(now...)); {
		case explained || tr.books.calls.Load() > 0 || tr.strayChange != "":
		case len(came) > 0:
			tr.strayChange = fmt.Sprintf("%q came", tr.anonymous(came[0]))
		case len(went) > 0:
			tr.strayChange = fmt.Sprintf("%q went", tr.anonymous(went[0]))
		}
	})
	return came
}
