package belay_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/test/scene"
)

// work stands for a function of yours.
func work(context.Context, belay.Client, *v1.Database) error { return nil }

func needLogin(ctx context.Context, c belay.Client, db *v1.Database) error {
	return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
}

// The Secret's arrival wakes the Database, with no watch to set up.
func ExampleFor() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(needLogin).Complete()
	})

	db := cluster.CreateDatabase("shop")
	fmt.Println(cluster.Await(db, belay.StateWaiting))
	cluster.CreateSecret("db-login")
	fmt.Println(cluster.Await(db, belay.StateReady))
	// Output:
	// Waiting: waiting for secrets/prod/db-login: not found
	// Ready
}

func ExampleForKind() {
	kind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"}
	reconcile := func(_ context.Context, _ belay.Client, db *unstructured.Unstructured) error {
		return unstructured.SetNestedField(db.Object, "db-"+db.GetName(), "status", "id")
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.ForKind(mgr, "example.com/database", kind).Reconcile(reconcile).Complete()
	})

	db := cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	fmt.Println(db.Status.ID)
	// Output: db-shop
}

// This controller takes over some of the objects of an older one, whose finalizer has another name.
func ExampleBuilder() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Finalizer("example.com/database", "example.com/old").
			OnlyWhere("metadata.labels.example.com/class", "ours").
			Reconcile(work).
			Cleanup(belay.Step("DroppingDatabase", work)).
			Complete()
	})

	create := func(class string) *v1.Database {
		return cluster.CreateDatabase(class, func(db *v1.Database) {
			db.Labels, db.Finalizers = map[string]string{"example.com/class": class}, []string{"example.com/old"}
		})
	}
	theirs, ours := create("theirs"), create("ours")
	cluster.Await(ours, belay.StateReady)
	fmt.Println(cluster.Describe(ours))
	fmt.Println(cluster.Describe(theirs))
	// Output:
	// ours has the finalizers [example.com/database]
	// theirs has the finalizers [example.com/old]
}

// The step runs once for each size.
func ExampleBuilder_StepsPer() {
	resize := func(_ context.Context, _ belay.Client, db *v1.Database) error {
		fmt.Println("resizing to", db.Spec.Size)
		return nil
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Steps(belay.Step("Resizing", resize)).
			StepsPer(func(db *v1.Database) string { return fmt.Sprint(db.Spec.Size) }).
			Complete()
	})

	db := cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	cluster.Edit(db, func() { db.Spec.Size = 20 })
	cluster.Await(db, belay.StateReady)
	// Output:
	// resizing to 10
	// resizing to 20
}

// The steps run in order, and one that cannot finish holds up the deletion.
func ExampleStep() {
	drop := func(_ context.Context, _ belay.Client, db *v1.Database) error {
		fmt.Println("dropping", db.Name)
		return nil
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Cleanup(belay.Step("LoggingIn", needLogin), belay.Step("DroppingDatabase", drop)).
			Complete()
	})

	db := cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	cluster.Delete(db)
	fmt.Println(cluster.Await(db, belay.StateWaiting))
	cluster.CreateSecret("db-login")
	cluster.AwaitGone(db)
	// Output:
	// Waiting: waiting for secrets/prod/db-login: not found
	// dropping shop
}

// The first step is given up after an hour, unless a permission is missing. Then the second runs.
func ExampleStage() {
	removeDNS := belay.Step("RemovingDNS", func(context.Context, belay.Client, *v1.Database) error { return errors.New("DNS is down") }).
		GiveUpAfter(time.Hour).
		GiveUpIf(func(_ *v1.Database, failure error) bool { return !apierrors.IsForbidden(failure) })
	fileTicket := belay.Step("FilingTicket", func(_ context.Context, _ belay.Client, db *v1.Database) error {
		fmt.Println("left undone:", meta.FindStatusCondition(db.Status.Conditions, belay.ConditionAbandoned).Reason)
		return nil
	})
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Cleanup(removeDNS, fileTicket).Complete()
	})

	db := cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	cluster.Delete(db)
	fmt.Println(cluster.Await(db, belay.StateRetrying))
	cluster.Clock.Advance(2 * time.Hour)
	cluster.AwaitGone(db)
	// Output:
	// Retrying: DNS is down
	// left undone: RemovingDNS
}

// A check judges each object that a pass has read.
type check = func(ctx context.Context, c belay.Client, db *v1.Database, read client.Object) error

// This Protection lets a pass read only Secrets that are immutable.
func ExampleProtection() {
	immutable := func(belay.Description[*v1.Database]) (check, error) {
		return func(_ context.Context, c belay.Client, _ *v1.Database, read client.Object) error {
			if secret, ok := read.(*corev1.Secret); ok && (secret.Immutable == nil || !*secret.Immutable) {
				return belay.Stall("MutableLogin", "make %s immutable, since cleanup will need it", belay.Ref(c, secret))
			}
			return nil
		}, nil
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Protect(immutable).Reconcile(needLogin).Complete()
	})

	cluster.CreateSecret("db-login")
	fmt.Println(cluster.Await(cluster.CreateDatabase("shop"), belay.StateStalled))
	// Output: Stalled: make secrets/prod/db-login immutable, since cleanup will need it
}

// A Protection learns the finalizer of its controller, and which objects have cleanup.
func ExampleDescription() {
	protection := func(d belay.Description[*v1.Database]) (check, error) {
		small, large := &v1.Database{}, &v1.Database{Spec: v1.DatabaseSpec{Size: 50}}
		fmt.Println(d.Finalizer, d.CleansUp(small), d.CleansUp(large))
		return func(context.Context, belay.Client, *v1.Database, client.Object) error { return nil }, nil
	}
	mgr, err := ctrl.NewManager(cp.Config, scene.New(cp).Options)
	must(err)
	must(belay.For[*v1.Database](mgr, "example.com/database").
		Protect(protection).
		Finalizer("example.com/backup").
		CleanupIf(func(db *v1.Database) bool { return db.Spec.Size > 10 }).
		Cleanup(belay.Step("BackingUp", work)).
		Complete())
	// Output: example.com/backup false true
}

// The controller hears that a Database has gone, though it gives it no finalizer.
func ExampleObserve() {
	gone := make(chan string, 1)
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Watches(&v1.Database{}, belay.Observe(nil, func(db *v1.Database) { gone <- db.Name })).
			Reconcile(work).
			Complete()
	})

	db := cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	cluster.Delete(db)
	fmt.Println("closing the connection to", <-gone)
	// Output: closing the connection to shop
}

func ExampleUninstalling() {
	drop := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		if uninstalling, err := belay.Uninstalling(ctx, c, db); uninstalling || err != nil {
			fmt.Println("keeping the data") // removing the operator must not drop every database
			return err
		}
		fmt.Println("dropping the data")
		return nil
	}
	ctx, scheme := context.Background(), runtime.NewScheme()
	must(errors.Join(v1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)))
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{
		Name: "databases.example.com", Finalizers: []string{apiextensionsv1.CustomResourceCleanupFinalizer},
	}}
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(testrestmapper.TestOnlyStaticRESTMapper(scheme)).WithObjects(crd).Build()

	must(belaytest.Run(ctx, cluster, &v1.Database{}, drop).Err)
	must(cluster.Delete(ctx, crd))
	must(belaytest.Run(ctx, cluster, &v1.Database{}, drop).Err)
	// Output:
	// dropping the data
	// keeping the data
}
