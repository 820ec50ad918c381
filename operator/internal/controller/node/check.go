package node

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay"
)

// check refuses what must not be done. It runs before the hooks, whose owners may take steps that cannot be undone.
func (r *controller) check(ctx context.Context, c belay.Client, ret *retirement) error {
	var refreshed error
	if deletesManagedNode(ret) {
		refreshed = r.clusters.visit(pin)(ctx, c, ret) // to notice if Cluster API lets go of it
	}
	if err := errors.Join(refreshed, r.checkSpec(ctx, c, ret)); err != nil {
		return err
	}
	peers, err := r.controlPlanePeers(ctx, c, ret)
	if err != nil {
		return err
	}
	return keepMajority(ret, peers, nil)
}

// checkSpec needs nothing of the Node's cluster.
func (r *controller) checkSpec(ctx context.Context, c belay.Client, ret *retirement) error {
	_, badRules := compileRules(ret.Spec.DrainRules)
	_, badInfrastructure := r.infrastructure(ctx, c, ret)
	var managed error
	if deletesManagedNode(ret) {
		managed = belay.Stall("ManagedByClusterAPI", "%s is managed by Cluster API, as %q: delete or scale that instead, or use mode Drain", nodeRef(ret), ret.Status.Machine)
	}
	return errors.Join(badRules, cmp.Or(badInfrastructure, requireInfrastructure(ret)), managed)
}

func deletesManagedNode(ret *retirement) bool {
	return deletes(ret) && hasNode(ret) && ret.Status.Machine != ""
}

// controlPlanePeers returns the other control-plane Nodes, and whether each can carry on. For a worker it returns nil.
func (r *controller) controlPlanePeers(ctx context.Context, c belay.Client, ret *retirement) (peers map[types.UID]bool, err error) {
	if !hasNode(ret) || !ret.Status.ControlPlane {
		return nil, nil
	}
	peers = map[types.UID]bool{}
	err = r.clusters.visit(func(ctx context.Context, s site, ret *retirement) error {
		var nodes corev1.NodeList
		err := s.List(ctx, &nodes, belay.Live(), belay.WakeIf(func(before, after *corev1.Node) bool {
			return carriesOn(before) != carriesOn(after) || isControlPlane(before) != isControlPlane(after)
		}))
		for i := range nodes.Items {
			if node := &nodes.Items[i]; isControlPlane(node) && node.Name != ret.Spec.NodeName {
				peers[node.UID] = carriesOn(node)
			}
		}
		return err
	})(ctx, c, ret)
	return peers, err
}

// keepMajority stalls the retirement of a control-plane Node, unless more than half of those Nodes would still work.
// A Node whose own retirement has begun does not count.
func keepMajority(ret *retirement, peers map[types.UID]bool, others []retirement) error {
	staying := 0
	for peer, works := range peers {
		if works && !slices.ContainsFunc(others, func(other retirement) bool {
			return other.Status.NodeUID == peer && other.Status.DrainStartTime != nil && !cancelled(&other) && (deletes(&other) || !finished(other))
		}) {
			staying++
		}
	}
	switch {
	case peers == nil || 2*staying > len(peers)+1:
		return nil
	case staying == 0:
		return belay.Stall("LastControlPlaneNode", "%s is the last control-plane Node that is working and not being retired: add others first", nodeRef(ret))
	}
	return belay.Stall("ControlPlaneMajority", "without %s, only %d of %d control-plane Nodes would be working: add or mend one first", nodeRef(ret), staying, len(peers)+1)
}
