package node

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay"
)

// check refuses what must not be done, before any hook's owner takes the retirement for certain.
func (r *controller) check(ctx context.Context, c belay.Client, ret *retirement) error {
	var refreshed error
	if deletes(ret) && hasNode(ret) && ret.Status.Machine != "" {
		refreshed = r.clusters.visit(pin)(ctx, c, ret) // to notice if Cluster API lets go of it
	}
	if err := errors.Join(refreshed, r.checkSpec(ctx, c, ret)); err != nil {
		return err
	}
	peers, err := r.controlPlanePeers(ctx, c, ret)
	if err != nil {
		return err
	}
	return refuseLast(ret, peers, nil)
}

// checkSpec needs nothing of the Node's cluster.
func (r *controller) checkSpec(ctx context.Context, c belay.Client, ret *retirement) error {
	_, badRules := compileRules(ret.Spec.DrainRules)
	_, badInfrastructure := r.infrastructure(ctx, c, ret)
	var managed error
	if deletes(ret) && hasNode(ret) && ret.Status.Machine != "" {
		managed = belay.Stall("ManagedByClusterAPI", "%s belongs to the Cluster API Machine %q: delete that instead, or use mode Drain", nodeRef(ret), ret.Status.Machine)
	}
	return errors.Join(badRules, badInfrastructure, managed)
}

// controlPlanePeers returns, for a control-plane Node, the others that can carry on without it.
func (r *controller) controlPlanePeers(ctx context.Context, c belay.Client, ret *retirement) (peers []types.UID, err error) {
	if !hasNode(ret) || !ret.Status.ControlPlane {
		return nil, nil
	}
	err = r.clusters.visit(func(ctx context.Context, s site, ret *retirement) error {
		var nodes corev1.NodeList
		err := s.List(ctx, &nodes, belay.Live(), belay.WakeIf(func(before, after *corev1.Node) bool { return carriesOn(before) != carriesOn(after) }))
		for i := range nodes.Items {
			if node := &nodes.Items[i]; carriesOn(node) && node.Name != ret.Spec.NodeName {
				peers = append(peers, node.UID)
			}
		}
		return err
	})(ctx, c, ret)
	return peers, err
}

// refuseLast stalls a control-plane Node unless it has a peer that no other retirement has begun on.
func refuseLast(ret *retirement, peers []types.UID, others []retirement) error {
	staying := func(peer types.UID) bool {
		return !slices.ContainsFunc(others, func(other retirement) bool {
			return other.Status.NodeUID == peer && other.Status.DrainStartTime != nil && !cancelled(&other) && (deletes(&other) || !finished(other))
		})
	}
	if !hasNode(ret) || !ret.Status.ControlPlane || slices.ContainsFunc(peers, staying) {
		return nil
	}
	return belay.Stall("LastControlPlaneNode", "%s is the last control-plane Node that is working and not being retired: add another first", nodeRef(ret))
}

func carriesOn(node *corev1.Node) bool {
	ready := readiness(node)
	return isControlPlane(node) && node.DeletionTimestamp == nil && len(cordonHolders(node)) == 0 &&
		ready != corev1.ConditionFalse && ready != corev1.ConditionUnknown
}

func isControlPlane(node *corev1.Node) bool {
	_, current := node.Labels["node-role.kubernetes.io/control-plane"]
	_, former := node.Labels["node-role.kubernetes.io/master"]
	return current || former
}
