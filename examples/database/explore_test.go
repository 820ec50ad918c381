package main

import (
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

func TestExplore(t *testing.T) {
	cp.Explore(t, belaytest.Search{Config: cp.UserWith(t, "operator", "config/rbac/role.yaml")}, func(tr *belaytest.Trial) {
		dir := t.TempDir()
		tr.Ledger(func() (names []string) {
			files, err := os.ReadDir(dir)
			tr.Must(err)
			for _, file := range files {
				names = append(names, file.Name())
			}
			return names
		})
		tr.Start(func(mgr ctrl.Manager) error { return (&Databases{server: server{dir}}).Setup(mgr) })

		db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1.DatabaseSpec{Login: "login", Size: 1}}
		tr.Create(db)
		tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}, StringData: map[string]string{"password": "x"}})
		tr.Edit(db, func() { db.Spec.Size = 2 })
		tr.Delete(db)
	})
}
