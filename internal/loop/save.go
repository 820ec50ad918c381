package loop

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

const (
	// writeTimeout bounds each of Belay's own writes.
	writeTimeout = 30 * time.Second
	// writeTries bounds the conflicts that one write gets past by reading again.
	writeTries = 8
)

// untracked is for the object itself, which its subscription watches.
var untracked = track.Options{Untracked: true}

// keepingStatus surrounds a call that refills the object from the server, which
// would erase the status that is not yet saved.
func (p *pass[T]) keepingStatus(call func() error) error {
	pending := status.Clone(p.obj)
	if err := call(); err != nil {
		return err
	}
	before := p.base
	p.base = status.Clone(p.obj)
	return p.access.Rebase(before, pending, p.obj)
}

// checkpoint stores the status now, or fails if the object has changed.
func (p *pass[T]) checkpoint(ctx context.Context) error {
	err := p.patchStatus(ctx, p.base, p.obj)
	if err != nil {
		p.lostRace = apierrors.IsConflict(err)
		return fmt.Errorf("checkpoint: %w", err)
	}
	p.lostRace = false
	p.noteStored()
	return nil
}

func (p *pass[T]) noteStored() {
	p.access.Copy(p.base, p.obj)
	p.obj.SetResourceVersion(p.base.GetResourceVersion())
}

// save stores the status, if it has changed. After a conflict it makes the same changes to the newer object.
func (p *pass[T]) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := p.untilNoConflict(ctx, func(current T) error {
		if current.GetResourceVersion() == p.base.GetResourceVersion() {
			return p.patchStatus(ctx, p.base, p.obj)
		}
		// Our copy keeps its old version: it has not seen the other change, and must not pass for having.
		merged := status.Clone(current)
		if err := p.access.Rebase(p.base, p.obj, merged); err != nil {
			return err
		}
		return p.patchStatus(ctx, current, merged)
	})
	if err == nil {
		p.noteStored()
	}
	return err
}

// patchStatus gives the stored object, which must still be base, the status of want, and base the new version.
func (p *pass[T]) patchStatus(ctx context.Context, base, want T) error {
	first := !p.Foreign && meta.FindStatusCondition(p.access.Conditions(base), status.Ready) == nil
	patch, err := p.access.Patch(base, want, first)
	if patch == nil {
		return err
	}
	// Only the version is wanted of the reply, and that is the cheapest form to decode.
	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: p.o.key.Namespace, Name: p.o.key.Name}}
	reply.SetGroupVersionKind(p.gvk)
	err = p.api.Status().Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch), untracked)
	if apierrors.IsNotFound(err) {
		if _, stillThere := p.reread(ctx); stillThere == nil {
			return errors.New("the kind has no status subresource: add the marker +kubebuilder:subresource:status and apply its CRD again")
		}
	}
	if err == nil {
		base.SetResourceVersion(reply.GetResourceVersion())
	}
	return err
}

// untilNoConflict calls write with our copy of the object and then, after each conflict, with the server's.
func (p *pass[T]) untilNoConflict(ctx context.Context, write func(current T) error) error {
	err := write(p.base)
	for range writeTries {
		if !apierrors.IsConflict(err) {
			break
		}
		var current T
		if current, err = p.reread(ctx); err == nil {
			err = write(current)
		}
	}
	return err
}

// reread reads the object live. One that was made anew under its name counts as not found.
func (p *pass[T]) reread(ctx context.Context) (T, error) {
	current := NewObject[T]()
	err := p.api.Get(ctx, p.o.key, current, track.Options{Untracked: true, Live: true})
	if err == nil && current.GetUID() != p.base.GetUID() {
		err = apierrors.NewNotFound(schema.GroupResource{Group: p.gvk.Group, Resource: p.gvk.Kind}, p.o.key.Name)
	}
	return current, err
}
