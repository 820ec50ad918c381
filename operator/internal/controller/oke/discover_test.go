package oke_test

import (
	"context"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

// It runs alone, since every world's controller would act on its object.
func TestPoolsAreOfferedByTag(t *testing.T) {
	w := startWorld(t, func(w *world) { w.pools, _ = labels.Parse("!world") })
	t.Cleanup(func() {
		w.stop()
		w.Expect(w.client.DeleteAllOf(context.Background(), &v1alpha1.OKENodePoolDiscovery{})).To(Succeed())
		w.Expect(w.client.DeleteAllOf(context.Background(), &nodePool{}, client.MatchingLabelsSelector{Selector: w.pools})).To(Succeed())
	})
	add := func(name string, tags ...string) string {
		id := w.oke.AddPool(w.name+name, 1)
		w.oke.Edit(id, func(p *okeapi.Pool) {
			p.Tags = map[string]string{"autoscale": "yes", "ops.team": "a"}
			for i := 0; i < len(tags); i += 2 {
				p.Tags[tags[i]] = tags[i+1]
			}
		})
		return id
	}
	plain, sized, mistyped, owned, deleted := add("plain"), add("sized", "minSize", "1", "maxSize", "7"), add("typo", "maxSize", "ten"), add("owned"), add("deleted")
	add("foreign", "ops.team", "b")
	w.oke.Edit(deleted, func(p *okeapi.Pool) { p.State = okeapi.Deleted })
	byHand := w.object("by-hand", owned)
	byHand.Labels = nil

	discovery := &v1alpha1.OKENodePoolDiscovery{ObjectMeta: metav1.ObjectMeta{Name: w.name}, Spec: v1alpha1.OKENodePoolDiscoverySpec{
		CompartmentID: okeapi.Compartment, ClusterID: okeapi.Cluster, Tags: map[string]string{"autoscale": "yes", "ops.team": "a"}, MaxSize: 3,
	}}
	w.Expect(w.client.Create(w.ctx, discovery)).To(Succeed())
	status := func() v1alpha1.OKENodePoolDiscoveryStatus {
		var latest v1alpha1.OKENodePoolDiscovery
		w.Expect(w.client.Get(w.ctx, client.ObjectKeyFromObject(discovery), &latest)).To(Succeed())
		return latest.Status
	}
	limits := func() map[string][2]int32 {
		var list v1alpha1.OKENodePoolList
		w.Expect(w.client.List(w.ctx, &list, client.MatchingLabels{"belay.dev/discovered-by": w.name})).To(Succeed())
		found := map[string][2]int32{}
		for _, p := range list.Items {
			found[p.Spec.NodePoolID] = [2]int32{p.Spec.MinSize, p.Spec.MaxSize}
		}
		return found
	}
	w.Eventually(w.groups).Should(ContainElements(plain, sized, owned))
	w.Expect(limits()).To(Equal(map[string][2]int32{plain: {0, 3}, sized: {1, 7}, owned: {0, 3}}))

	w.Expect(w.client.Create(w.ctx, byHand)).To(Succeed())
	inTime(w, status).Should(And(HaveField("Pools", 2), HaveField("Skipped", ConsistOf(
		owned+": okenodepools/"+byHand.Name+" offers it", mistyped+`: its tag maxSize is "ten", which is no number of nodes`))))
	w.await(byHand, ready)

	w.oke.Edit(plain, func(p *okeapi.Pool) { delete(p.Tags, "autoscale") })
	inTime(w, limits).Should(And(HaveLen(1), HaveKey(sized)))

	w.oke.Inject(okeapi.Fault{Operation: okeapi.ListNodePools, Status: http.StatusNotFound})
	inTime(w, status).Should(HaveField("Conditions", ContainElement(HaveField("Message", ContainSubstring("ListNodePools: 404")))))
	w.Expect(limits()).To(HaveKey(sized), "a list that fails withdraws no pool")
}
