package main

import (
	"context"
	"errors"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

func TestExplore(t *testing.T) {
	cp.Explore(t, belaytest.Search{Config: cp.UserWith(t, "operator", "config/rbac/role.yaml"), Sample: 30}, func(tr *belaytest.Trial) {
		dir := t.TempDir()
		tr.Ledger(func() (names []string) {
			files, err := os.ReadDir(dir)
			tr.Must(err)
			for _, file := range files {
				names = append(names, file.Name())
			}
			return names
		})
		tr.Start(func(mgr ctrl.Manager) error { return (&Databases{server: wrapped{tr, directory{dir}}}).Setup(mgr) })

		db := &v1.Database{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1.DatabaseSpec{Login: "login", Size: 1}}
		tr.Create(db)
		tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}, StringData: map[string]string{"password": "x"}})
		tr.Edit(db, func() { db.Spec.Size = 2 })
		tr.Delete(db)
	})
}

// wrapped lets the calls to a server meet faults.
type wrapped struct {
	tr   *belaytest.Trial
	next server
}

func (w wrapped) call(ctx context.Context, what string, f func() error) error {
	err := w.tr.Call(ctx, what, f)
	if errors.Is(err, belaytest.ErrRefused) {
		return errBadLogin
	}
	return err
}

func (w wrapped) ensure(ctx context.Context, id string, size int, password []byte) error {
	return w.call(ctx, "ensure", func() error { return w.next.ensure(ctx, id, size, password) })
}

func (w wrapped) drop(ctx context.Context, id string, password []byte) error {
	return w.call(ctx, "drop", func() error { return w.next.drop(ctx, id, password) })
}

func (w wrapped) removeDNS(ctx context.Context, id string) error {
	return w.call(ctx, "removeDNS", func() error { return w.next.removeDNS(ctx, id) })
}
