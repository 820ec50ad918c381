package remote_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/remote"
)

var clusters = remote.New("workloads", remote.Options{})

func awaitNamespace(ctx context.Context, c belay.Client, db *v1.Database) error {
	kubeconfig := remote.Secret{Namespace: db.Namespace, Name: "workload-kubeconfig"}
	return clusters.Visit(ctx, c, kubeconfig, func(ctx context.Context, far remote.Cluster) error {
		return far.Need(ctx, client.ObjectKey{Name: "prod"}, &corev1.Namespace{}) // its arrival there wakes the object
	})
}

// runOnce calls a function for a Database, in a fake cluster that holds the objects.
func runOnce(f belay.Func[*v1.Database], objects ...runtime.Object) belaytest.Result[*v1.Database] {
	db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"}}
	return belaytest.Run(context.Background(), fake.NewFakeClient(objects...), db, f)
}

// Until the kubeconfig's Secret exists, a visit is a wait for it.
func ExampleClusters() {
	fmt.Println(runOnce(awaitNamespace).Message)
	// Output: waiting for secrets/prod/workload-kubeconfig: not found
}

func ExampleSecret() {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "edge"}}
	result := runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		at := remote.Secret{Namespace: "prod", Name: "edge", Key: "kubeconfig"}
		return clusters.Visit(ctx, c, at, func(context.Context, remote.Cluster) error { return nil })
	}, secret)
	fmt.Println(result.State, "-", result.Message)
	// Output: Stalled - secrets/prod/edge has nothing under the key "kubeconfig"
}

// A missing Secret does not show that the cluster is gone, so a step should not be given up for it.
func ExampleLacksAccess() {
	fmt.Println(remote.LacksAccess(runOnce(awaitNamespace).Err))
	// Output: true
}

// Each connection gets an index, so that a visit can list the pods of one Node.
func ExampleOptions() {
	clusters = remote.New("workloads", remote.Options{
		MaxVisits: 2,
		Connect: func(life context.Context, config *rest.Config) (*belay.Cluster, error) {
			connection, err := belay.Connect(life, config)
			if err != nil {
				return nil, err
			}
			return connection, connection.Index(&corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string {
				return []string{pod.(*corev1.Pod).Spec.NodeName}
			})
		},
	})
}

// The first visit stores the cluster's identity, and later ones check it.
func ExampleCluster() {
	runOnce(func(ctx context.Context, c belay.Client, db *v1.Database) error {
		return clusters.Visit(ctx, c, remote.Secret{Namespace: db.Namespace, Name: "edge"}, func(_ context.Context, far remote.Cluster) error {
			id, err := far.ID()
			if err != nil {
				return err
			}
			if db.Status.ID != "" && db.Status.ID != string(id) {
				return belay.Stall("ClusterChanged", "the Secret now leads to another cluster")
			}
			db.Status.ID = string(id)
			return nil
		})
	})
}
