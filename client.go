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

// Func is the function of [Builder.Reconcile] or of a [Step]. It may change obj's status, which Belay saves whatever
// the function returns. Its context has a time limit, which is 2 minutes by default.
type Func[T client.Object] func(ctx context.Context, c Client, obj T) error

// Client is a [client.Client] for one pass over one object. It remembers what
// the pass reads and writes, and a change to any of that runs the object again.
// Reads see the object's own earlier writes, even while the cache lags.
//
// A read sees what the manager's client would, unless it is [Live]. There is one exception, so that you can read a
// user's Secret that has none of your labels: Need, and Get outside a step, also find an object that is outside the
// cache's selectors. Delete then refuses that object.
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

	// Checkpoint saves the object's status now, and not at the end of the pass. Call it to record what you are about
	// to make, so that a crash cannot hide it from cleanup.
	//
	// If the object has changed since the pass read it, Checkpoint returns a conflict, and your function's changes
	// to status are dropped. After any other error they are still saved when the pass ends.
	Checkpoint(ctx context.Context) error

	// Report sets a condition for one part of the work, such as DatabaseReady, and returns err. The condition is
	// True if err is nil, and otherwise False with err's reason and message.
	//
	// Call it in every pass. If a pass fails or waits before the call, the condition becomes Unknown. If a pass
	// succeeds without the call, Belay removes the condition, unless a step that has finished set it to True.
	Report(conditionType string, err error) error

	// RecheckAfter asks for another pass d after Now, even if nothing changes. Use it to notice drift outside the
	// cluster. If a pass calls it several times, the shortest d wins. It does not shorten the backoff after an
	// error.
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

// Option is an option for both reads and writes.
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

// WakeIf says which changes to the objects of a read should wake the pass's object. By default all do.
//
// The function is not asked when an object is created or deleted, or enters or leaves a list: those always wake. Nor
// is it asked for a kind that is polled or watched as metadata, such as Secrets. It runs outside the pass, so it
// must be quick and change nothing.
func WakeIf[T client.Object](matters func(before, after T) bool) ReadOption {
	return track.Options{WakeIf: func(before, after client.Object) bool {
		b, okBefore := before.(T)
		a, okAfter := after.(T)
		return !okBefore || !okAfter || matters(b, a)
	}}
}

// Untracked keeps a read or a write from becoming a dependency: later changes to that object run no pass.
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
