package inuse_test

import (
	"context"
	"errors"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/inuse"
)

// These examples need a cluster, so go test compiles them and does not run them.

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

func loginOf(db *v1.Database) []client.ObjectKey { return []client.ObjectKey{db.LoginKey()} }

// The Secret stays until the Database's cleanup has ended, even if their namespace is deleted.
func ExampleKeep() {
	withLogin := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
	}
	serve(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Protect(inuse.Keep[*corev1.Secret]("example.com/login-in-use", (*v1.Database).LoginKey)).
			Reconcile(withLogin).
			Cleanup(belay.Step("DroppingDatabase", withLogin)).
			Complete()
	})
}

func ExampleGuard() {
	serve(func(mgr ctrl.Manager) error {
		logins, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", inuse.Options{OnlyWhileInUse: true},
			inuse.By("example.com/database", func(db *v1.Database) []client.ObjectKey { return []client.ObjectKey{db.LoginKey()} }))
		if err != nil {
			return err
		}
		return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(func(ctx context.Context, c belay.Client, db *v1.Database) error {
			var login corev1.Secret
			if err := logins.Use(ctx, c, db, db.LoginKey(), &login); err != nil {
				return err // waits; the Secret's arrival wakes it, with no watch to set up
			}
			log.Print("connecting with ", login.Name)
			return nil
		}).Complete()
	})
}

// The guard watches Secrets in one namespace, and also refuses their deletion in a webhook.
func ExampleOptions() {
	options := inuse.Options{OnlyWhileInUse: true, Namespaces: []string{"prod"}, WebhookPath: "/validate-login"}
	serve(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", options, inuse.By("example.com/database", loginOf))
		return err
	})
}

// A Database that is already provisioned can still use its login after someone has deleted that.
func ExampleKind() {
	databases := inuse.By("example.com/database", loginOf).
		FormerFinalizers("database.finalizers.example.com").
		Holding(func(db *v1.Database) []client.ObjectKey {
			if db.Status.ID == "" {
				return nil
			}
			return loginOf(db)
		})
	serve(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", inuse.Options{OnlyWhileInUse: true}, databases)
		return err
	})
}

// A Secret stays for as long as a Database names it.
func ExampleProtect() {
	serve(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", inuse.Options{OnlyWhileInUse: true},
			inuse.By("example.com/database", loginOf))
		return err
	})
}

// One guard can have several kinds of user. A ServiceAccount has no cleanup, so By gets no finalizer for it.
func ExampleUsers() {
	users := []inuse.Users{
		inuse.By("example.com/database", loginOf),
		inuse.By("", func(account *corev1.ServiceAccount) (keys []client.ObjectKey) {
			for _, secret := range account.ImagePullSecrets {
				keys = append(keys, client.ObjectKey{Namespace: account.Namespace, Name: secret.Name})
			}
			return keys
		}),
	}
	serve(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/secret-in-use", inuse.Options{OnlyWhileInUse: true}, users...)
		return err
	})
}
