package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/child"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// Client implements belay.Client, where its methods are documented.
type Client struct {
	client.Client
	frame  *Frame
	remote bool
	// checkRead, if set, judges what Get has found.
	checkRead func(context.Context, client.Object) error
}

// Frame is what the clients of one call of the author's code share.
type Frame struct {
	// Life ends when the controller stops.
	Life       context.Context
	Now        time.Time
	Wake       func()
	Checkpoint func(context.Context) error
	Event      func(eventType, reason, message string)
	Family     *child.Family
	step       string

	// self is the pass's object. guard wraps each call that overwrites it with the server's reply, to keep its
	// unsaved status.
	self  client.Object
	guard func(call func() error) error

	mu      sync.Mutex
	holds   []hold
	reports []metav1.Condition
	recheck time.Duration
}

// Client returns a client of the pass that reads and writes through c.
func (f *Frame) Client(c client.Client) *Client { return &Client{Client: c, frame: f} }

// Requests returns the conditions that the pass has reported, and its shortest recheck.
func (f *Frame) Requests() ([]metav1.Condition, time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.reports), f.recheck
}

func (f *Frame) taken() []hold {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.holds
}

// In returns the pass's client for another cluster. A client that tracks nothing, as in a unit test, is returned as
// it is.
func (c *Client) In(cluster *track.Cluster) *Client {
	if tracked, ok := c.Client.(*track.Client); ok {
		return &Client{Client: tracked.In(cluster), frame: c.frame, remote: true}
	}
	return c
}

// Need implements belay.Client.
func (c *Client) Need(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	err := c.Get(ctx, key, obj, append(slices.Clip(opts), track.Options{Input: true})...)
	if !apierrors.IsNotFound(err) {
		return err
	}
	name := status.RefTo(c, obj, key).String()
	wait := outcome.New(outcome.Wait, "NotFound", "waiting for %s: not found", name)
	wait.Key = name
	return wait
}

// Checkpoint implements belay.Client.
func (c *Client) Checkpoint(ctx context.Context) error { return c.frame.Checkpoint(ctx) }

// Event implements belay.Client.
func (c *Client) Event(eventType, reason, format string, args ...any) {
	text := outcome.New(outcome.Wait, reason, "%s", fmt.Sprintf(format, args...)) // only so that an invalid reason is replaced
	c.frame.Event(eventType, text.Reason, text.Error())
}

// Waker implements belay.Client.
func (c *Client) Waker() func() { return c.frame.Wake }

// Now implements belay.Client.
func (c *Client) Now() time.Time { return c.frame.Now }

// RecheckAfter implements belay.Client.
func (c *Client) RecheckAfter(d time.Duration) {
	f := c.frame
	f.mu.Lock()
	defer f.mu.Unlock()
	if d > 0 && (f.recheck == 0 || d < f.recheck) {
		f.recheck = d
	}
}

// Report implements belay.Client.
func (c *Client) Report(conditionType string, err error) error {
	if slices.Contains(status.Types, conditionType) {
		return errors.Join(err, outcome.New(outcome.Stall, "InvalidCondition", "Report cannot set %s, which is Belay's own: name the part, as in DatabaseReady", conditionType))
	}
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: status.ReasonReconciled}
	if result := outcome.Of(err); result.Conflict() || result.Queued() {
		condition.Status = "" // neither says anything about the part
	} else if !result.Done() {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, result.Worst().Reason, status.Message(err.Error(), status.MaxMessage)
	}
	c.frame.mu.Lock()
	defer c.frame.mu.Unlock()
	meta.RemoveStatusCondition(&c.frame.reports, conditionType)
	c.frame.reports = append(c.frame.reports, condition)
	return err
}

func (c *Client) guarded(obj client.Object, call func() error) error {
	if obj != c.frame.self {
		return call()
	}
	return c.frame.guard(call)
}

// Get implements client.Reader.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if err := c.guarded(obj, func() error { return c.Client.Get(ctx, key, obj, opts...) }); err != nil || c.checkRead == nil {
		return err
	}
	return c.checkRead(ctx, obj)
}

// Update implements client.Writer.
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.guarded(obj, func() error { return c.Client.Update(ctx, obj, opts...) })
}

// Patch implements client.Writer.
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.guarded(obj, func() error { return c.Client.Patch(ctx, obj, patch, opts...) })
}

// Status implements client.StatusClient.
func (c *Client) Status() client.SubResourceWriter { return statusWriter{c.Client.Status(), c} }

type statusWriter struct {
	client.SubResourceWriter
	client *Client
}

func (w statusWriter) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return w.client.guarded(obj, func() error { return w.SubResourceWriter.Update(ctx, obj, opts...) })
}

func (w statusWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return w.client.guarded(obj, func() error { return w.SubResourceWriter.Patch(ctx, obj, patch, opts...) })
}
