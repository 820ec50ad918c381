package belaytest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/status"
)

// ErrRefused is in the error with which [Trial.Call] refuses a call for good, so that nothing was done. A controller
// must be able to tell that from a lost reply: have the fake turn it into its service's error for bad credentials.
var ErrRefused = errors.New("refused")

const (
	slowWrite = 1100 * time.Millisecond
	// These are on the run's clock.
	lastingTime, refusedTime = time.Minute, 10 * time.Minute
	retryAfter               = lastingTime

	// A crowd that resumes within one instant has no jitter.
	crowdSize, instant = 10, 300 * time.Millisecond
)

func lastingRules() []rule {
	same := func(tr *Trial, c, hit *call) bool {
		return c.what == hit.what && (c.item == hit.item || !tr.search.inLoop(hit))
	}
	first := func(s *search, c *call) bool { return anyWork(s, c) && c.nth == 1 }
	return []rule{{
		fault: FaultSlow, story: "each write to the object takes over a second",
		points: func(*search) []point { return []point{{step: anyStep}} }, slow: true,
	}, {
		fault: FaultLasting, story: "a call fails for a minute, with another text each time",
		applies: first, strike: (*Trial).failFor, covers: same, judge: (*Trial).judgeFailure,
		refusal: breakDown,
	}, {
		fault: FaultHugeError, story: "a call fails for a minute, with 50 KB of text",
		applies: func(s *search, c *call) bool { return first(s, c) && !s.reconciled[c.resource] },
		strike:  (*Trial).failFor, covers: same, judge: (*Trial).judgeFailure,
		refusal: func(c *call) (*http.Response, error) {
			// It is over a condition's limit in runes too.
			return c.refuse(apierrors.NewInternalError(errors.New(freshText() + strings.Repeat("née", 50_000/4))))
		},
	}, {
		fault: FaultForbidden, story: "a permission is missing for a minute",
		applies: func(s *search, c *call) bool {
			return !c.starting && c.nth == 1 && !c.outside && !s.reconciled[c.resource] && (c.verb != "watch" || !s.provenRole)
		},
		strike: (*Trial).failFor, judge: (*Trial).judgeFailure,
		covers: func(_ *Trial, c, hit *call) bool {
			return c.resource == hit.resource && (c.verb == hit.verb || c.fillsCache() && hit.fillsCache())
		},
		refusal: forbid,
	}, {
		fault: FaultThrottle, story: "a call is throttled",
		applies: func(s *search, c *call) bool { return anyWork(s, c) && (!c.outside || c.overHTTP) },
		strike: func(tr *Trial, ctx context.Context, c *call, send sender) (*http.Response, error) {
			if !c.outside {
				return c.refuse(apierrors.NewTooManyRequests(injected, 0))
			}
			return tr.failFor(ctx, c, send)
		},
		covers: same, refusal: throttle,
		judge: func(tr *Trial, _ state) {
			if again := len(tr.disturbedCalls()) - 1; again > 2 {
				tr.fail("the controller ignores Retry-After: told to stay away for %s, it called %d more times", retryAfter, again)
			}
		},
	}, {
		fault: FaultCrowd, story: "ten like objects are throttled together",
		applies: func(s *search, c *call) bool { return c.overHTTP && c == s.firstOutsideCall() },
		strike:  (*Trial).gatherCrowd, refusal: throttle, then: (*Trial).watchCrowd, diverges: true,
		covers: func(_ *Trial, c, _ *call) bool { return c.overHTTP },
	}, {
		fault: FaultRefused, story: "a write is refused for good, and then the object is deleted",
		applies: func(s *search, c *call) bool {
			return first(s, c) && c.writes && (c.outside || c.verb == "create") && !s.clean.steps[c.step].deletes
		},
		strike: (*Trial).failFor, judge: (*Trial).judgeRefusal, then: (*Trial).deleteThoughRefused, diverges: true,
		covers: func(tr *Trial, c, hit *call) bool { // some services take every call at one path
			return same(tr, c, hit) && (!tr.tearingDown || c.site == hit.site)
		},
		refusal: func(c *call) (*http.Response, error) {
			if !c.outside {
				return forbid(c)
			}
			return c.turnDown(apierrors.NewBadRequest(freshText()))
		},
	}, {
		fault: FaultBadCredentials, story: "every outside call is refused from the start, so that nothing is made, and then the object is deleted",
		applies: func(s *search, c *call) bool { return c == s.firstOutsideCall() },
		strike:  (*Trial).failFor, judge: (*Trial).judgeRefusal, then: (*Trial).deleteThoughRefused, diverges: true,
		covers:  func(_ *Trial, c, _ *call) bool { return c.outside },
		refusal: func(c *call) (*http.Response, error) { return c.turnDown(apierrors.NewUnauthorized(freshText())) },
	}, {
		fault: FaultNotReady, story: "the simulated surroundings do nothing for a minute", slow: true,
		applies: func(s *search, c *call) bool {
			return c.writes && c.nth == 1 && s.clean.played[point{step: c.step, what: c.resource.Resource}]
		},
		strike: func(tr *Trial, _ context.Context, _ *call, send sender) (*http.Response, error) {
			tr.change(func() { tr.playersHeld = true })
			tr.lastFor(lastingTime, func() {
				tr.change(func() { tr.playersHeld = false })
				for _, p := range tr.players {
					p.resync()
				}
			})
			return send()
		},
	}}
}

