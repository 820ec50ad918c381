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
	if ref := ret.Spec.KubeconfigSecretRef; ret.Status.ClusterID == "" && ref != nil {
		ret.Status.ClusterID = "unreached " + ref.Namespace + "/" + ref.Name
	}
	peers, err := r.controlPlanePeers(ctx, c, ret)
	if err != nil {
		return err
	}
	if err := r.awaitPlace(ctx, c, ret, peers); err != nil {
		return err
	}
	cluster := client.MatchingFields{clusterField: ret.Status.ClusterID}
	if err := r.awaitTurn(ctx, c, ret, peers, cluster, claimChanged, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}

	// The cache may not show the last grant yet.
	r.granting.LockKey(ret.Status.ClusterID)
	defer r.granting.UnlockKey(ret.Status.ClusterID) //nolint:errcheck // It is always nil.
	if peers == nil {
		cluster["status.drain"] = string(v1alpha1.DrainRunning) // so that a long queue is not read for each
	}
	if err := r.awaitTurn(ctx, c, ret, peers, cluster, belay.Live(), belay.Untracked()); err != nil {
		return err
	}
	return beginDrain(ctx, c, ret)
}

var claimChanged = belay.WakeIf(func(before, after *retirement) bool {
	return claimOf(before) != claimOf(after) || finished(*before) != finished(*after)
})

// awaitPlace holds a retirement that is far back in the queue. It watches only the nearest ones ahead, and
// its message names none, so a drain that begins or ends costs the rest of the queue no pass and no write.
func (r *controller) awaitPlace(ctx context.Context, c belay.Client, ret *retirement, peers map[types.UID]bool) error {
	var all v1alpha1.NodeRetirementList
	if err := c.List(ctx, &all, client.MatchingFields{clusterField: ret.Status.ClusterID}, belay.Untracked(), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	_, ahead := queueFor(ret, all.Items)
	refused := belay.IsStall(keepMajority(ret, peers, all.Items)) // awaitTurn says so, and watches for the cure
	if len(ahead) < r.MaxConcurrentDrains || excludesDrain(ret) || refused {
		return nil
	}
	slices.SortFunc(ahead, byAge)
	for _, nearest := range ahead[len(ahead)-r.MaxConcurrentDrains:] {
		var now retirement
		if err := c.Get(ctx, client.ObjectKeyFromObject(nearest), &now, claimChanged); err != nil || claimOf(&now) != v1alpha1.DrainQueued {
			return client.IgnoreNotFound(err)
		}
	}
	return queued(ret, "waiting for older retirements of this cluster")
}

func queued(ret *retirement, format string, args ...any) error {
	ret.Status.Drain = v1alpha1.DrainQueued
	return belay.Wait(stageSlot, format, args...).NoDeadline() // the drains ahead have deadlines of their own
}

func (r *controller) awaitTurn(ctx context.Context, c belay.Client, ret *retirement, peers map[types.UID]bool, opts ...client.ListOption) error {
	var all v1alpha1.NodeRetirementList
	if err := c.List(ctx, &all, opts...); err != nil {
		return err
	}
	if err := keepMajority(ret, peers, all.Items); err != nil {
		return err
	}
	running, ahead := queueFor(ret, all.Items)
	if len(running)+len(ahead) < r.MaxConcurrentDrains || excludesDrain(ret) {
		return nil
	} else if len(running) == 0 || len(ahead) > 0 {
		return queued(ret, "waiting for older retirements of this cluster")
	}
	var names []string
	for _, other := range running {
		names = append(names, belay.Ref(c, other))
	}
	slices.Sort(names)
	return queued(ret, "this cluster allows %d at a time, and is draining for %s", r.MaxConcurrentDrains, belay.Few(names, maxNamed, ", "))
}

func byAge(a, b *retirement) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// queueFor returns the other retirements that hold a slot, and the older ones that wait for one.
func queueFor(ret *retirement, all []retirement) (running, ahead []*retirement) {
	for i := range all {
		switch other := &all[i]; {
		case other.UID == ret.UID:
		case claimOf(other) == v1alpha1.DrainRunning:
			running = append(running, other)
		case claimOf(other) == v1alpha1.DrainQueued && byAge(other, ret) < 0:
			ahead = append(ahead, other)
		}
	}
	return running, ahead
}

// claimOf is a retirement's drain state as the queue sees it: empty for one that should hold up no other.
func claimOf(ret *retirement) v1alpha1.DrainState {
	// A queued retirement that is paused, or waits for a hook, would not take its turn.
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
