package belaytest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/belay-k8s/belay/internal/test/apicall"
)

// A Fault is one way to disturb a run, at one call.
type Fault string

// The faults.
const (
	// FaultError answers 500.
	FaultError Fault = "error"
	// FaultConflict answers 409 to an update or a patch.
	FaultConflict Fault = "conflict"
	// FaultLostReply applies a write, and loses its reply.
	FaultLostReply Fault = "lost-reply"
	// FaultHang leaves the call unanswered until it times out. An outside call must have a time limit.
	FaultHang Fault = "hang"
	// FaultThrottle answers 429. An outside service says to stay away for a minute, which must be obeyed.
	FaultThrottle Fault = "429"
	// FaultCrashBefore restarts the controller just before a write.
	FaultCrashBefore Fault = "crash-before"
	// FaultCrashAfter restarts the controller just after a write.
	FaultCrashAfter Fault = "crash-after"
	// FaultWatchLag holds back every watch from a write on, until the controller has nothing left to do.
	FaultWatchLag Fault = "watch-lag"
	// FaultWatchDrop cuts every watch just before a write.
	FaultWatchDrop Fault = "watch-drop"
	// FaultDelete deletes the reconciled objects just before the call.
	FaultDelete Fault = "delete"
	// FaultDeleteNamespace deletes their namespace, and with it all that is in it.
	FaultDeleteNamespace Fault = "delete-namespace"
	// FaultLasting fails the call for a minute, with another text each time. That must show on the object.
	FaultLasting Fault = "lasting"
	// FaultHugeError is [FaultLasting] with 50 KB of text.
	FaultHugeError Fault = "huge-error"
	// FaultSlow lets more than a second pass at each write to a reconciled object, which brings out timestamp loops.
	FaultSlow Fault = "slow"
	// FaultForbidden is [FaultLasting] with a 403 for get, or for list and watch. It is not
	// a default, since any plain controller that reads through its cache fails it.
	FaultForbidden Fault = "forbidden"
)

// DefaultFaults returns every fault but [FaultForbidden] and the given ones.
func DefaultFaults(except ...Fault) []Fault {
	return slices.DeleteFunc([]Fault{
		FaultSlow, FaultError, FaultConflict, FaultLostReply, FaultHang, FaultThrottle, FaultCrashBefore, FaultCrashAfter,
		FaultWatchLag, FaultWatchDrop, FaultDelete, FaultDeleteNamespace, FaultLasting, FaultHugeError,
	}, func(f Fault) bool { return slices.Contains(except, f) })
}

// point is the nth time that a call is made in a step.
type point struct {
	step, nth int
	what      string
}

// call is one call of the controller's.
type call struct {
	point
	verb     string
	resource schema.GroupVersionResource
	writes   bool
	// outside is a call to anything but Kubernetes, and overHTTP one that can be given a status.
	outside, overHTTP bool
	// cachesAll is a watch of whole Secrets or ConfigMaps.
	cachesAll bool
	result    string
}

