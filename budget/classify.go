package budget

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Class says whether an error counts against the item, the endpoint or neither.
type Class int

// The classes.
const (
	// Rejected counts against the item alone. The endpoint has answered, so it is healthy.
	Rejected Class = iota
	// Answered is an error that is part of normal work, such as a lost race. It counts as a success.
	Answered
	// Unavailable counts against the item. When three items in a row get it, all calls to the endpoint are blocked.
	Unavailable
	// Throttled blocks all calls to the endpoint at once.
	Throttled

	// unknown is a call that tells nothing, such as one that its caller stopped waiting for.
	unknown
)

func (c Class) String() string {
	if c < Rejected || c >= unknown {
		return "cancelled"
	}
	return [...]string{"rejected", "answered", "unavailable", "throttled"}[c]
}

// Verdict is a classified error.
type Verdict struct {
	Class Class
	// RetryAfter is how long the server asked us to stay away, if it did. At most an hour is obeyed.
	RetryAfter time.Duration
}

// ForStatus classifies an HTTP failure, for a classifier of some SDK's errors.
// The header may be nil. Retry-After is read as seconds or as a date.
func ForStatus(code int, header http.Header) Verdict {
	v := Verdict{RetryAfter: retryAfter(header)}
	switch {
	case code == http.StatusTooManyRequests, code == http.StatusServiceUnavailable && v.RetryAfter > 0:
		v.Class = Throttled
	case code == http.StatusNotImplemented:
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout,
		code == http.StatusUnauthorized: // a bad login fails for every item, and trying on can lock the account
		v.Class = Unavailable
	case code == http.StatusPreconditionFailed, code < http.StatusBadRequest:
		v.Class = Answered
	}
	return v
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own clock, if it tells it, is the one that its date is right by.
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return max(at.Sub(now), 0)
	}
	return max(time.Until(at), 0)
}

// StatusError is an HTTP response that reports a failure.
type StatusError struct {
	Code   int
	Header http.Header
}

func (e *StatusError) Error() string { return fmt.Sprintf("%d %s", e.Code, http.StatusText(e.Code)) }

// CheckResponse returns a [StatusError] for a status of 400 or above. It leaves
// the body alone, since that may hold what must not reach a status or a log.
func CheckResponse(resp *http.Response) error {
	if resp.StatusCode < http.StatusBadRequest {
		return nil
	}
	return &StatusError{resp.StatusCode, resp.Header}
}

// HTTP classifies the errors of [CheckResponse] and of net/http. Any other error is [Rejected].
func HTTP(err error) Verdict {
	if status := (*StatusError)(nil); errors.As(err, &status) {
		return ForStatus(status.Code, status.Header)
	}
	if errors.As(err, new(net.Error)) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err) {
		return Verdict{Class: Unavailable}
	}
	return Verdict{Class: Rejected}
}

// Kubernetes classifies the errors of an API server. NotFound, conflicts and a
// disruption budget's refusal are [Answered].
func Kubernetes(err error) Verdict {
	var status *apierrors.StatusError
	switch {
	case !errors.As(err, &status):
		return HTTP(err)
	case apierrors.IsNotFound(err), status.Status().Code == http.StatusConflict, apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		return Verdict{Class: Answered}
	}
	v := ForStatus(int(status.Status().Code), nil)
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		v.RetryAfter = time.Duration(seconds) * time.Second
	}
	return v
}
