package belay_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/test/scene"
)

// What a pass reads in the other cluster wakes its object, as in its own.
func ExampleConnect() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	life, disconnect := context.WithCancel(context.Background())
	defer disconnect()

	edge, err := belay.Connect(life, cp.Config) // here the same API server stands for both
	must(err)
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Reconcile(func(ctx context.Context, c belay.Client, db *v1.Database) error {
				return edge.Client(c).Need(ctx, client.ObjectKey{Name: "for-" + db.Name}, &corev1.Namespace{})
			}).
			Complete()
	})

	db := cluster.CreateDatabase("shop")
	fmt.Println(cluster.Await(db, belay.StateWaiting))
	cluster.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "for-shop"}})
	fmt.Println(cluster.Await(db, belay.StateReady))
	// Output:
	// Waiting: waiting for namespaces/for-shop: not found
	// Ready
}

// A client of another type can share a Cluster's sockets.
func ExampleCluster() {
	life, disconnect := context.WithCancel(context.Background())
	defer disconnect()
	edge, err := belay.Connect(life, cp.Config)
	must(err)

	core, err := corev1client.NewForConfigAndClient(edge.REST())
	must(err)
	created, err := core.Namespaces().Create(life, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "edge"}}, metav1.CreateOptions{})
	must(err)
	fmt.Println(created.Name, "is", created.Status.Phase)
	// Output: edge is Active
}
