package belay

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay/internal/loop"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// Func is one pass over obj, or one attempt at a step. It may change obj's
// status, which Belay saves whatever the outcome. Its context has a time limit.
type Func[T client.Object] func(ctx context.Context, c Client, obj T) error

// Client is a [client.Client] for one pass over one object. It remembers what
// the pass reads and writes, and a change to any of that runs the object again.
// Reads see the object's own earlier writes, even while the cache lags.
//
// Reads see what the manager's client would, unless they are [Live]. There is one
// exception, for inputs: Need, and Get outside a step, also find an object outside
// the cache's selectors, which Delete then refuses.
//
// A read that fails for want of a permission or a CRD returns a wait that names
// it; apierrors.IsForbidden and meta.IsNoMatchError still recognise the cause.
//
// It is safe for concurrent use, except that Checkpoint touches the pass's object.
type Client interface {
	client.Client

	// Need is Get for an object that must exist: if it is absent, Need returns a
	// wait for it. That is no NotFound error, so client.IgnoreNotFound cannot
	// mistake a missing credential for finished cleanup.
	Need(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error

	// Checkpoint stores the object's status now, for intent that must precede a
	// side effect. It fails with a conflict if the object changed since the pass
	// read it, and this function's changes to status are then dropped. After any other
	// error they are still saved when the pass ends, as they may record what exists.
	Checkpoint(ctx context.Context) error

	// Report turns the outcome of one part of the work into a condition of its
	// own, such as DatabaseReady, and returns err. Call it in every pass: the
	// condition becomes Unknown if a pass ends before that, and is removed if a
	// pass succeeds without it. A True from a step that has finished stays.
	Report(conditionType string, err error) error

	// RecheckAfter runs the object again d after Now even if nothing changes, to
	// notice drift outside the cluster. The shortest d of a pass wins. It does not
	// shorten the backoff of an error.
	RecheckAfter(d time.Duration)

	// Event records an event on the pass's object. The type is corev1.EventTypeNormal or
	// EventTypeWarning, and the reason one CamelCase word. Call it when something has
	// happened, not in every pass. Belay records trouble and recovery by itself.
	Event(eventType, reason, format string, args ...any)

	// Waker returns a function that runs the object again, as a change to
	// something that it read would. It is for state held in memory, and may be
	// called at any later time from any goroutine.
	Waker() func()

	// Now returns the time at which the pass began, on the clock that tests drive.
	Now() time.Time
}

func passOf(c Client, caller string) *loop.Client {
	pass, ok := c.(*loop.Client)
	if !ok {
		panic(fmt.Sprintf("belay: %s needs the Client that the pass received, not a %T", caller, c))
	}
	return pass
}

// ReadOption is an option for Get, Need and List.
type ReadOption interface {
	client.GetOption
	client.ListOption
}

// Option is a [ReadOption] that writes take too.
type Option interface {
	ReadOption
	client.CreateOption
	client.UpdateOption
	client.PatchOption
	client.ApplyOption
	client.DeleteOption
	client.SubResourceUpdateOption
	client.SubResourcePatchOption
}

// WakeIf says which changes to the objects of a read matter. One that appears,
// goes, or enters or leaves a list always wakes. So does every change to a kind
// that is watched as metadata or polled, such as a Secret.
//
// The function runs outside the pass, and must be quick and change nothing.
func WakeIf[T client.Object](matters func(before, after T) bool) ReadOption {
	return track.Options{WakeIf: func(before, after client.Object) bool {
		b, okBefore := before.(T)
		a, okAfter := after.(T)
		return !okBefore || !okAfter || matters(b, a)
	}}
}

// Untracked makes a read or write that does not wake the object.
func Untracked() Option { return track.Options{Untracked: true} }

// Live reads from the API server instead of the cache, whatever that cache's
// namespaces and selectors. Together with [Untracked] it starts no watch at all.
func Live() ReadOption { return track.Options{Live: true} }

// Namespaces returns the namespaces in which a manager's cache holds obj's kind,
// if that is a namespaced one. One empty name stands for all of them.
func Namespaces(mgr cluster.Cluster, obj client.Object) []string {
	return track.Shared(mgr).Namespaces(obj)
}

// Few keeps a message short when it has many things to name. It joins the first
// n texts and counts the rest, as in "a, b and 3 more".
func Few(texts []string, n int, separator string) string { return status.Few(texts, n, separator) }

// Ref names obj as Belay's messages do, and as `kubectl belay why` follows:
// resource[.group]/[namespace/]name, such as secrets/prod/db-login.
func Ref(c client.Client, obj client.Object) string {
	return status.RefTo(c, obj, client.ObjectKeyFromObject(obj)).String()
}
