package main

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/webapp/api/v1"
)

var cp *belaytest.ControlPlane

func TestMain(m *testing.M) {
	utilruntime.Must(v1.AddToScheme(scheme.Scheme))
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"config/crd"}, Controllers: []string{"garbagecollector", "namespace"}})
}

func TestTheMigrationComesFirst(t *testing.T) {
	app := &v1.WebApp{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop", UID: "1"}, Spec: v1.WebAppSpec{Image: "shop:1"}}
	result := belaytest.Run(t.Context(), fake.NewFakeClient(), app, reconcile)
	if want := "waiting for jobs.batch/prod/shop-migrate: it has not finished"; result.Message != want {
		t.Fatalf("got %+v", result)
	}
}

func TestExplore(t *testing.T) {
	cp.Explore(t, belaytest.Search{Config: cp.UserWith(t, "operator", "config/rbac/role.yaml"), Sample: 16}, func(tr *belaytest.Trial) {
		tr.Simulate(belaytest.Workloads)
		tr.Start(setup)

		app := &v1.WebApp{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1.WebAppSpec{Image: "shop:1", MinAvailable: 1}}
		tr.Create(app)
		tr.Edit(app, func() { app.Spec.Image = "shop:2" })
		tr.Edit(app, func() { app.Spec.MinAvailable, app.Spec.Config = 0, map[string]string{"COLOUR": "green"} })
		tr.Delete(app)
	})
}
