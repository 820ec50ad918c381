package inuse

import (
	"context"
	"fmt"
	"time"

	k8slabels "k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay"
)

const (
	// markValue, in the label that has the guard's name, marks a live target whose
	// release has begun. It is no annotation because Secrets are watched without those.
	markValue = "releasing"
	// unseenUsersRecheck is how often users are counted that the cache does not show.
	unseenUsersRecheck = 30 * time.Second
	// silentHold is how long a target that gets no condition is held before an event says why.
	silentHold = 30 * time.Second
)

func (g *Guard[T]) marked(target client.Object) bool { return target.GetLabels()[g.name] == markValue }

func (g *Guard[T]) controller() *belay.Builder[T] {
	b := belay.For[T](g.mgr, g.name).Finalizer(g.options.Finalizer).OnlyConditions().Cleanup(belay.Step(ReasonInUse, g.awaitUsers))
	// The census hears of each mark from its event, so that one list serves all the targets that are in the queue.
	// A handler would cache Secrets whole, and a predicate rules out a finalizer policy, so each mode uses the other.
	see := func(target client.Object) {
		if g.protects(target) && (target.GetDeletionTimestamp() != nil || g.marked(target)) {
			g.census.see(target)
		}
	}
	if !g.options.OnlyWhileInUse {
		return b.Watches(newObject[T](), belay.Observe(see, nil))
	}
	b.WithPredicates(predicate.NewPredicateFuncs(func(target client.Object) bool { see(target); return true }))
	// A target that has the finalizer keeps it until releaseIfUnused has asked the API server.
	held := func(target T) bool { return g.protects(target) || g.index.inUse(client.ObjectKeyFromObject(target)) }
	return b.Only(held).CleanupIf(held).Reconcile(g.releaseIfUnused).OnlyMetadata(g.options.Namespaces...).Deadline(silentHold)
}

// awaitUsers holds a terminating target. Its deletionTimestamp is a mark that nobody can take back.
func (g *Guard[T]) awaitUsers(ctx context.Context, c belay.Client, target T) (err error) {
	all := g.index.usersOf(client.ObjectKeyFromObject(target), c.Waker())
	if len(all) == 0 {
		if all, err = g.census.usersOf(ctx, target); len(all) > 0 {
			c.RecheckAfter(unseenUsersRecheck)
		}
	}
	if len(all) > 0 {
		err = belay.Wait(ReasonInUse, "in use by %s", describe(c, g.users, all))
	}
	if g.options.OnlyWhileInUse {
		return err
	}
	return c.Report(ConditionReleased, err)
}

// releaseIfUnused takes the finalizer off a live target that has lost its last user.
func (g *Guard[T]) releaseIfUnused(ctx context.Context, c belay.Client, target T) error {
	if g.index.inUse(client.ObjectKeyFromObject(target)) || !g.protects(target) {
		return g.mark(ctx, c, target, false, false)
	}
	if err := g.mark(ctx, c, target, true, false); err != nil {
		return err
	}
	// Waiting here would hold a worker, and keep the targets in the queue from being marked in time for the next list.
	if g.census.busy(target, c.Waker()) {
		return nil
	}
	all, err := g.census.usersOf(ctx, target)
	if err != nil {
		return err
	}
	if len(all) > 0 {
		c.RecheckAfter(unseenUsersRecheck)
	}
	return g.mark(ctx, c, target, false, len(all) == 0)
}

// mark sets or clears the mark, locked to the target's version, and may remove the finalizer with it.
func (g *Guard[T]) mark(ctx context.Context, c client.Client, target T, marked, release bool) error {
	if g.marked(target) == marked {
		return nil
	}
	return belay.Edit(ctx, c, target, func() {
		labels := target.GetLabels()
		if marked {
			labels = k8slabels.Merge(labels, k8slabels.Set{g.name: markValue})
		} else {
			delete(labels, g.name)
		}
		if target.SetLabels(labels); release {
			controllerutil.RemoveFinalizer(target, g.options.Finalizer)
		}
	}, belay.Untracked())
}

// listUsers asks the API server. With an error it returns those that it had found by then.
func (g *Guard[T]) listUsers(ctx context.Context) (usage, error) {
	all := usage{}
	for kind, u := range g.users {
		if err := u.listLive(ctx, g.mgr, func(key, target client.ObjectKey) { all[target] = append(all[target], user{kind, key}) }); err != nil {
			return all, fmt.Errorf("listing its users: %w", err)
		}
	}
	return all, nil
}