// plan is one run to make.
type plan struct {
	fault Fault
	at    point
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (p plan) name() string {
	if p.fault == FaultSlow {
		return string(p.fault)
	}
	return fmt.Sprintf("%s_step%d_%s_%d", p.fault, p.at.step, strings.Trim(notInName.ReplaceAllString(p.at.what, "-"), "-"), p.at.nth)
}

// maxRepeats bounds how many repeats of one call in one step are disturbed, since a poll has no end.
const maxRepeats = 8

func (s *search) plans() []plan {
	var plans []plan
	for _, fault := range s.Faults {
		if fault == FaultSlow {
			plans = append(plans, plan{fault: fault})
		}
		for _, c := range s.clean.calls {
			if c.nth <= maxRepeats && s.applies(fault, c) {
				plans = append(plans, plan{fault, c.point})
			}
		}
	}
	return plans
}

func (s *search) applies(fault Fault, c *call) bool {
	own := s.clean.reconciles(c.resource)
	starting := c.verb == "watch" || c.step == 0
	switch fault {
	case FaultError:
		return true
	case FaultHang, FaultDelete:
		return !starting
	case FaultThrottle:
		return !starting && (!c.outside || c.overHTTP)
	case FaultConflict:
		return c.verb == "update" || c.verb == "patch"
	case FaultLostReply, FaultCrashBefore, FaultCrashAfter, FaultWatchLag, FaultWatchDrop:
		return c.writes
	case FaultDeleteNamespace:
		return !starting && slices.ContainsFunc(s.clean.created, func(o created) bool { return o.key.Namespace != "" })
	case FaultLasting, FaultHugeError: // an object that cannot be written cannot say so
		return !starting && !own && c.nth == 1
	case FaultForbidden:
		return !c.outside && !c.writes && !own && c.nth == 1
	default:
		return false
	}
}

type sender = func() (*http.Response, error)

const (
	// injected is in the text of every injected error.
	injected = "belaytest injected this fault"

	hangTime   = 100 * time.Millisecond
	slowWrite  = 1100 * time.Millisecond
	retryAfter = time.Minute
	// lastingTime is how long a lasting fault lasts on the run's clock, and lagTime a lag.
	lastingTime, lagTime = time.Minute, 2 * time.Second
)

var errCrashed = errors.New(injected + ": the process has crashed")

// strike disturbs the planned call.
func (tr *Trial) strike(ctx context.Context, c *call, send sender) (*http.Response, error) {
	switch tr.plan.fault {
	case FaultError:
		return c.refuse(apierrors.NewInternalError(errors.New(injected)))
	case FaultConflict:
		return c.refuse(apierrors.NewConflict(c.resource.GroupResource(), "", errors.New(injected)))
	case FaultLostReply:
		return nil, errors.Join(errors.New(injected+": connection reset"), discard(send()))
	case FaultHang:
		if _, limited := ctx.Deadline(); c.outside && !limited {
			tr.fail("the call has no time limit, so it would hold its worker for ever")
		}
		pause(ctx, hangTime)
		return nil, fmt.Errorf("%s: %w", injected, context.DeadlineExceeded)
	case FaultThrottle:
		if !c.outside {
			return c.refuse(apierrors.NewTooManyRequests(injected, 0))
		}
		fallthrough
	case FaultLasting, FaultHugeError, FaultForbidden:
		tr.lastFor(lastingTime, func() {})
		old := tr.warnings()
		tr.change(func() { tr.oldWarnings = old })
		return tr.failAgain(c)
	case FaultCrashAfter:
		_ = discard(send())
		fallthrough
	case FaultCrashBefore:
		tr.crash()
		return nil, errCrashed
	case FaultWatchLag:
		tr.lastFor(lagTime, tr.tap.Hold(""))
	case FaultWatchDrop:
		tr.tap.Drop()
	case FaultDelete, FaultDeleteNamespace:
		tr.deleteNow(tr.plan.fault == FaultDeleteNamespace)
	default:
	}
	return send()
}

// stillFails reports whether a lasting fault covers a later call.
func (tr *Trial) stillFails(c, struck *call) bool {
	switch tr.plan.fault {
	case FaultForbidden:
		return c.resource == struck.resource && !c.writes && (c.verb == "get") == (struck.verb == "get")
	case FaultThrottle, FaultLasting, FaultHugeError:
		return c.what == struck.what
	default:
		return false
	}
}

func (tr *Trial) failAgain(c *call) (*http.Response, error) {
	text := fmt.Sprintf("%s (request %s)", injected, uuid.NewUUID())
	switch tr.plan.fault {
	case FaultThrottle:
		resp, err := c.refuse(apierrors.NewTooManyRequests(text, 0))
		resp.Header.Set("Retry-After", fmt.Sprint(retryAfter.Seconds()))
		return resp, err
	case FaultForbidden:
		return c.refuse(apierrors.NewForbidden(c.resource.GroupResource(), "", errors.New(text)))
	case FaultHugeError:
		text += strings.Repeat("née", 50_000/4) // over a condition's limit in runes too
	default:
	}
	if c.outside { // a controller may well keep a response's body out of its error
		return nil, errors.New(text)
	}
	return c.refuse(apierrors.NewInternalError(errors.New(text)))
}

func (c *call) refuse(err *apierrors.StatusError) (*http.Response, error) {
	if c.outside && !c.overHTTP {
		return nil, errors.New(err.Error())
	}
	return apicall.Refuse(err), nil
}

func discard(resp *http.Response, err error) error {
	if resp != nil {
		return resp.Body.Close()
	}
	return err
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
