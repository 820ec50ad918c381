package main

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

var cp *belaytest.ControlPlane

func TestMain(m *testing.M) {
	utilruntime.Must(v1.AddToScheme(scheme.Scheme))
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"config/crd"}, Controllers: []string{"garbagecollector", "namespace"}})
}

func TestDropWaitsForTheLogin(t *testing.T) {
	db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: "prod"}, Spec: v1.DatabaseSpec{Login: "login"}, Status: v1.DatabaseStatus{ID: "1"}}
	result := belaytest.Run(t.Context(), fake.NewFakeClient(), db, new(Databases).drop)
	if result.State != belaytest.Waiting || result.Reads[0] != "secrets/prod/login" {
		t.Fatalf("got %+v", result)
	}
}

// Whichever way the login is deleted, it stays until the database that needs it has been dropped.
func TestTheLoginOutlivesItsDatabase(t *testing.T) {
	cp.NeedControllers(t)
	for name, doom := range map[string]func(*v1.Database, *corev1.Secret) client.Object{
		"a whole namespace": func(db *v1.Database, _ *corev1.Secret) client.Object {
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: db.Namespace}}
		},
		"the login, which owns the database, in the foreground": func(db *v1.Database, login *corev1.Secret) client.Object {
			utilruntime.Must(ctrl.SetControllerReference(login, db, scheme.Scheme))
			return login
		},
		"the database, which owns the login, in the foreground": func(db *v1.Database, login *corev1.Secret) client.Object {
			utilruntime.Must(ctrl.SetControllerReference(db, login, scheme.Scheme))
			return db
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, ctx, ns, dir := NewWithT(t), t.Context(), cp.Namespace(t), t.TempDir()
			g.SetDefaultEventuallyTimeout(2 * time.Minute)
			g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
			config := cp.UserWith(t, ns, "config/rbac/role.yaml")
			cp.ManagerAs(t, config, ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{ns: {}}}}, (&Databases{server: directory{dir}}).Setup)
			c, err := client.New(cp.Config, client.Options{})
			g.Expect(err).NotTo(HaveOccurred())

			db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "shop"}, Spec: v1.DatabaseSpec{Login: "login", Size: 1}}
			login := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "login"}, StringData: map[string]string{"password": "x"}}
			g.Expect(c.Create(ctx, db)).To(Succeed())
			g.Expect(c.Create(ctx, login)).To(Succeed())
			g.Eventually(func() (bool, error) {
				err := c.Get(ctx, client.ObjectKeyFromObject(db), db)
				return meta.IsStatusConditionTrue(db.Status.Conditions, belay.ConditionReady), err
			}).Should(BeTrue())
			g.Expect(os.ReadDir(dir)).To(HaveLen(2))

			g.Expect(c.Get(ctx, db.LoginKey(), login)).To(Succeed())
			doomed := doom(db, login)
			for _, obj := range []client.Object{db, login} {
				g.Expect(c.Update(ctx, obj)).To(Succeed())
			}
			g.Expect(c.Delete(ctx, doomed, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
			for _, obj := range []client.Object{db, login, doomed} {
				g.Eventually(func() error { return c.Get(ctx, client.ObjectKeyFromObject(obj), obj) }).Should(MatchError(apierrors.IsNotFound, "NotFound"))
			}
			g.Expect(os.ReadDir(dir)).To(BeEmpty())
		})
	}
}
