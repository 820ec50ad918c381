package belaytest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/belay-k8s/belay/internal/test/apicall"
)

// injected is in the text of every injected error.
const injected = "belaytest injected this fault"

var errCrashed = errors.New(injected + ": the process has crashed")

// A call with a deadline hangs for hangTime. One with none has cancelTime to be cancelled in some other way.
const hangTime, cancelTime = 100 * time.Millisecond, 3 * time.Second

func callRules() []rule {
	return []rule{{
		fault: FaultError, story: "one call fails",
		applies: func(*search, *call) bool { return true },
		strike: func(_ *Trial, _ context.Context, c *call, _ sender) (*http.Response, error) {
			return c.refuse(apierrors.NewInternalError(errors.New(injected)))
		},
	}, {
		fault: FaultConflict, story: "one write meets a conflict",
		applies: func(_ *search, c *call) bool { return c.edits() },
		strike: func(_ *Trial, _ context.Context, c *call, _ sender) (*http.Response, error) {
			return c.refuse(apierrors.NewConflict(c.resource.GroupResource(), "", errors.New(injected)))
		},
	}, {
		fault: FaultLostReply, story: "a write takes effect, but its reply is lost",
		applies: anyWrite,
		strike: func(_ *Trial, _ context.Context, _ *call, send sender) (*http.Response, error) {
			return nil, errors.Join(errors.New(injected+": connection reset"), discard(send()))
		},
	}, {
		fault: FaultHang, story: "one call gets no answer",
		applies: anyWork, strike: (*Trial).hang,
	}, {
		fault: FaultCrashBefore, story: "the controller crashes just before a write",
		applies: anyWrite,
		strike: func(tr *Trial, _ context.Context, _ *call, _ sender) (*http.Response, error) {
			return nil, tr.crash()
		},
	}, {
		fault: FaultCrashAfter, story: "the controller crashes just after a write",
		applies: anyWrite,
		strike: func(tr *Trial, _ context.Context, _ *call, send sender) (*http.Response, error) {
			_ = discard(send())
			return nil, tr.crash()
		},
	}, {
		fault: FaultPair, // the plan names its two faults
	}}
}

func anyWrite(_ *search, c *call) bool { return c.writes }

// anyWork leaves out the calls that start a controller.
func anyWork(_ *search, c *call) bool { return !c.starting && c.verb != "watch" }

func (tr *Trial) hang(ctx context.Context, c *call, _ sender) (*http.Response, error) {
	if !c.outside || c.limited || tr.search.clean.callAt(c.point).limited {
		pause(ctx, hangTime)
	} else if pause(ctx, cancelTime); ctx.Err() == nil {
		tr.fail("the call has no time limit, so it would hold its worker for ever")
	}
	return nil, fmt.Errorf("%s: %w", injected, context.DeadlineExceeded)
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
