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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// writeTimeout bounds each of Belay's own writes.
const writeTimeout = 30 * time.Second

// untracked is for the object itself, which its subscription watches.
var untracked = track.Options{Untracked: true}

// draft is the object of one turn, and makes every write to it.
type draft[T client.Object] struct {
	*loop[T]
	api *track.Client
	// base is the object as the server last showed it. obj is the author's copy, which also has the status that is
	// not yet stored. When base takes in someone else's change, obj keeps its old resourceVersion, since the author
	// has not seen that change.
	obj, base T
	// ghost says that the object is gone, so base is all there is to write to.
	ghost bool

	mu sync.Mutex
	// ahead is a second draft, for writes that are made while the author's code may be using obj.
	ahead *draft[T]
}

// writeAhead lets f write to the object without touching the author's copy.
func (d *draft[T]) writeAhead(f func(*draft[T]) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ahead == nil {
		d.ahead = &draft[T]{loop: d.loop, api: d.api, obj: status.Clone(d.base), base: status.Clone(d.base), ghost: d.ghost}
	}
	return f(d.ahead)
}

// exclusively merges the writes in ahead into the author's copy, and then calls f with the lock held.
func (d *draft[T]) exclusively(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if ahead := d.ahead; ahead != nil {
		if d.obj.GetResourceVersion() == d.base.GetResourceVersion() {
			d.obj.SetResourceVersion(ahead.base.GetResourceVersion())
			d.obj.SetFinalizers(ahead.obj.GetFinalizers())
		}
		d.ahead = nil
		if err := d.rebase(ahead.base); err != nil {
			return err
		}
	}
	return f()
}

// changes lead from one object's status to another's.
type changes struct{ from, to client.Object }

// unsaved returns what is not yet stored, if anything.
func (d *draft[T]) unsaved() *changes {
	if d.access.Same(d.base, d.obj) {
		return nil
	}
	return &changes{status.Clone(d.base), status.Clone(d.obj)}
}

// reset gives the author the stored status with these changes, and no others.
func (d *draft[T]) reset(c *changes) error {
	d.access.Move(d.obj, status.Clone(d.base))
	if c == nil {
		return nil
	}
	return d.access.Rebase(c.from.(T), c.to.(T), d.obj) //nolint:forcetypeassert // They came from unsaved.
}

// refill wraps a call that overwrites the author's object with the server's reply, and puts back the status that is
// not yet stored.
func (d *draft[T]) refill(call func() error) error {
	unsaved := d.unsaved()
	if err := call(); err != nil {
		return err
	}
	d.base = status.Clone(d.obj)
	if unsaved == nil {
		return nil
	}
	return d.reset(unsaved)
}

// refresh takes in the server's newer object.
func (d *draft[T]) refresh(ctx context.Context) error {
	current, err := d.readLive(ctx, d.api, d.base)
	if err != nil {
		return err
	}
	return d.rebase(current)
}

func (d *draft[T]) rebase(current T) error {
	unsaved := d.unsaved()
	d.base = current
	return d.reset(unsaved)
}

// readLive reads an object from the API server. One that was made anew under its name counts as not found.
func (l *loop[T]) readLive(ctx context.Context, api *track.Client, obj metav1.Object) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	current := l.blank()
	err := api.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetName()}, current, track.Options{Untracked: true, Live: true})
	if err == nil && current.GetUID() != obj.GetUID() {
		err = apierrors.NewNotFound(schema.GroupResource{Group: l.gvk.Group, Resource: l.gvk.Kind}, obj.GetName())
	}
	return current, err
}

// write makes one of Belay's own writes. After a conflict it reads the newer object.
func (d *draft[T]) write(ctx context.Context, do func(context.Context) error) state.Written {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := do(ctx)
	if apierrors.IsConflict(err) {
		if failure := d.refresh(ctx); failure != nil {
			err = failure
		}
	}
	return state.Written{Err: err}
}

func (d *draft[T]) setFinalizer(ctx context.Context, present bool) error {
	finalizers := slices.DeleteFunc(slices.Clone(d.base.GetFinalizers()), d.plan.Owns)
	if present {
		finalizers = append(finalizers, d.Finalizer)
	}
	if d.ghost {
		return nil
	}
	return d.refill(func() error { return d.api.Patch(ctx, d.obj, status.SetFinalizers(d.base, finalizers), untracked) })
}

func (d *draft[T]) save(ctx context.Context, e state.Save) error {
	if e.Discard {
		_ = d.reset(nil) // only changes can fail
	}
	// The author's object gets our conditions only once they are stored, so that a failed write leaves only the
	// author's changes to be kept.
	finish := func(obj T) T {
		if d.access.SetConditions(obj, e.Conditions); e.Observed != 0 && !d.Foreign {
			d.access.SetObservedGeneration(obj, e.Observed)
		}
		if d.Summarize != nil && e.State != "" {
			d.Summarize(obj, e.State, e.Reason, e.Message)
		}
		return obj
	}
	return Recovering(ctx, func() error {
		err := d.store(ctx, finish(status.Clone(d.obj)), e.State.Troubled())
		if err == nil {
			finish(d.obj)
		}
		return err
	})
}

// checkpoint stores the status now, or fails if the object has changed since the author read it.
func (d *draft[T]) checkpoint(ctx context.Context) error {
	if d.obj.GetResourceVersion() != d.base.GetResourceVersion() && !d.access.Same(d.base, d.obj) {
		return apierrors.NewConflict(schema.GroupResource{Group: d.gvk.Group, Resource: d.gvk.Kind}, d.base.GetName(), errors.New("the object has been modified"))
	}
	return d.store(ctx, status.Clone(d.obj), false)
}

// store gives the stored object, which must still be base, the status of want.
func (d *draft[T]) store(ctx context.Context, want T, troubled bool) error {
	first := !d.Foreign && meta.FindStatusCondition(d.access.Conditions(d.base), status.Ready) == nil
	patch, err := d.access.Patch(d.base, want, first)
	if err != nil {
		return err
	}
	if patch != nil && !d.ghost {
		if troubled {
			defer d.troubles.enter()()
		}
		version, err := d.patchStatus(ctx, patch)
		if err != nil {
			return err
		}
		if d.obj.GetResourceVersion() == d.base.GetResourceVersion() {
			d.obj.SetResourceVersion(version)
		}
		d.base.SetResourceVersion(version)
	}
	d.access.Move(d.base, want)
	return nil
}

func (d *draft[T]) patchStatus(ctx context.Context, patch []byte) (version string, err error) {
	// Only the version is wanted of the reply, and that is the cheapest form to decode.
	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: d.base.GetNamespace(), Name: d.base.GetName()}}
	reply.SetGroupVersionKind(d.gvk)
	err = d.api.Status().Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch), untracked)
	if apierrors.IsNotFound(err) {
		if _, stillThere := d.readLive(ctx, d.api, d.base); stillThere == nil {
			err = fmt.Errorf("%s has no status subresource: add the marker +kubebuilder:subresource:status and apply its CRD again", d.gvk.Kind)
		}
	}
	return reply.GetResourceVersion(), err
}

// changed reports whether the author has changed the status in more than its conditions.
func (d *draft[T]) changed() bool {
	want := status.Clone(d.obj)
	d.access.SetConditions(want, d.access.Conditions(d.base))
	patch, err := d.access.Patch(d.base, want, false)
	return patch != nil || err != nil
}
