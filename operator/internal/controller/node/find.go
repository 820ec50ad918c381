package node

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// reconcile runs before the stages, in every pass.
func (r *controller) reconcile(ctx context.Context, c belay.Client, ret *retirement) error {
	if made, recorded := requestOf(ret); !recorded {
		if err := recordRequest(ctx, c, ret, made.at); err != nil {
			return err
		}
	}
	switch drain := ret.Status.Drain; {
	case ret.Spec.Trigger == v1alpha1.TriggerOnDelete:
		return r.standBy(ctx, c, ret)
	case onlyDrains(ret) && hasNode(ret) && drain == v1alpha1.DrainDone:
		return r.clusters.visit(stillCordoned)(ctx, c, ret)
	}
	return nil
}

// standBy keeps an OnDelete retirement's record of its machine true, since the cluster may be gone when the
// work starts. It also shows early what would be refused then.
func (r *controller) standBy(ctx context.Context, c belay.Client, ret *retirement) error {
	known, knownMachine := ret.Status.NodeUID, ret.Status.InfrastructureUID
	err := errors.Join(r.clusters.visit(pin)(ctx, c, ret), r.checkSpec(ctx, c, ret))
	if (ret.Status.NodeUID != known || ret.Status.InfrastructureUID != knownMachine) && !restored(ret) {
		err = errors.Join(err, recordRequest(ctx, c, ret, c.Now()))
	}
	return cmp.Or(err, requireNode(ret))
}

func (r *controller) find(ctx context.Context, c belay.Client, ret *retirement) error {
	known := ret.Status.NodeUID != ""
	err := r.clusters.visit(pin)(ctx, c, ret)
	refusal, refused := errors.AsType[*budget.Refusal](err)
	switch busy := refused && refusal.Cause == nil; {
	case err == nil && onlyDrains(ret):
		return requireNode(ret) // or a mistyped name would read as "drained"
	case known && !safeToGoOn(ret, err) && !excludesDrain(ret):
		// Better to wait here than in the drain, whose time would be running.
		if going, failed := r.infrastructureGoing(ctx, c, ret); failed != nil || !going {
			return err
		}
		return nil
	case known && !busy && ctx.Err() == nil:
		return nil // what standBy recorded will do, and the stages that need the cluster have their own limits
	}
	return err
}

func requireNode(ret *retirement) error {
	switch ret.Status.Node {
	case v1alpha1.NodeNotFound:
		return belay.Wait("NodeNotFound", "waiting for %s: not found", nodeRef(ret))
	case v1alpha1.NodeReplaced:
		return belay.Stall("NodeReplaced", "%s is not the Node that this retirement was made for, and will not be touched: give it a NodeRetirement of its own", nodeRef(ret))
	default:
		return nil
	}
}

// pin records which Node is meant, before any work starts.
func pin(ctx context.Context, s site, ret *retirement) error {
	var node corev1.Node
	err := s.Get(ctx, client.ObjectKey{Name: ret.Spec.NodeName}, &node, belay.Live(), belay.WakeIf(func(before, after *corev1.Node) bool {
		return before.UID != after.UID || before.Spec.ProviderID != after.Spec.ProviderID || isControlPlane(before) != isControlPlane(after) ||
			managerOf(before) != managerOf(after)
	}))
	status := &ret.Status
	sameMachine := status.ProviderID != "" && status.ProviderID == node.Spec.ProviderID // its kubelet registered again
	switch {
	case apierrors.IsNotFound(err):
		status.Node = v1alpha1.NodeNotFound
	case err != nil:
		return err
	case status.NodeUID != "" && status.NodeUID != node.UID && !sameMachine, tooNew(ret, &node):
		status.Node = v1alpha1.NodeReplaced
	default:
		status.Node, status.NodeUID, status.ProviderID = v1alpha1.NodeFound, node.UID, node.Spec.ProviderID
		status.ControlPlane, status.Machine = isControlPlane(&node), managerOf(&node)
	}
	return nil
}

// node reads the pinned Node. If that is gone, the status says so and node returns nil.
func (s site) node(ctx context.Context, ret *retirement, opts ...client.GetOption) (*corev1.Node, error) {
	var node corev1.Node
	err := s.Get(ctx, client.ObjectKey{Name: ret.Spec.NodeName}, &node, append(opts, belay.WakeIf(nodeChanged))...)
	switch {
	case apierrors.IsNotFound(err):
		ret.Status.Node = v1alpha1.NodeNotFound
	case err != nil:
		return nil, err
	case node.UID == ret.Status.NodeUID:
		return &node, nil
	case len(opts) == 0:
		return s.node(ctx, ret, belay.Live()) // the cache may still have an earlier Node of that name
	default:
		ret.Status.Node = v1alpha1.NodeReplaced
	}
	return nil, nil
}

// nodeChanged ignores heartbeats.
func nodeChanged(before, after *corev1.Node) bool {
	return before.UID != after.UID || before.Spec.Unschedulable != after.Spec.Unschedulable || readiness(before) != readiness(after) ||
		!slices.Equal(before.Status.VolumesAttached, after.Status.VolumesAttached)
}