// failFor is the strike of a fault that refuses calls for a while. If the run diverges, they are refused for good.
func (tr *Trial) failFor(_ context.Context, c *call, _ sender) (*http.Response, error) {
	tr.change(func() { tr.failing = true })
	d := lastingTime
	if tr.rule().diverges {
		d = refusedTime
	}
	tr.lastFor(d, func() {
		tr.change(func() {
			if !tr.rule().diverges {
				tr.failing = false
				clear(tr.denied)
			}
		})
	})
	tr.forgetOldWarnings()
	return tr.rule().refusal(c)
}

// firstOutsideCall returns it only if it is for an object that is not being deleted.
func (s *search) firstOutsideCall() *call {
	i := slices.IndexFunc(s.clean.calls, func(c *call) bool { return c.outside })
	if i < 0 || s.clean.steps[s.clean.calls[i].step].deletes || len(s.reconciledAfter(s.clean.calls[i].step)) == 0 {
		return nil
	}
	return s.clean.calls[i]
}

func freshText() string { return fmt.Sprintf("%s (request %s)", injected, uuid.NewUUID()) }

func breakDown(c *call) (*http.Response, error) {
	if c.outside { // a controller may well keep a response's body out of its error
		return nil, errors.New(freshText())
	}
	return c.refuse(apierrors.NewInternalError(errors.New(freshText())))
}

func (c *call) turnDown(err *apierrors.StatusError) (*http.Response, error) {
	if !c.overHTTP {
		return nil, fmt.Errorf("%w with %d %s: %s", ErrRefused, err.Status().Code, err.Status().Reason, err.Error())
	}
	return c.refuse(err)
}

// forbid keeps to one text, as the API server does. Only outside services put a request's ID in a refusal.
func forbid(c *call) (*http.Response, error) {
	return c.refuse(apierrors.NewForbidden(c.resource.GroupResource(), "", errors.New(injected)))
}

func throttle(c *call) (*http.Response, error) {
	resp, err := c.refuse(apierrors.NewTooManyRequests(freshText(), 0))
	resp.Header.Set("Retry-After", fmt.Sprint(retryAfter.Seconds()))
	return resp, err
}

func (tr *Trial) disturbedCalls() []call {
	return tr.callsThat(func(c *call) bool { return c.disturbed })
}

