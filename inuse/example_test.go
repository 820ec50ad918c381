package inuse_test

import (
	"context"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/inuse"
)

func ExampleProtect() {
	var mgr ctrl.Manager
	logins, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", inuse.Options{OnlyWhileInUse: true},
		inuse.By("example.com/database", func(db *v1.Database) []client.ObjectKey { return []client.ObjectKey{db.LoginKey()} }))
	if err != nil {
		log.Fatal(err)
	}
	belay.For[*v1.Database](mgr, "example.com/database").Reconcile(func(ctx context.Context, c belay.Client, db *v1.Database) error {
		var login corev1.Secret
		if err := logins.Use(ctx, c, db, db.LoginKey(), &login); err != nil {
			return err // waits; the Secret's arrival wakes it, with no watch to set up
		}
		return c.Checkpoint(ctx)
	})
}
