package ipam

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

// paused says why Cluster API wants a claim left alone, if it does.
func (r *claims) paused(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (why string, err error) {
	deleting := claim.DeletionTimestamp != nil
	if hasPauseAnnotation(claim) {
		return "it has the annotation " + clusterv1.PausedAnnotation, nil
	}
	if !deleting && metav1.HasAnnotation(claim.ObjectMeta, annotationDeleteForMove) {
		return "clusterctl has moved it", nil
	}

	if name := clusterName(claim); name != "" {
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: name}}
		switch found, err := find(ctx, c, client.ObjectKeyFromObject(cluster), cluster, wakeForPause); {
		case found && clusterPaused(cluster):
			return belay.Ref(c, cluster) + " is paused", nil
		case err != nil && (!deleting || !meta.IsNoMatchError(err)):
			return "", allocationFailed(err)
		case !found && !deleting:
			return fmt.Sprintf("waiting for %s: not found", belay.Ref(c, cluster)), nil
		}
	}

	back := r.backEndOf(claim)
	if back == nil {
		return "", nil
	}
	pool := back.newPool()
	if found, err := find(ctx, c, poolOfClaim(claim).key, pool, wakeForPool); !found || !hasPauseAnnotation(pool) {
		return "", allocationFailed(err)
	}
	return fmt.Sprintf("%s has the annotation %s", belay.Ref(c, pool), clusterv1.PausedAnnotation), nil
}

var wakeForPause = belay.WakeIf(func(before, after *clusterv1.Cluster) bool { return clusterPaused(before) != clusterPaused(after) })

func clusterName(claim *ipamv1.IPAddressClaim) string {
	return cmp.Or(claim.Spec.ClusterName, claim.Labels[clusterv1.ClusterNameLabel])
}

func clusterPaused(cluster *clusterv1.Cluster) bool {
	return ptr.Deref(cluster.Spec.Paused, false) || hasPauseAnnotation(cluster)
}

func hasPauseAnnotation(obj client.Object) bool {
	_, ok := obj.GetAnnotations()[clusterv1.PausedAnnotation]
	return ok
}