func (tr *Trial) judgeFailure(now state) {
	failures := tr.disturbedCalls()
	hit, last := failures[0], failures[len(failures)-1]
	// To try for a while, and then to leave something behind with a warning, is a policy.
	const fairTry = 5 * time.Second
	if tr.search.clean.steps[hit.step].deletes && len(now.terminating()) == 0 && last.at.Sub(hit.at) >= fairTry && tr.awaitWarning() {
		tr.end()
	}
	saves := tr.callsThat(func(c *call) bool {
		return c.subresource == "status" && tr.search.reconciled[c.resource] && c.step == hit.step
	})
	if len(saves) > 0 && saves[len(saves)-1].code == http.StatusUnprocessableEntity {
		tr.fail("a call keeps failing, and the controller says so in a status which the server refuses: %s", status.Message(saves[len(saves)-1].complaint, 120))
	}
	if !tr.search.reconciled[hit.resource] && (!tr.search.served[hit.resource] || !hit.isOnOwnObject()) { // an object that cannot be written cannot say so
		tr.checkFailureShows(now)
	}
	if tr.plan.fault == FaultLasting {
		tr.checkOthersGoOn(&hit)
	}
}

func (tr *Trial) judgeRefusal(now state) {
	tr.checkFailureShows(now)
	failures := tr.disturbedCalls()
	last := failures[len(failures)-1]
	delay := locked(tr, func() time.Duration { return last.pass.askedDelay() })
	if last.outside && delay > 0 && delay <= time.Second && last.at.Sub(failures[0].at) > refusedTime/2 {
		tr.fail("the controller does not back off: after %s of refusals it still calls every %s", refusedTime, delay)
	}
}

func (tr *Trial) deleteThoughRefused() {
	tr.horizon = 25 * time.Hour // a deadline for the cleanup is a fair way out
	tr.skipToTearDown()
}

func (tr *Trial) gatherCrowd(_ context.Context, c *call, _ sender) (*http.Response, error) {
	tr.change(func() { tr.failing = true })
	if all := tr.reconciledObjects(); len(all) > 0 {
		model := all[len(all)-1]
		for i := 1; i < crowdSize; i++ {
			obj := status.Clone(locked(tr, func() client.Object { return tr.originals[model] }))
			obj.SetName(fmt.Sprint(obj.GetName(), "-", i))
			_ = tr.Client.Create(tr.ctx, obj) // if a copy is not allowed, there is no crowd
		}
	}
	return throttle(c)
}

func (tr *Trial) watchCrowd() {
	tr.watchUntil(func(time.Duration) {}, func(_ state, still, _ time.Duration) bool { return still >= cleanQuiet })
	tr.lastFor(retryAfter, func() { tr.change(func() { tr.failing = false }) })
	tr.watchUntil(tr.advance, func(state, time.Duration, time.Duration) bool { return true })

	lifted, resumed := tr.Clock.Now(), map[reconcile.Request]call{}
	tr.watchUntil(tr.advanceToAlarm, func(state, time.Duration, time.Duration) bool {
		for _, c := range slices.Backward(tr.callsThat(func(c *call) bool { return c.overHTTP && c.pass != nil && !c.disturbed })) {
			resumed[c.pass.request] = c
		}
		return len(resumed) >= crowdSize || tr.Clock.Now().Sub(lifted) > 3*retryAfter
	})
	calls := slices.SortedFunc(maps.Values(resumed), func(a, b call) int { return a.at.Compare(b.at) })
	if len(calls) >= crowdSize && calls[len(calls)-1].at.Sub(calls[0].at) < instant && !paced(calls) {
		tr.fail("%d objects that were throttled all call again at the same instant; add jitter to the delay", len(calls))
	}
	tr.end()
}

// paced reports whether most calls were held back in real time, as a rate limiter does.
func paced(calls []call) bool {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.heldBack < 2*instant/crowdSize })) > len(calls)/2
}
