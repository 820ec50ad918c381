package node

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// clusterField is both an index of the cache and a field that the API server can select by.
const clusterField = "status.clusterID"

func clusterOf(obj client.Object) []string {
	if ret, ok := obj.(*retirement); ok {
		return []string{ret.Status.ClusterID}
	}
	return nil
}

// takeSlot waits until the cluster has room for another drain. A slot is nothing but status.drain being
// Draining, so it survives a restart and goes with its object.
func (r *controller) takeSlot(ctx context.Context, c belay.Client, ret *retirement) error {
	if ret.Status.DrainStartTime != nil {
		return nil
	}
	ret.Status.Drain = "" // whoever fails here must not hold up the queue
	peers, err := r.controlPlanePeers(ctx, c, ret)
	if err != nil {
		return err
	}
	changed := belay.WakeIf(func(before, after *retirement) bool {
		return claimOf(before) != claimOf(after) || finished(*before) != finished(*after)
	})
	if err := r.awaitTurn(ctx, c, ret, peers, changed, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}

	// The cache may not show the last grant yet.
	r.granting.LockKey(ret.Status.ClusterID)
	defer r.granting.UnlockKey(ret.Status.ClusterID) //nolint:errcheck // It is always nil.
	if err := r.awaitTurn(ctx, c, ret, peers, belay.Live(), belay.Untracked()); err != nil {
		return err
	}
	return beginDrain(ctx, c, ret)
}

func (r *controller) awaitTurn(ctx context.Context, c belay.Client, ret *retirement, peers []types.UID, opts ...client.ListOption) error {
	var all v1alpha1.NodeRetirementList
	if err := c.List(ctx, &all, append(opts, client.MatchingFields{clusterField: ret.Status.ClusterID})...); err != nil {
		return err
	}
	if err := refuseLast(ret, peers, all.Items); err != nil {
		return err
	}
	running, ahead := queueFor(ret, all.Items)
	if len(running)+ahead < r.MaxConcurrentDrains || excludesDrain(ret) {
		return nil
	}
	ret.Status.Drain = v1alpha1.DrainQueued
	// The drains ahead have deadlines of their own.
	if len(running) == 0 {
		return belay.Wait(stageSlot, "waiting for older retirements of this cluster").NoDeadline()
	}
	var names []string
	for _, other := range running {
		names = append(names, belay.Ref(c, other))
	}
	slices.Sort(names)
	return belay.Wait(stageSlot, "this cluster allows %d at a time, and is draining for %s", r.MaxConcurrentDrains, belay.Few(names, maxNamed, ", ")).NoDeadline()
}

// queueFor returns the other retirements that hold a slot, and counts the older ones that wait for one.
func queueFor(ret *retirement, all []retirement) (running []*retirement, ahead int) {
	for i := range all {
		switch other := &all[i]; {
		case other.UID == ret.UID:
		case claimOf(other) == v1alpha1.DrainRunning:
			running = append(running, other)
		case claimOf(other) == v1alpha1.DrainQueued && cmp.Or(other.CreationTimestamp.Compare(ret.CreationTimestamp.Time), cmp.Compare(other.Name, ret.Name)) < 0:
			ahead++
		}
	}
	return running, ahead
}

// claimOf is a retirement's drain state as far as others must heed it.
func claimOf(ret *retirement) v1alpha1.DrainState {
	// One that is paused or hooked while it is queued would not take its turn.
	held := meta.IsStatusConditionTrue(ret.Status.Conditions, belay.ConditionPaused) || preDrainHooks.present(ret)
	if cancelled(ret) || ret.Status.Drain == v1alpha1.DrainQueued && held {
		return ""
	}
	return ret.Status.Drain
}

// beginDrain stores that the slot is taken, and that the Node may be cordoned from now on.
func beginDrain(ctx context.Context, c belay.Client, ret *retirement) error {
	if ret.Status.DrainStartTime != nil {
		return nil
	}
	ret.Status.Drain, ret.Status.DrainStartTime = v1alpha1.DrainRunning, new(metav1.NewTime(c.Now()).Rfc3339Copy())
	err := c.Checkpoint(ctx)
	if err != nil {
		ret.Status.Drain, ret.Status.DrainStartTime = "", nil // or the end of the pass would store it, outside the lock
	}
	return err
}
