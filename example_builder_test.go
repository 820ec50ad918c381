package belay_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

// The examples that call serve need a cluster, so go test compiles them and does not run them.

// serve adds controllers to a manager, and runs it on the current cluster until Ctrl-C.
func serve(setup func(ctrl.Manager) error) {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err == nil {
		err = errors.Join(v1.AddToScheme(mgr.GetScheme()), setup(mgr))
	}
	if err != nil {
		log.Fatal(err)
	}
	log.Print(mgr.Start(ctrl.SetupSignalHandler()))
}

// work stands for a function of yours.
func work(context.Context, belay.Client, *v1.Database) error { return nil }

func ExampleFor() {
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(work).Complete()
	})
}

func ExampleForKind() {
	kind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"}
	reconcile := func(_ context.Context, _ belay.Client, db *unstructured.Unstructured) error {
		return unstructured.SetNestedField(db.Object, string(db.GetUID()), "status", "id")
	}
	serve(func(mgr ctrl.Manager) error {
		return belay.ForKind(mgr, "example.com/database", kind).Reconcile(reconcile).Complete()
	})
}

// This controller replaces one whose objects carry another finalizer, and whose work is slow.
func ExampleBuilder() {
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Finalizer("example.com/database", "database.finalizers.example.com").
			OnlyWhere("metadata.labels.example.com/class", "ours").
			Deadline(time.Hour).
			WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
			Reconcile(work).
			Cleanup(belay.Step("DroppingDatabase", work)).
			Complete()
	})
}

// The two steps run once for each size.
func ExampleBuilder_StepsPer() {
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Steps(belay.Step("BackingUp", work), belay.Step("Resizing", work)).
			StepsPer(func(db *v1.Database) string { return fmt.Sprint(db.Spec.Size) }).
			Complete()
	})
}

func ExampleStep() {
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Reconcile(work).
			Cleanup(belay.Step("BackingUp", work), belay.Step("DroppingDatabase", work)).
			Complete()
	})
}

// The step is skipped if nothing was made. It is given up after a minute, unless a permission is missing.
func ExampleStage() {
	removeDNS := belay.Step("RemovingDNS", work).
		If(func(db *v1.Database) bool { return db.Status.ID != "" }).
		GiveUpAfter(time.Minute).
		GiveUpIf(func(_ *v1.Database, failure error) bool { return !apierrors.IsForbidden(failure) })

	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(work).Cleanup(removeDNS).Complete()
	})
}

// This Protection lets a pass read only Secrets that are immutable.
func ExampleProtection() {
	immutable := func(belay.Description[*v1.Database]) (func(context.Context, belay.Client, *v1.Database, client.Object) error, error) {
		return func(_ context.Context, c belay.Client, _ *v1.Database, read client.Object) error {
			if secret, ok := read.(*corev1.Secret); ok && (secret.Immutable == nil || !*secret.Immutable) {
				return belay.Stall("MutableLogin", "make %s immutable, since cleanup will need it", belay.Ref(c, secret))
			}
			return nil
		}, nil
	}
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Protect(immutable).Reconcile(work).Complete()
	})
}

func ExampleObserve() {
	var connections sync.Map // by the Database's UID
	forget := func(db *v1.Database) { connections.Delete(db.UID) }

	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Watches(&v1.Database{}, belay.Observe(nil, forget)).
			Reconcile(work).
			Complete()
	})
}

func ExampleUninstalling() {
	drop := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		if uninstalling, err := belay.Uninstalling(ctx, c, db); uninstalling || err != nil {
			return err // removing the operator must not drop every database
		}
		return work(ctx, c, db)
	}
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(work).Cleanup(belay.Step("DroppingDatabase", drop)).Complete()
	})
}

func ExampleNamespaces() {
	serve(func(mgr ctrl.Manager) error {
		log.Printf("Secrets are cached in %q", belay.Namespaces(mgr, &corev1.Secret{}))
		return nil
	})
}

func ExampleCluster() {
	life, disconnect := context.WithCancel(context.Background())
	defer disconnect()

	serve(func(mgr ctrl.Manager) error {
		edge, err := belay.Connect(life, &rest.Config{Host: "https://edge.example.com"})
		if err != nil {
			return err
		}
		return belay.For[*v1.Database](mgr, "example.com/database").
			Reconcile(func(ctx context.Context, c belay.Client, db *v1.Database) error {
				return edge.Client(c).Need(ctx, db.LoginKey(), &corev1.Secret{}) // its arrival there wakes the Database
			}).
			Complete()
	})
}

func ExampleNewFencedManager() {
	mgr, err := belay.NewFencedManager(ctrl.GetConfigOrDie(), ctrl.Options{LeaderElection: true, LeaderElectionID: "databases"})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(mgr.Start(ctrl.SetupSignalHandler()))
}

// A Protection learns of its controller from a Description. Here a test supplies one.
func ExampleDescription() {
	protection := func(d belay.Description[*v1.Database]) (func(context.Context, belay.Client, *v1.Database, client.Object) error, error) {
		fmt.Println("protecting what is needed until", d.Finalizer, "is removed")
		return func(context.Context, belay.Client, *v1.Database, client.Object) error { return nil }, nil
	}
	if _, err := protection(belay.Description[*v1.Database]{Finalizer: "example.com/database"}); err != nil {
		log.Fatal(err)
	}
	// Output: protecting what is needed until example.com/database is removed
}
