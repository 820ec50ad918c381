package belay_test

import (
	"context"
	"fmt"
	"regexp"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/test/scene"
)

func ExampleFinalizerPolicy() {
	scheme := runtime.NewScheme()
	must(v1.AddToScheme(scheme))
	drop := func(context.Context, belay.Client, *v1.Database) error { return nil }

	setup := func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			OnlyWhere("metadata.labels.example.com/class", "ours").
			Cleanup(belay.Step("DroppingDatabase", drop)).
			Complete()
	}
	manifest, err := belay.FinalizerPolicy("v1", ctrl.Options{Scheme: scheme}, setup)
	must(err)
	fmt.Println(regexp.MustCompile(`Mutating\w+`).FindAllString(string(manifest), -1))
	// Output: [MutatingAdmissionPolicy MutatingAdmissionPolicyBinding]
}

func ExampleNamespaces() {
	options := scene.New(cp).Options
	options.Cache.DefaultNamespaces = map[string]cache.Config{"prod": {}, "staging": {}}
	options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Namespaces: map[string]cache.Config{"vault": {}}}}
	mgr, err := ctrl.NewManager(cp.Config, options)
	must(err)

	fmt.Println(belay.Namespaces(mgr, &corev1.Pod{}), belay.Namespaces(mgr, &corev1.Secret{}))
	// Output: [prod staging] [vault]
}

// Once another replica has the Lease, this one's writes fail, though its manager has not stopped yet.
func ExampleNewFencedManager() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	options := cluster.Options
	options.LeaderElection, options.LeaderElectionID = true, "databases"
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = ptr.To(time.Hour), ptr.To(time.Minute), ptr.To(50*time.Millisecond)
	mgr, err := belay.NewFencedManager(cluster.Config, options)
	must(err)
	cluster.Start(mgr)
	<-mgr.Elected()

	login := cluster.CreateSecret("db-login")
	write := func() error { return mgr.GetClient().Update(context.Background(), login) }
	fmt.Println("as the leader:", write())

	lease := &coordinationv1.Lease{ObjectMeta: cluster.Named("databases")}
	cluster.Edit(lease, func() { lease.Spec.HolderIdentity = ptr.To("another-replica") })
	cluster.Until(func() bool { return write() != nil })
	fmt.Println("afterwards:", belay.SummaryOf(write()).Reason)
	// Output:
	// as the leader: <nil>
	// afterwards: LeaseLapsed
}

func setUpDatabases(mgr ctrl.Manager) error {
	return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(work).Complete()
}

func labelled(key, value string) func(*v1.Database) {
	return func(db *v1.Database) { db.Labels = map[string]string{key: value} }
}

// The shard runs its own objects, and marks them as held. It leaves the others alone.
func ExampleNewShardManager() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	config, options := cluster.Config, cluster.Options

	options.LeaderElectionID = "databases"
	mgr, err := belay.NewShardManager(config, options, belay.Shard{
		Label: "example.com/shard", Name: "eu",
		Kinds: []client.Object{&v1.Database{}},
	})
	must(err)
	cluster.Start(mgr, setUpDatabases)

	boston := cluster.CreateDatabase("boston", labelled("example.com/shard", "us"))
	berlin := cluster.CreateDatabase("berlin", labelled("example.com/shard", "eu"))
	cluster.Await(berlin, belay.StateReady)
	cluster.Read(boston)
	fmt.Println(berlin.Labels)
	fmt.Println(boston.Labels)
	// Output:
	// map[example.com/shard:eu shard.belay.dev/databases:eu]
	// map[example.com/shard:us]
}

// In a ring, a sharder assigns the objects. It finds each shard by its Lease, and gives an object the shard's name.
func ExampleShard() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	config, options, podName := cluster.Config, cluster.Options, "operator-0"

	mgr, err := belay.NewShardManager(config, options, belay.Shard{
		Ring: "databases", Name: podName,
		Kinds: []client.Object{&v1.Database{}},
	})
	must(err)
	cluster.Start(mgr, setUpDatabases)

	db := cluster.CreateDatabase("shop", labelled("shard.alpha.sharding.timebertt.dev/databases", podName))
	fmt.Println(cluster.Await(db, belay.StateReady))
	lease := &coordinationv1.Lease{ObjectMeta: cluster.Named(podName)}
	cluster.Read(lease)
	fmt.Println(lease.Labels)
	// Output:
	// Ready
	// map[alpha.sharding.timebertt.dev/controllerring:databases]
}

func ExampleSplits() {
	options := scene.New(cp).Options
	options.LeaderElectionID = "databases"
	mgr, err := belay.NewShardManager(cp.Config, options, belay.Shard{Label: "example.com/shard", Kinds: []client.Object{&v1.Database{}}})
	must(err)

	fmt.Println(belay.Splits(mgr, schema.GroupKind{Group: "example.com", Kind: "Database"}), belay.Splits(mgr, schema.GroupKind{Kind: "Secret"}))
	// Output: true false
}
