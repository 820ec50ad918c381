package node

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// cordonHolders returns the retirements that keep a Node cordoned. The record is written with the cordon
// itself, so no crash can part the two.
func cordonHolders(node *corev1.Node) []string {
	if !node.Spec.Unschedulable {
		return nil
	}
	return strings.Fields(node.Annotations[v1alpha1.CordonedByAnnotation])
}

// cordon cordons a Node for a retirement. If a person has cordoned it already, it is left as theirs.
func cordon(ctx context.Context, s site, ret *retirement, node *corev1.Node) error {
	holders := cordonHolders(node)
	if node.Spec.Unschedulable && len(holders) == 0 || slices.Contains(holders, holder(ret)) {
		return nil
	}
	if err := setCordon(ctx, s, node, append(holders, holder(ret))); err != nil {
		return fmt.Errorf("cordoning %s: %w", nodeRef(ret), err)
	}
	return nil
}

// mayHaveCordoned reports whether a cancelled retirement may have a cordon to undo. If not, its cluster is not visited.
func mayHaveCordoned(ret *retirement) bool {
	return cancelled(ret) && !ret.Status.InfrastructureDeleted &&
		(restored(ret) || ret.Status.DrainStartTime != nil && (hasNode(ret) || ret.Status.Node == v1alpha1.NodeLeft))
}

// stillCordoned keeps a finished drain from being Ready once pods may have come back.
func stillCordoned(ctx context.Context, s site, ret *retirement) error {
	node, err := s.node(ctx, ret)
	if node != nil && !node.Spec.Unschedulable {
		node, err = s.node(ctx, ret, belay.Live()) // the cache may not show our cordon yet
	}
	if node != nil && !node.Spec.Unschedulable {
		return belay.Stall("NodeUncordoned", "%s was uncordoned after its drain, and may have pods again: delete this retirement, and make another to drain it anew", nodeRef(ret))
	}
	return err
}

func uncordon(ctx context.Context, s site, ret *retirement) error {
	node := &corev1.Node{} // whichever has that name: its own record says whether we hold it
	if err := s.Get(ctx, client.ObjectKey{Name: ret.Spec.NodeName}, node, belay.Live(), belay.Untracked()); err != nil {
		return client.IgnoreNotFound(err)
	}
	holders := strings.Fields(node.Annotations[v1alpha1.CordonedByAnnotation])
	i := slices.Index(holders, holder(ret))
	if i < 0 {
		return nil
	}
	if holders = slices.Delete(holders, i, i+1); !node.Spec.Unschedulable {
		holders = nil // someone has uncordoned it, and only the record is left
	}
	if err := setCordon(ctx, s, node, holders); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("uncordoning %s: %w", nodeRef(ret), err)
	}
	return nil
}

// setCordon is locked to the version that was read, and so to the pinned Node.
func setCordon(ctx context.Context, s site, node *corev1.Node, holders []string) error {
	return belay.Edit(ctx, s, node, func() {
		if node.Spec.Unschedulable = len(holders) > 0; node.Spec.Unschedulable {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.CordonedByAnnotation, strings.Join(holders, " "))
		} else {
			delete(node.Annotations, v1alpha1.CordonedByAnnotation)
		}
	}, belay.Untracked())
}
