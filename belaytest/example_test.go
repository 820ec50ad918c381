package belaytest_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"
	"testing"
	"time"

	admissionv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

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

// Main ends the process, so this example is compiled and not run.
func ExampleMain() {
	var cp *belaytest.ControlPlane // a package variable, for all tests
	var m *testing.M               // TestMain's argument

	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"config/crd"}, Controllers: []string{"garbagecollector"}})
}

func ExampleStart() {
	cp, err := belaytest.Start(context.Background(), belaytest.Options{CRDPaths: []string{crds}})
	if err != nil {
		log.Panic(err)
	}
	defer cp.Stop() //nolint:errcheck // The example is over.

	c, db := must(client.New(cp.Config, client.Options{})), newDatabase("default")
	fmt.Println(c.Create(context.Background(), db), db.Status.ObservedGeneration) // the CRD's default
	// Output: <nil> -1
}

// The user has only the controller's generated role.
func ExampleControlPlane() {
	t := &exampleT{} // the test's t

	c := must(client.New(cp.UserWith(t, "operator", role), client.Options{}))
	fmt.Println("may list Secrets:", c.List(t.Context(), &corev1.SecretList{}) == nil)
	fmt.Println("may list Pods:", !apierrors.IsForbidden(c.List(t.Context(), &corev1.PodList{})))
	// Output:
	// may list Secrets: true
	// may list Pods: false
}

func ExampleExpectation() {
	t := &exampleT{} // the test's t
	defer t.end()

	clock, db := belaytest.NewClock(), newDatabase(cp.Namespace(t))
	cp.Manager(t, ctrl.Options{BaseContext: clock.Context}, setupDatabases)
	expect := belaytest.Expect(t, t.create(db), db)

	expect.ToWaitFor("/login")
	fmt.Println("stalled:", meta.IsStatusConditionTrue(db.Status.Conditions, belay.ConditionStalled))
	clock.Advance(11 * time.Minute)
	expect.ToBeStalled("NotFound")
	fmt.Println("stalled:", meta.IsStatusConditionTrue(db.Status.Conditions, belay.ConditionStalled))
	// Output:
	// stalled: false
	// stalled: true
}

func ExampleRecorder() {
	config, recorder := belaytest.Record(cp.Config)
	c := must(client.New(config, client.Options{}))

	belaytest.Run(context.Background(), c, newDatabase("prod"), needLogin)
	fmt.Println(recorder.Calls("secrets"))
	// Output: [get secrets prod/login]
}

// This controller has a bug that shows only when a call fails.
func ExampleControlPlane_Explore() {
	t := &exampleT{} // the test's t

	cp.Explore(t, belaytest.Search{Faults: []belaytest.Fault{belaytest.FaultConflict}}, func(tr *belaytest.Trial) {
		tr.Start(func(mgr ctrl.Manager) error {
			return ctrl.NewControllerManagedBy(mgr).For(&v1.Database{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				db := &v1.Database{}
				if err := mgr.GetClient().Get(ctx, req.NamespacedName, db); err != nil || db.Status.ID != "" {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				db.Status.ID = db.Name
				return ctrl.Result{RequeueAfter: time.Hour}, mgr.GetClient().Status().Update(ctx, db)
			}))
		})
		tr.Create(newDatabase(tr.Namespace))
	})
	// Output:
	// 1 runs, 1 failed
	// 1 runs failed:
	//
	// after "create databases/shop", the reconciler returned a requeue together with an error, so the requeue is ignored
	// the fault conflict: one write meets a conflict
}

// This is a quick search, with only the crashes.
func ExampleSearch() {
	t := &exampleT{} // the test's t

	search := belaytest.Search{Faults: []belaytest.Fault{belaytest.FaultCrashBefore, belaytest.FaultCrashAfter}, Sample: 2}
	cp.Explore(t, search, func(tr *belaytest.Trial) {
		tr.Start(setupDatabases)
		tr.Create(newDatabase(tr.Namespace))
	})
	// Output: 2 runs, 0 failed
}

func ExampleAttach() {
	testEnv := cp.Env() // the one that kubebuilder's suite has started
	t := &exampleT{}    // GinkgoT()

	belaytest.Attach(testEnv).Explore(t, belaytest.Search{Faults: []belaytest.Fault{belaytest.FaultRestart}}, func(tr *belaytest.Trial) {
		tr.Start(setupDatabases)
		tr.Create(newDatabase(tr.Namespace))
	})
	// Output: 1 runs, 0 failed
}

// The controller makes something in an outside service, and has no cleanup. The ledger shows that.
func ExampleTrial() {
	t := &exampleT{} // the test's t

	cp.Explore(t, belaytest.Search{}, func(tr *belaytest.Trial) {
		var made atomic.Bool
		tr.Ledger(func() []string { return map[bool][]string{true: {"the database"}}[made.Load()] })
		tr.Start(func(mgr ctrl.Manager) error {
			return belay.For[*v1.Database](mgr, "example.com/database").
				Reconcile(func(ctx context.Context, _ belay.Client, _ *v1.Database) error {
					return tr.Call(ctx, "create", func() error { // a method of your fake
						made.Store(true)
						return nil
					})
				}).
				Complete()
		})
		tr.Create(newDatabase(tr.Namespace))
	})
	// Output:
	// with no fault at all, after "delete what is left", something has leaked (if it is meant to stay, set Search.Orphans):
	//   outside: the database is left behind
}

// The control plane has no kubelet, so this makes Deployments ready and Jobs succeed.
func ExampleWorkloads() {
	t := &exampleT{} // the test's t
	defer t.end()

	cp.Manager(t, ctrl.Options{}, belaytest.Workloads)
	fmt.Println(t.runJob("shop:1"))
	// Output: Complete
}

func ExampleWorkloadsFailingWith() {
	t := &exampleT{} // the test's t
	defer t.end()

	cp.Manager(t, ctrl.Options{}, belaytest.WorkloadsFailingWith("shop:broken"))
	fmt.Println(t.runJob("shop:1"), t.runJob("shop:broken"))
	// Output: Complete Failed
}

// A restore needs the program etcdutl, so this example is compiled and not run.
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

// This control plane also serves the API that a finalizer policy needs.
func ExampleOptions() {
	cp, err := belaytest.Start(context.Background(), belaytest.Options{AdmissionPolicies: true})
	if err != nil {
		log.Panic(err)
	}
	defer cp.Stop() //nolint:errcheck // The example is over.

	c := must(client.New(cp.Config, client.Options{}))
	fmt.Println(c.List(context.Background(), &admissionv1beta1.MutatingAdmissionPolicyList{}))
	// Output: <nil>
}

// A helper that takes a T serves both go test and Ginkgo.
func ExampleT() {
	survivesFaults := func(t belaytest.T, env *envtest.Environment) {
		belaytest.Attach(env).Explore(t, belaytest.Search{}, func(tr *belaytest.Trial) {
			tr.Start(setupDatabases)
			tr.Create(newDatabase(tr.Namespace))
		})
	}
	survivesFaults(&exampleT{}, &envtest.Environment{})
	// Output: the envtest environment must have been started, with a control plane of its own
}
