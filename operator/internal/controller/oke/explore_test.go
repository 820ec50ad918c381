package oke_test

import (
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/oke"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

func TestExplore(t *testing.T) {
	g, scheme, config := NewWithT(t), runtime.NewScheme(), filepath.Join(t.TempDir(), "config")
	g.Expect(oke.AddToScheme(scheme)).To(Succeed())
	g.Expect(okeapi.WriteConfig(config)).To(Succeed())
	// An outside change shows at the next refresh, so a step needs more than that minute.
	cp.Explore(t, belaytest.Search{Scheme: scheme, Config: cp.UserWith(t, t.Name(), role), Sample: 8, Quiet: 90 * time.Second}, func(tr *belaytest.Trial) {
		cloud := okeapi.Start(tr.Clock.Now)
		tr.Cleanup(cloud.Close)
		id := cloud.AddPool("explored", 2)
		tr.Start(func(mgr ctrl.Manager) error {
			return oke.Setup(mgr, oke.Options{ConfigFile: config, Endpoint: cloud.URL, Transport: tr.Transport(cloud.Transport())})
		})

		pool := &nodePool{ObjectMeta: metav1.ObjectMeta{Name: tr.Namespace}, Spec: v1alpha1.OKENodePoolSpec{NodePoolID: id, MaxSize: 5}}
		tr.Create(pool)
		tr.Do("someone resizes the pool", func() error {
			cloud.Edit(id, func(p *okeapi.Pool) { p.Resize(3) })
			cloud.Settle(id)
			return nil
		})
		tr.Edit(pool, func() { pool.Spec.MaxSize = 10 })
	})
}
