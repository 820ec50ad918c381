package belay_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/test/scene"
)

func ExampleFunc() {
	var setID belay.Func[*v1.Database] = func(_ context.Context, _ belay.Client, db *v1.Database) error {
		db.Status.ID = "db-1" // Belay saves the status
		return nil
	}
	db := &v1.Database{}
	fmt.Println(belaytest.Run(context.Background(), fake.NewFakeClient(), db, setID).State, db.Status.ID)
	// Output: Ready db-1
}

func ExampleClient_need() {
	logIn := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
	}
	fmt.Println(runOnce(logIn).Message)
	fmt.Println(runOnce(logIn, &corev1.Secret{ObjectMeta: inProd("db-login")}).State)
	// Output:
	// waiting for secrets/prod/db-login: not found
	// Ready
}

func ExampleClient_checkpoint() {
	result := runOnce(func(ctx context.Context, c belay.Client, db *v1.Database) error {
		db.Status.ID = "db-1"
		if err := c.Checkpoint(ctx); err != nil {
			return err
		}
		return errors.New("creating db-1: the reply was lost") // cleanup will still know the ID
	})
	fmt.Println(result.State, result.Checkpoints[0].Status.ID)
	// Output: Retrying db-1
}

func ExampleClient_report() {
	result := runOnce(func(_ context.Context, c belay.Client, _ *v1.Database) error {
		return errors.Join(
			c.Report("ServerReady", nil),
			c.Report("DNSReady", belay.Wait("Propagating", "waiting for the record")),
		)
	})
	for _, condition := range result.Conditions {
		fmt.Println(condition.Type, condition.Status, condition.Reason)
	}
	// Output:
	// ServerReady True Reconciled
	// DNSReady False Propagating
}

func ExampleClient_recheckAfter() {
	result := runOnce(func(_ context.Context, c belay.Client, _ *v1.Database) error {
		c.Event(corev1.EventTypeNormal, "Resized", "resized to %d GiB", 20)
		c.RecheckAfter(time.Hour) // in case someone resizes it behind our back
		return nil
	})
	fmt.Println(result.State, result.RecheckAfter, result.Events)
	// Output: Ready 1h0m0s [Normal Resized: resized to 20 GiB]
}

// A Node's status changes with every heartbeat. This pass runs again only if the Node is cordoned or uncordoned.
func ExampleWakeIf() {
	cordoning := belay.WakeIf(func(before, after *corev1.Node) bool {
		return before.Spec.Unschedulable != after.Spec.Unschedulable
	})
	reconcile := func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		var node corev1.Node
		if err := c.Need(ctx, client.ObjectKey{Name: "n1"}, &node, cordoning); err != nil || !node.Spec.Unschedulable {
			return err
		}
		return belay.Stall("Cordoned", "%s is cordoned", belay.Ref(c, &node))
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(reconcile).Complete()
	})

	db, node := cluster.CreateDatabase("shop"), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	cluster.Create(node)
	fmt.Println(cluster.Await(db, belay.StateReady))
	cluster.Edit(node, func() { node.Spec.Unschedulable = true })
	fmt.Println(cluster.Await(db, belay.StateStalled))
	// Output:
	// Ready
	// Stalled: nodes/n1 is cordoned
}

func ExampleUntracked() {
	result := runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		return errors.Join(
			c.List(ctx, &corev1.PodList{}, client.InNamespace("prod"), belay.Untracked()),
			c.List(ctx, &corev1.ServiceList{}, client.InNamespace("prod")),
		)
	})
	fmt.Println("woken by:", result.Reads)
	// Output: woken by: [services/prod/*]
}

