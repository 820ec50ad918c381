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

// explore gives the scenario a cloud with one pool, and a controller that has started.
func explore(t *testing.T, sample int, scenario func(tr *belaytest.Trial, cloud *okeapi.Server, pool string)) {
	t.Helper()
	g, scheme, config := NewWithT(t), runtime.NewScheme(), filepath.Join(t.TempDir(), "config")
	g.Expect(oke.AddToScheme(scheme)).To(Succeed())
	g.Expect(okeapi.WriteConfig(config)).To(Succeed())
	// An outside change shows at the next refresh, so a step needs more than that minute.
	cp.Explore(t, belaytest.Search{Scheme: scheme, Config: cp.UserWith(t, t.Name(), role), Sample: sample, Quiet: 90 * time.Second}, func(tr *belaytest.Trial) {
		cloud := okeapi.Start(tr.Clock.Now)
		tr.Cleanup(cloud.Close)
		id := cloud.AddPool("explored", 2)
		tr.Start(func(mgr ctrl.Manager) error {
			return oke.Setup(mgr, oke.Options{ConfigFile: config, Endpoint: cloud.URL, Transport: tr.Transport(cloud.Transport())})
		})
		scenario(tr, cloud, id)
	})
}

func TestExplore(t *testing.T) {
	explore(t, 8, func(tr *belaytest.Trial, cloud *okeapi.Server, id string) {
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

func TestExplorePoolsByTag(t *testing.T) {
	explore(t, 4, func(tr *belaytest.Trial, cloud *okeapi.Server, id string) {
		tags := map[string]string{"autoscale": "yes"}
		cloud.Edit(id, func(p *okeapi.Pool) { p.Tags = tags })
		tr.Create(&v1alpha1.OKENodePoolDiscovery{ObjectMeta: metav1.ObjectMeta{Name: tr.Namespace}, Spec: v1alpha1.OKENodePoolDiscoverySpec{
			CompartmentID: okeapi.Compartment, ClusterID: okeapi.Cluster, Tags: tags, MaxSize: 5,
		}})
		tr.Do("the pool loses its tag", func() error {
			cloud.Edit(id, func(p *okeapi.Pool) { p.Tags = nil })
			return nil
		})
	})
}
