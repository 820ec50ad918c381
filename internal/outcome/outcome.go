// Package outcome reads what an error asks the controller to do.
package outcome

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Kind is what one part of an outcome asks for, in rising order of severity.
type Kind int

// The kinds.
const (
	Wait Kind = iota + 1
	Retry
	Stall
)

// Reasons that Belay gives where the author gave none.
const (
	ReasonError         = "Error"
	ReasonFieldConflict = "FieldConflict"
	ReasonForbidden     = "Forbidden"
	ReasonMissingCRD    = "MissingCRD"
	ReasonThrottled     = "Throttled"
	ReasonTerminalError = "TerminalError"
	ReasonInvalidReason = "InvalidReason"
)

// Never is the Deadline of a wait that has none.
const Never time.Duration = -1

// Part is one request in an outcome. As an error it classifies all that it wraps.
type Part struct {
	Kind   Kind
	Reason string
	Err    error

	// Key says what a wait is for. A key not seen before is progress.
	Key string
	// Deadline counts from Since. Zero is the controller's default.
	Deadline time.Duration
	// Since is the wait's start, where the author knows it better than the stored clock.
	Since time.Time
	// Polled waits run again after Every, or with backoff if that is zero.
	Polled bool
	Every  time.Duration

	// Hold is a server's Retry-After: no attempt comes sooner.
	Hold time.Duration
	// Conflict marks a lost race for a write, which is routine until it lasts.
	Conflict bool

	// At, set by a budget, takes the place of the object's backoff.
	At time.Time
	// Refused says that a budget made no call, so this was no attempt.
	Refused bool
	// Outage says that calls to the endpoint are blocked because real calls to it, anyone's, went unanswered.
	Outage bool
	// Notify, if set, calls wake once when a budget has room, unless cancelled first.
	Notify func(wake func()) (cancel func())
}

func (p *Part) Error() string { return p.Err.Error() }
func (p *Part) Unwrap() error { return p.Err }

// New returns a part with a formatted message. A reason that the API server
// would refuse is replaced, so that it cannot cost the object its status.
func New(kind Kind, reason, format string, args ...any) *Part {
	err := fmt.Errorf(format, args...)
	if bad := CheckReason(reason); bad != nil {
		reason, err = ReasonInvalidReason, fmt.Errorf("%w (%w)", err, bad)
	}
	return &Part{Kind: kind, Reason: reason, Key: reason, Err: err}
}

// maxReason is the limit for an event's reason, which is below a condition's.
const maxReason = 128

