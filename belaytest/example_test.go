package belaytest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

// Most of these examples are the bodies of tests. They need a control plane, so go test compiles them and does not run them.

// setupDatabases stands for your controller's SetupWithManager.
func setupDatabases(mgr ctrl.Manager) error {
	return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(needLogin).Complete()
}

func needLogin(ctx context.Context, c belay.Client, db *v1.Database) error {
	return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
}

func newDatabase(namespace string) *v1.Database {
	return &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop"}, Spec: v1.DatabaseSpec{Login: "login"}}
}

func ExampleResult() {
	result := belaytest.Run(context.Background(), fake.NewFakeClient(), newDatabase("prod"), needLogin)
	fmt.Println(result.State == belaytest.Waiting, result.Reason, result.Reads)
	// Output: true NotFound [secrets/prod/login]
}

func ExampleClock() {
	clock := belaytest.NewClock().Freeze()
	start := clock.Now()
	clock.Advance(11 * time.Minute)

	belaytest.Run(clock.Context(), fake.NewFakeClient(), newDatabase("prod"), func(_ context.Context, c belay.Client, _ *v1.Database) error {
		fmt.Println(c.Now().Sub(start))
		return nil
	})
	// Output: 11m0s
}

func ExampleFault() {
	faults := belaytest.DefaultFaults(belaytest.FaultSlow, belaytest.FaultRestore)
	fmt.Println(len(belaytest.DefaultFaults())-len(faults), "left out")
	// Output: 2 left out
}

func ExampleMain() {
	var cp *belaytest.ControlPlane // a package variable, for all tests
	var m *testing.M               // TestMain's argument

	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"config/crd"}, Controllers: []string{"garbagecollector"}})
}

func ExampleStart() {
	cp, err := belaytest.Start(context.Background(), belaytest.Options{CRDPaths: []string{"config/crd"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the API server is at", cp.Config.Host)
	if err := cp.Stop(); err != nil {
		log.Fatal(err)
	}
}

// The controller runs with only its generated role.
func ExampleControlPlane() {
	var t *testing.T // the test's

	cp.ManagerAs(t, cp.UserWith(t, "operator", "config/rbac/role.yaml"), ctrl.Options{}, setupDatabases)
}

func ExampleExpectation() {
	var t *testing.T // the test's

	clock := belaytest.NewClock()
	cp.Manager(t, ctrl.Options{BaseContext: clock.Context}, setupDatabases)
	c, err := client.New(cp.Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	db := newDatabase(cp.Namespace(t))
	if err := c.Create(t.Context(), db); err != nil {
		t.Fatal(err)
	}
	belaytest.Expect(t, c, db).ToWaitFor("/login")
	clock.Advance(11 * time.Minute)
	belaytest.Expect(t, c, db).ToBeStalled("NotFound")
}

func ExampleRecorder() {
	var t *testing.T // the test's

	config, recorder := belaytest.Record(cp.Config)
	cp.ManagerAs(t, config, ctrl.Options{}, setupDatabases)
	if deletions := recorder.Calls("delete", "secrets"); len(deletions) > 0 {
		t.Fatal(deletions)
	}
}

func ExampleControlPlane_Explore() {
	var t *testing.T // the test's

	cp.Explore(t, belaytest.Search{}, func(tr *belaytest.Trial) {
		tr.Start(setupDatabases)
		db := newDatabase(tr.Namespace)
		tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}}, db)
		tr.Edit(db, func() { db.Spec.Size = 2 })
	})
}

// This is a quick search, with only the crashes.
func ExampleSearch() {
	var t *testing.T // the test's

	search := belaytest.Search{Faults: []belaytest.Fault{belaytest.FaultCrashBefore, belaytest.FaultCrashAfter}, Sample: 8}
	cp.Explore(t, search, func(tr *belaytest.Trial) {
		tr.Start(setupDatabases)
		tr.Create(newDatabase(tr.Namespace))
	})
}

// The controller's calls to an outside service meet faults too.
func ExampleTrial() {
	var t *testing.T // the test's

	cp.Explore(t, belaytest.Search{}, func(tr *belaytest.Trial) {
		tr.Start(func(mgr ctrl.Manager) error {
			return belay.For[*v1.Database](mgr, "example.com/database").
				Reconcile(func(ctx context.Context, _ belay.Client, _ *v1.Database) error {
					return tr.Call(ctx, "ping", func() error { return nil }) // a method of your fake
				}).
				Complete()
		})
		tr.Create(newDatabase(tr.Namespace))
	})
}

func ExampleAttach() {
	var testEnv *envtest.Environment // the one that kubebuilder's suite has started
	var t belaytest.T                // GinkgoT()

	belaytest.Attach(testEnv).Explore(t, belaytest.Search{}, func(tr *belaytest.Trial) {
		tr.Start(setupDatabases)
		tr.Create(newDatabase(tr.Namespace))
	})
}

// The control plane has no kubelet, so this makes Deployments ready and Jobs succeed.
func ExampleWorkloads() {
	var t *testing.T // the test's

	cp.Manager(t, ctrl.Options{}, belaytest.Workloads)
}

func ExampleWorkloadsFailingWith() {
	var t *testing.T // the test's

	cp.Manager(t, ctrl.Options{}, belaytest.WorkloadsFailingWith("shop:broken"))
}

func ExampleSnapshot() {
	ctx := context.Background()
	snapshot, err := cp.Snapshot(ctx)
	if err != nil {
		log.Fatal(err)
	}
	// Whatever is written here is lost in the restore.
	if err := snapshot.Restore(ctx, "bin/etcdutl"); err != nil {
		log.Fatal(err)
	}
}

func ExampleState() {
	login := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "login"}}
	for _, c := range []client.Client{fake.NewFakeClient(), fake.NewFakeClient(login)} {
		fmt.Println(belaytest.Run(context.Background(), c, newDatabase("prod"), needLogin).State)
	}
	// Output:
	// Waiting
	// Ready
}

// This control plane also deletes the children of deleted objects, and the contents of deleted namespaces.
func ExampleOptions() {
	cp, err := belaytest.Start(context.Background(), belaytest.Options{
		CRDPaths:    []string{"config/crd"},
		Controllers: []string{"garbagecollector", "namespace"},
	})
	if errors.Is(err, belaytest.ErrNoControllerManager) {
		log.Fatal("install micromamba first")
	} else if err != nil {
		log.Fatal(err)
	}
	log.Print(cp.Stop())
}

// A helper that takes a T serves both go test and Ginkgo.
func ExampleT() {
	var t *testing.T // the test's

	survivesFaults := func(t belaytest.T) {
		cp.Explore(t, belaytest.Search{}, func(tr *belaytest.Trial) {
			tr.Start(setupDatabases)
			tr.Create(newDatabase(tr.Namespace))
		})
	}
	survivesFaults(t)
}
