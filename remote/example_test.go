package remote_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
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

// runOnce calls a function for a Database, in a fake cluster that holds the objects. Under belaytest.Run, that
// fake also stands for any cluster that the function visits.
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

var (
	edge   = remote.Secret{Namespace: "prod", Name: "edge"}
	server = httptest.NewServer(http.NotFoundHandler())
)

// edgeSecret returns the Secret that edge names.
func edgeSecret(token string) *corev1.Secret {
	text := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: edge, contexts: [{name: edge, context: {cluster: edge, user: me}}],
		clusters: [{name: edge, cluster: {server: %q}}], users: [{name: me, user: {token: %q}}]}`, server.URL, token)
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: edge.Namespace, Name: edge.Name}, Data: map[string][]byte{"value": []byte(text)}}
}

func kubeSystem(uid types.UID) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: uid}}
}

// Visits share a connection for as long as the kubeconfig stays the same.
func ExampleNew() {
	workloads := remote.New("workloads", remote.Options{})
	var last *belay.Cluster
	for _, token := range []string{"first", "first", "rotated"} {
		runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
			return workloads.Visit(ctx, c, edge, func(_ context.Context, far remote.Cluster) error {
				fmt.Println("a new connection:", far.Connection != last)
				last = far.Connection
				return nil
			})
		}, edgeSecret(token), kubeSystem("1"))
	}
	// Output:
	// a new connection: true
	// a new connection: false
	// a new connection: true
}

// Each connection gets a user agent, and only one visit may be under way in a cluster.
func ExampleOptions() {
	workloads := remote.New("workloads", remote.Options{
		MaxVisits: 1,
		Connect: func(life context.Context, config *rest.Config) (*belay.Cluster, error) {
			config.UserAgent = "database-operator"
			return belay.Connect(life, config)
		},
	})
	runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		return workloads.Visit(ctx, c, edge, func(ctx context.Context, far remote.Cluster) error {
			config, _ := far.Connection.REST()
			second := workloads.Visit(ctx, c, edge, func(context.Context, remote.Cluster) error { return nil })
			fmt.Println(config.UserAgent, "- a second visit:", belay.SummaryOf(second).Reason)
			return nil
		})
	}, edgeSecret("token"), kubeSystem("1"))
	// Output: database-operator - a second visit: Busy
}

// The first visit notes the cluster's identity, and later ones check it. A controller would keep it in the status.
func ExampleCluster() {
	var known types.UID
	check := func(_ context.Context, far remote.Cluster) error {
		id, err := far.ID()
		if err != nil {
			return err
		} else if known != "" && known != id {
			return belay.Stall("ClusterChanged", "the Secret now leads to another cluster")
		}
		known = id
		return nil
	}
	for _, id := range []types.UID{"1", "1", "2"} {
		result := runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
			return clusters.Visit(ctx, c, edge, check)
		}, edgeSecret("token"), kubeSystem(id))
		fmt.Println(result.State, result.Reason)
	}
	// Output:
	// Ready Reconciled
	// Ready Reconciled
	// Stalled ClusterChanged
}
