package belay_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

// cp is a real control plane, on which package scene runs the examples that need a manager.
var cp *belaytest.ControlPlane

func TestMain(m *testing.M) {
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"examples/database/config/crd"}})
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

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

// runOnce calls a function for the Database prod/shop, in a fake cluster that holds the objects.
func runOnce(f belay.Func[*v1.Database], objects ...client.Object) belaytest.Result[*v1.Database] {
	db := &v1.Database{ObjectMeta: inProd("shop"), Spec: v1.DatabaseSpec{Login: "db-login"}}
	return belaytest.Run(context.Background(), fake.NewClientBuilder().WithObjects(objects...).Build(), db, f)
}

func inProd(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "prod", Name: name} }
