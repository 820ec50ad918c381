package node

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func deleteNode(ctx context.Context, s site, ret *retirement) error {
	node, err := s.node(ctx, ret, belay.Live())
	if node != nil && node.DeletionTimestamp == nil {
		if err := s.Delete(ctx, node, client.Preconditions{UID: &node.UID}, belay.Untracked()); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", nodeRef(ret), err)
		}
		node, err = s.node(ctx, ret, belay.Live())
	}
	switch {
	case err != nil:
		return err
	case node != nil:
		return awaitGone(s, stageDelete, node)
	case ret.Status.Node == v1alpha1.NodeNotFound:
		ret.Status.Node = v1alpha1.NodeDeleted
	}
	return nil
}

// leaveNode runs only if the stage that finds the Node, or the one that deletes it, was given up.
func leaveNode(_ context.Context, _ belay.Client, ret *retirement) error {
	if ret.Status.Node = v1alpha1.NodeLeft; ret.Status.Drain == v1alpha1.DrainRunning {
		ret.Status.Drain = v1alpha1.DrainSkipped // it held a slot for its machine alone
	}
	return nil
}
