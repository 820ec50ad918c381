package inuse

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/belay-k8s/belay"
)

// ConditionReleased is False, with the reason [ReasonInUse], on a terminating
// target that still has users. Its message names the first few.
const ConditionReleased = "Released"

// Reasons of conditions and waits.
const (
	// ReasonInUse is a target's wait for its users to go.
	ReasonInUse = "InUse"
	// ReasonTerminating is a new user's wait on a target that is being deleted.
	ReasonTerminating = "TargetTerminating"
	// ReasonUnprotected is a new user's wait, usually brief, for the target's finalizer.
	ReasonUnprotected = "TargetUnprotected"
)

// Options choose how targets are protected.
type Options struct {
	// OnlyWhileInUse is for a kind that the operator does not own, such as
	// Secrets: an object carries the finalizer only while it has users, and gets no
	// condition. By default every object of the kind carries it.
	OnlyWhileInUse bool
	// Namespaces, with OnlyWhileInUse, are the only ones in which Secrets or ConfigMaps are watched. Defaults to the manager's.
	Namespaces []string
	// Finalizer is the one that holds a target. Defaults to the guard's name.
	Finalizer string
	// WebhookPath is where the manager's webhook server refuses the DELETE of a target in use. By default there is
	// no webhook.
	WebhookPath string
	// SkipWebhookAnnotation names an annotation whose presence lets a DELETE past
	// the webhook. The finalizer still holds.
	SkipWebhookAnnotation string
}

// A Guard protects the objects of the kind T.
type Guard[T client.Object] struct {
	mgr     manager.Manager
	name    string
	options Options
	users   []users
	index   *index
	census  *census
}

// Protect adds to the manager a controller that keeps objects of the kind T until
// their users have gone. The name, such as example.com/pool-in-use, is that
// controller's and its finalizer's.
func Protect[T client.Object](mgr manager.Manager, name string, options Options, by ...Users) (*Guard[T], error) {
	options.Finalizer = cmp.Or(options.Finalizer, name)
	g := &Guard[T]{mgr: mgr, name: name, options: options, index: newIndex()}
	g.census = newCensus(g.listUsers)
	controller := g.controller()
	for kind, declared := range by {
		u := declared.declaration()
		switch gvk, err := mgr.GetClient().GroupVersionKindFor(u.object); {
		case err != nil:
			return nil, fmt.Errorf("the users of the guard %q need a Go type that is in the manager's scheme: %w", name, err)
		case options.OnlyWhileInUse && belay.Splits(mgr, gvk.GroupKind()):
			return nil, fmt.Errorf("the guard %q must see the users in every shard: leave %s out of the shard's Kinds", name, gvk.Kind)
		}
		u.namespaces = belay.Namespaces(mgr, u.object)
		g.users = append(g.users, u)
		controller.Watches(u.object, g.index.handler(kind, u))
	}
	if len(by) == 0 {
		return nil, fmt.Errorf("the guard %q has no users: declare them with inuse.By", name)
	}
	if err := controller.Complete(); err != nil {
		return nil, err
	}
	if options.WebhookPath != "" {
		mgr.GetWebhookServer().Register(options.WebhookPath, &admission.Webhook{Handler: admission.HandlerFunc(g.admit)})
	}
	return g, nil
}

// Use reads the target at key for the user by. If it returns nil, the target will not go while by uses it.
//
// It returns a [belay.Wait] if the target is absent, has no finalizer yet, or is being deleted and is not already
// held by this user. If c is a [belay.Client], a change to the target wakes the user. A plain reconciler requeues as
// for any error.
func (g *Guard[T]) Use(ctx context.Context, c client.Reader, by client.Object, key client.ObjectKey, into T, opts ...client.GetOption) error {
	if err := c.Get(ctx, key, into, opts...); apierrors.IsNotFound(err) {
		return notFound(refTo(g.mgr.GetClient(), into, key))
	} else if err != nil {
		return err
	}
	return g.admitUse(ctx, by, into)
}

// admitUse returns nil if a target that has been read will outlive a use.
func (g *Guard[T]) admitUse(ctx context.Context, by client.Object, into T) error {
	key, name := client.ObjectKeyFromObject(into), func() string { return belay.Ref(g.mgr.GetClient(), into) }
	kind := slices.IndexFunc(g.users, func(u users) bool { return slices.Contains(u.targets(by), key) })
	switch {
	case kind < 0 && by.GetDeletionTimestamp() != nil:
		return belay.Stall("UndeclaredUse", "nothing protects %s for an object that is being deleted: give inuse.By the finalizer of its cleanup", name())
	case kind < 0:
		return belay.Stall("UndeclaredUse", "nothing protects %s for this object: the function given to inuse.By must return the key %q", name(), key)
	case by.GetDeletionTimestamp() != nil, slices.Contains(g.users[kind].holds(by), key):
		return nil
	}

	if err := g.usable(into, name); err != nil {
		return err
	}
	return g.index.prove(ctx, user{kind, client.ObjectKeyFromObject(by)}, incarnationOf(by), key, into.GetUID(), func() error {
		live := &metav1.PartialObjectMetadata{}
		gvk, err := g.mgr.GetClient().GroupVersionKindFor(into)
		if live.SetGroupVersionKind(gvk); err == nil {
			err = g.mgr.GetAPIReader().Get(ctx, key, live)
		}
		switch {
		case apierrors.IsNotFound(err), err == nil && live.UID != into.GetUID():
			return notFound(name())
		case err != nil:
			return fmt.Errorf("confirming %s: %w", name(), err)
		}
		return g.usable(live, name)
	})
}

// notFound is the wait that [belay.Client.Need] returns.
func notFound(name string) error {
	return belay.Wait("NotFound", "waiting for %s: not found", name).For(name)
}

// usable returns why a target cannot take a new user.
func (g *Guard[T]) usable(target client.Object, name func() string) error {
	switch {
	case target.GetDeletionTimestamp() != nil:
		return belay.Wait(ReasonTerminating, "%s is being deleted, and takes no new users", name()).For(name())
	case !g.protects(target) || g.marked(target):
		// The poll is for a caller whose WakeIf ignores finalizers.
		return belay.Wait(ReasonUnprotected, "waiting for %s to get the finalizer %s", name(), g.options.Finalizer).For(name()).Poll()
	}
	return nil
}

func (g *Guard[T]) protects(target client.Object) bool {
	return controllerutil.ContainsFinalizer(target, g.options.Finalizer)
}
