package inuse_test

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/test/scene"
	"github.com/belay-k8s/belay/inuse"
)

func loginOf(db *v1.Database) []client.ObjectKey { return []client.ObjectKey{db.LoginKey()} }

// The Secret is deleted first, as may happen when their namespace is. It stays until the Database's cleanup has ended.
func ExampleKeep() {
	logIn := func(ctx context.Context, c belay.Client, db *v1.Database) error {
		return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
	}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			Protect(inuse.Keep[*corev1.Secret]("example.com/login-in-use", (*v1.Database).LoginKey)).
			Reconcile(logIn).
			Cleanup(belay.Step("DroppingDatabase", logIn)).
			Complete()
	})

	login, db := cluster.CreateSecret("db-login"), cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	cluster.Delete(login)
	fmt.Println(cluster.Describe(login))
	cluster.Delete(db)
	cluster.AwaitGone(login)
	fmt.Println(cluster.Describe(db))
	// Output:
	// db-login is terminating, held by [example.com/login-in-use]
	// shop is gone
}

// A Secret stays for as long as a Database names it.
func ExampleProtect() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", inuse.Options{OnlyWhileInUse: true},
			inuse.By("example.com/database", loginOf))
		return err
	})

	login, db := cluster.CreateSecret("db-login"), cluster.CreateDatabase("shop")
	cluster.AwaitFinalizer(login)
	cluster.Delete(login)
	fmt.Println(cluster.Describe(login))
	cluster.Delete(db)
	cluster.AwaitGone(login)
	fmt.Println(cluster.Describe(login))
	// Output:
	// db-login is terminating, held by [example.com/login-in-use]
	// db-login is gone
}

// A ConfigMap uses the Database that its data names. It has no cleanup, so By gets no finalizer for it.
func ExampleBy() {
	settings := inuse.By("", func(config *corev1.ConfigMap) []client.ObjectKey {
		return []client.ObjectKey{{Namespace: config.Namespace, Name: config.Data["database"]}}
	})
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*v1.Database](mgr, "example.com/database-in-use", inuse.Options{}, settings)
		return err
	})

	cluster.Create(&corev1.ConfigMap{ObjectMeta: cluster.Named("web"), Data: map[string]string{"database": "shop"}})
	db := cluster.CreateDatabase("shop")
	cluster.AwaitFinalizer(db)
	cluster.Delete(db)
	fmt.Println(cluster.AwaitCondition(db, inuse.ConditionReleased))
	// Output: in use by 1 object: configmaps/prod/web
}

// Use returns a Secret only once it is protected, and refuses new users when it is being deleted.
func ExampleGuard() {
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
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
			db.Status.ID = "made with " + login.Name
			return nil
		}).Complete()
	})

	login, db := cluster.CreateSecret("db-login"), cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	fmt.Println(cluster.Describe(login))
	cluster.Delete(login)
	cluster.Await(db, belay.StateWaiting)
	fmt.Println(cluster.Await(cluster.CreateDatabase("blog"), belay.StateWaiting))
	// Output:
	// db-login has the finalizers [example.com/login-in-use]
	// Waiting: secrets/prod/db-login is being deleted, and takes no new users
}

// The operator does not own Secrets, so only those in use get the finalizer. Here that has a name of its own.
func ExampleOptions() {
	options := inuse.Options{OnlyWhileInUse: true, Finalizer: "example.com/keep"}
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", options, inuse.By("example.com/database", loginOf))
		return err
	})

	unused, login := cluster.CreateSecret("unused"), cluster.CreateSecret("db-login")
	cluster.CreateDatabase("shop")
	cluster.AwaitFinalizer(login)
	fmt.Println(cluster.Describe(login))
	fmt.Println(cluster.Describe(unused))
	// Output:
	// db-login has the finalizers [example.com/keep]
	// unused has the finalizers []
}

// A Database that is already provisioned can still use its login after someone has deleted that.
func ExampleKind() {
	databases := inuse.By("example.com/database", loginOf).Holding(func(db *v1.Database) []client.ObjectKey {
		if db.Status.ID == "" {
			return nil
		}
		return loginOf(db)
	})
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		logins, err := inuse.Protect[*corev1.Secret](mgr, "example.com/login-in-use", inuse.Options{OnlyWhileInUse: true}, databases)
		provision := func(ctx context.Context, c belay.Client, db *v1.Database) error {
			if err := logins.Use(ctx, c, db, db.LoginKey(), &corev1.Secret{}); err != nil {
				return err
			}
			db.Status.ID = fmt.Sprint(db.Spec.Size, " GiB")
			return nil
		}
		return errors.Join(err, belay.For[*v1.Database](mgr, "example.com/database").Reconcile(provision).Complete())
	})

	login, db := cluster.CreateSecret("db-login"), cluster.CreateDatabase("shop")
	cluster.Await(db, belay.StateReady)
	cluster.Delete(login)
	cluster.Edit(db, func() { db.Spec.Size = 20 })
	cluster.Await(db, belay.StateReady)
	fmt.Println(cluster.Describe(login))
	fmt.Println("resized to", db.Status.ID)
	// Output:
	// db-login is terminating, held by [example.com/login-in-use]
	// resized to 20 GiB
}

// One guard can have several kinds of user.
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
	cluster := scene.New(cp)
	defer cluster.Stop()
	cluster.Run(func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*corev1.Secret](mgr, "example.com/secret-in-use", inuse.Options{OnlyWhileInUse: true}, users...)
		return err
	})

	cluster.CreateDatabase("shop")
	cluster.Create(&corev1.ServiceAccount{ObjectMeta: cluster.Named("web"), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}}})
	for _, name := range []string{"db-login", "registry"} {
		secret := cluster.CreateSecret(name)
		cluster.AwaitFinalizer(secret)
		fmt.Println(cluster.Describe(secret))
	}
	// Output:
	// db-login has the finalizers [example.com/secret-in-use]
	// registry has the finalizers [example.com/secret-in-use]
}
