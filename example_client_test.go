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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

func ExampleFunc() {
	var setID belay.Func[*v1.Database] = func(_ context.Context, _ belay.Client, db *v1.Database) error {
		db.Status.ID = "db-1" // Belay saves the status
		return nil
	}
	fmt.Println(runOnce(setID).State)
	// Output: Ready
}

func ExampleClient_need() {
	needLogin := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
	}
	fmt.Println(runOnce(needLogin).Message)
	fmt.Println(runOnce(needLogin, &corev1.Secret{ObjectMeta: inProd("db-login")}).State)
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
	result := runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		return c.Need(ctx, client.ObjectKey{Name: "n1"}, &corev1.Node{}, cordoning)
	})
	fmt.Println(result.Reads)
	// Output: [nodes/n1]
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

// Before a decision that cannot be undone, ask the API server, and not the cache.
func ExampleLive() {
	result := runOnce(func(ctx context.Context, c belay.Client, db *v1.Database) error {
		var pods corev1.PodList
		if err := c.List(ctx, &pods, client.InNamespace(db.Namespace), belay.Live()); err != nil || len(pods.Items) == 0 {
			return err
		}
		return belay.Wait("InUse", "waiting for %s to go", belay.Ref(c, &pods.Items[0]))
	}, &corev1.Pod{ObjectMeta: inProd("web-0")})
	fmt.Println(result.Message)
	// Output: waiting for pods/prod/web-0 to go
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
