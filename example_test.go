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
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

const maxSize = 100

type Databases struct {
	drop, removeDNS belay.Func[*v1.Database]
	ensure          func(context.Context, *v1.Database, *corev1.Secret) error
}

func (r *Databases) Setup(mgr ctrl.Manager) error {
	return belay.For[*v1.Database](mgr, "example.com/database").
		Reconcile(r.provision).
		Cleanup(
			belay.Step("DroppingDatabase", r.drop),                             // holds until it succeeds
			belay.Step("RemovingDNS", r.removeDNS).GiveUpAfter(10*time.Second), // then moves on, and says why
		).
		Complete()
}

func (r *Databases) provision(ctx context.Context, c belay.Client, db *v1.Database) error {
	if db.Spec.Size > maxSize {
		return belay.Stall("TooLarge", "size %d is above the limit of %d", db.Spec.Size, maxSize)
	}
	var login corev1.Secret
	if err := c.Need(ctx, db.LoginKey(), &login); err != nil {
		return err // waits; the Secret's arrival wakes it, with no watch to set up
	}
	return r.ensure(ctx, db, &login) // any other error is retried, with backoff
}

func Example() {
	db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: "prod"}, Spec: v1.DatabaseSpec{Login: "db-login"}}
	for _, db.Spec.Size = range []int{10, 500} {
		result := belaytest.Run(context.Background(), fake.NewFakeClient(), db, new(Databases).provision)
		fmt.Printf("%s: %s\n", result.State, result.Message)
	}
	// Output:
	// Waiting: waiting for secrets/prod/db-login: not found
	// Stalled: size 500 is above the limit of 100
}

func ExampleWait() {
	migrate := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: db.Namespace, Name: "migrate"}}
		if err := c.Create(ctx, job); err != nil {
			return err
		}
		return belay.Wait("Migrating", "waiting for %s to finish", belay.Ref(c, job))
	}
	db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: "prod"}}
	fmt.Println(belaytest.Run(context.Background(), fake.NewFakeClient(), db, migrate).Message)
	// Output: waiting for jobs.batch/prod/migrate to finish
}

func ExampleIsWait() {
	wait := fmt.Errorf("attaching: %w", belay.Wait("Attaching", "not yet"))
	fmt.Println(belay.IsWait(wait), belay.IsWait(errors.Join(wait, errors.New("refused"))))
	// Output: true false
}

func ExampleMemo() {
	type login struct{ user, password string }
	clients := belay.NewMemo(func(life context.Context, from login) (*http.Client, error) {
		client := newSDKClient(from.user, from.password)
		context.AfterFunc(life, client.CloseIdleConnections)
		return client, nil
	})

	_ = func(ctx context.Context, c belay.Client, secret *corev1.Secret) (*http.Client, error) {
		return clients.Get(ctx, c, login{string(secret.Data["user"]), string(secret.Data["password"])})
	}
}

func newSDKClient(_, _ string) *http.Client { return &http.Client{Transport: &http.Transport{}} }