// The manager's cache has only the operator's own Secrets, and the API server has them all.
func ExampleLive() {
	count := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		var cached, live corev1.SecretList
		err := errors.Join(c.List(ctx, &cached, client.InNamespace(db.Namespace)), c.List(ctx, &live, client.InNamespace(db.Namespace), belay.Live()))
		db.Status.ID = fmt.Sprint(len(cached.Items), " cached, ", len(live.Items), " live")
		return err
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Label: labels.Set{"ours": "true"}.AsSelector()}}
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(count).Complete()
	})

	cluster.CreateSecret("someone-elses")
	db := cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	fmt.Println(db.Status.ID)
	// Output: 0 cached, 1 live
}

func ExampleRef() {
	c := fake.NewFakeClient()
	fmt.Println(belay.Ref(c, &batchv1.Job{ObjectMeta: inProd("migrate")}))
	fmt.Println(belay.Ref(c, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}))
	// Output:
	// jobs.batch/prod/migrate
	// nodes/n1
}

func ExampleFew() {
	fmt.Println(belay.Few([]string{"a", "b", "c", "d", "e"}, 2, ", "))
	// Output: a, b and 3 more
}

func ExampleEdit() {
	ctx, node := context.Background(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	c := fake.NewFakeClient(node)
	for range 2 {
		before := node.ResourceVersion
		err := belay.Edit(ctx, c, node, func() { node.Spec.Unschedulable = true })
		fmt.Println("written:", node.ResourceVersion != before, err)
	}
	// Output:
	// written: true <nil>
	// written: false <nil>
}

func ExampleInParallel() {
	errs := belay.InParallel(context.Background(), 2, []string{"eu", "us", "asia"}, func(region string) error {
		if region == "us" {
			return errors.New("us is down")
		}
		return nil
	})
	fmt.Println(errs)
	// Output: [<nil> us is down <nil>]
}

func ExampleMemo() {
	type login struct{ user, password string }
	clients := belay.NewMemo(func(life context.Context, from login) (*http.Client, error) {
		sdk := newSDKClient(from.user, from.password)
		context.AfterFunc(life, sdk.CloseIdleConnections)
		return sdk, nil
	})
	clientFor := func(ctx context.Context, c belay.Client, secret *corev1.Secret) (*http.Client, error) {
		return clients.Get(ctx, c, login{string(secret.Data["user"]), string(secret.Data["password"])})
	}

	for _, user := range []string{"ann", "ann", "bob"} {
		runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
			_, err := clientFor(ctx, c, &corev1.Secret{Data: map[string][]byte{"user": []byte(user)}})
			return err
		})
	}
	// Output:
	// made a client for ann
	// made a client for bob
}

// An error is not cached, so the next pass tries again. A value is.
func ExampleNewMemo() {
	calls := 0
	tokens := belay.NewMemo(func(_ context.Context, user string) (string, error) {
		if calls++; calls == 1 {
			return "", errors.New("the login server is down")
		}
		return fmt.Sprint("token ", calls, " for ", user), nil
	})
	for range 3 {
		runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
			token, err := tokens.Get(ctx, c, "ann")
			fmt.Printf("%q, %v\n", token, err)
			return err
		})
	}
	// Output:
	// "", the login server is down
	// "token 2 for ann", <nil>
	// "token 2 for ann", <nil>
}

func newSDKClient(user, _ string) *http.Client {
	fmt.Println("made a client for", user)
	return &http.Client{Transport: &http.Transport{}}
}

// Together these two options read from the API server and start no watch.
func ExampleReadOption() {
	result := runOnce(func(ctx context.Context, c belay.Client, db *v1.Database) error {
		return c.Need(ctx, db.LoginKey(), &corev1.Secret{}, belay.Live(), belay.Untracked())
	}, &corev1.Secret{ObjectMeta: inProd("db-login")})
	fmt.Println(result.State, "woken by:", result.Reads)
	// Output: Ready woken by: []
}

// What becomes of this Job later is no concern of the Database's.
func ExampleOption() {
	result := runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		return c.Create(ctx, &batchv1.Job{ObjectMeta: inProd("announce")}, belay.Untracked())
	})
	fmt.Println(result.State, "woken by:", result.Reads)
	// Output: Ready woken by: []
}
