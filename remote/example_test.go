package remote_test

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/remote"
)

func ExampleClusters_Visit() {
	clusters := remote.New("workloads", remote.Options{})

	_ = func(ctx context.Context, c belay.Client, db *v1.Database) error {
		kubeconfig := remote.Secret{Namespace: db.Namespace, Name: "workload-kubeconfig"}
		return clusters.Visit(ctx, c, kubeconfig, func(ctx context.Context, far remote.Cluster) error {
			return far.Need(ctx, client.ObjectKey{Name: "prod"}, &corev1.Namespace{}) // its arrival there wakes the object
		})
	}
}