// reasonPattern is that of metav1.Condition.
var reasonPattern = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`)

// CheckReason says why reason cannot be the reason of a condition and an event.
func CheckReason(reason string) error {
	if len(reason) > maxReason || !reasonPattern.MatchString(reason) {
		return fmt.Errorf("%q is not a valid reason: use one CamelCase word of at most %d characters, such as DatabaseMissing", reason, maxReason)
	}
	return nil
}

// Outcome is all that an error asks for. With no parts it means done.
type Outcome struct {
	Err   error
	Parts []Part
}

// Of reads err through any wrapping and joining.
func Of(err error) Outcome {
	if err == nil {
		return Outcome{}
	}
	return Outcome{Err: err, Parts: appendParts(nil, err)}
}

// errors.Is looks through a whole tree, and we must know which node is the terminal one.
var terminalType = reflect.TypeOf(reconcile.TerminalError(nil))

func appendParts(parts []Part, err error) []Part {
	for node := err; node != nil; node = errors.Unwrap(node) {
		var branches []error
		switch node := node.(type) { //nolint:errorlint // This is the walk that errors.As would do, one node at a time.
		case *Part:
			return node.appendTo(parts)
		case interface{ Unwrap() []error }:
			branches = node.Unwrap()
		case utilerrors.Aggregate:
			branches = node.Errors()
		case interface{ WrappedErrors() []error }: // hashicorp/go-multierror
			branches = node.WrappedErrors()
		}
		if reflect.TypeOf(node) == terminalType {
			return append(parts, Part{Kind: Stall, Reason: ReasonTerminalError, Err: err})
		}
		before := len(parts)
		for _, branch := range branches {
			if branch != nil {
				parts = appendParts(parts, branch)
			}
		}
		if len(parts) > before {
			return parts
		}
	}
	return append(parts, plain(err))
}

// appendTo adds the part. Its kind and reason replace those of the errors that it wraps. What a server or a budget
// has said in those about when to call again is kept.
func (p *Part) appendTo(parts []Part) []Part {
	if !p.At.IsZero() { // a budget has weighed what is inside
		return append(parts, *p)
	}
	paced := func(inner Part) bool { return inner.Hold > 0 || inner.Refused || !inner.At.IsZero() }
	inside := Of(p.Err).Parts
	if !slices.ContainsFunc(inside, paced) {
		return append(parts, *p)
	}
	for _, inner := range inside {
		part := *p
		part.Hold, part.At, part.Refused, part.Outage, part.Notify = max(p.Hold, inner.Hold), inner.At, inner.Refused, inner.Outage, inner.Notify
		if p.Kind == Retry && inner.Kind == Wait && inner.Refused { // a turn in a queue is no failure
			part = inner
		}
		parts = append(parts, part)
	}
	return parts
}

func plain(err error) Part {
	part := Part{Kind: Retry, Reason: ReasonError, Err: err, Conflict: apierrors.IsConflict(err)}
	switch {
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict): // no lost race: trying again meets the same owner
		part.Reason, part.Conflict = ReasonFieldConflict, false
	case apierrors.IsForbidden(err):
		part.Reason = ReasonForbidden
	case meta.IsNoMatchError(err):
		part.Reason = ReasonMissingCRD
	case apierrors.IsTooManyRequests(err):
		part.Reason = ReasonThrottled
	}
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		part.Hold = time.Duration(seconds) * time.Second
	}
	return part
}

// Done reports whether nothing is left to do.
func (o Outcome) Done() bool { return len(o.Parts) == 0 }

// Has reports whether any part is of that kind.
func (o Outcome) Has(kind Kind) bool {
	return slices.ContainsFunc(o.Parts, func(p Part) bool { return p.Kind == kind })
}

// All reports whether there are parts, and every one passes the test.
func (o Outcome) All(test func(Part) bool) bool {
	return !o.Done() && !slices.ContainsFunc(o.Parts, func(p Part) bool { return !test(p) })
}

// Only reports whether there are parts, and every one is of that kind.
func (o Outcome) Only(kind Kind) bool { return o.All(func(p Part) bool { return p.Kind == kind }) }

// Conflict reports whether every part is a lost race for a write.
func (o Outcome) Conflict() bool { return o.All(func(p Part) bool { return p.Conflict }) }

// Queued reports whether every part only awaits its turn at an endpoint that works.
func (o Outcome) Queued() bool {
	return o.All(func(p Part) bool { return p.Kind == Wait && p.Refused })
}

// Refused reports whether a budget kept some of the work from being attempted.
func (o Outcome) Refused() bool {
	return slices.ContainsFunc(o.Parts, func(p Part) bool { return p.Refused })
}

// Worst returns the first of the most severe parts, or the zero Part when done.
func (o Outcome) Worst() Part {
	var worst Part
	for _, p := range o.Parts {
		if p.Kind > worst.Kind {
			worst = p
		}
	}
	return worst
}

type forcedKey struct{}

// Force marks the context of a pass for a new spec, a deletion or a person's retry, so that a budget gives an item a try during its cool-down.
func Force(ctx context.Context) context.Context { return context.WithValue(ctx, forcedKey{}, true) }

// Forced reports whether ctx is marked.
func Forced(ctx context.Context) bool { return ctx.Value(forcedKey{}) != nil }
