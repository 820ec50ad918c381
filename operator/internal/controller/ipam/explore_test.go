package ipam_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

// search ignores a claim's note of an address that it gave up, which only a fault leads to.
func (w *world) search() belaytest.Search {
	return belaytest.Search{Scheme: scheme, Config: w.config, Sample: 8, Ignore: []string{"metadata.annotations.belay.dev/gives-way"}}
}

func startTrial(tr *belaytest.Trial, secrets string) {
	tr.Invariant(func() error {
		var addresses ipamv1.IPAddressList
		err := tr.Client.List(tr.Context(), &addresses, client.InNamespace(tr.Namespace))
		seen := map[string]bool{}
		for _, address := range addresses.Items {
			if seen[address.Spec.Address] {
				return fmt.Errorf("%s is handed out twice", address.Spec.Address)
			}
			seen[address.Spec.Address] = true
		}
		return err
	})
	tr.Start(func(mgr ctrl.Manager) error {
		return ipam.Setup(mgr, ipam.Options{Namespace: secrets, WatchNamespaces: []string{tr.Namespace}, WrapTransport: tr.Transport})
	})
}

func TestExploreInCluster(t *testing.T) {
	w := newCluster(t, cp)
	cp.Explore(t, w.search(), func(tr *belaytest.Trial) {
		startTrial(tr, w.home)
		tr.Create(ipPool("", "pool", "10.0.0.2"))
		first := capi.Claim("", "first", "IPPool", "pool")
		tr.Create(first)
		tr.Create(capi.Claim("", "waiting", "IPPool", "pool"))
		tr.Delete(first)
	})
}

func TestExploreInfoblox(t *testing.T) {
	w := newCluster(t, cp)
	// Each run has its Secret in its own namespace, whose deletion it must outlive.
	named := metav1.ObjectMeta{Name: w.home}
	w.create(&rbacv1.ClusterRole{ObjectMeta: named, Rules: w.secretsRole().Rules}, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: w.ns}},
	})
	cp.Explore(t, w.search(), func(tr *belaytest.Trial) {
		grid := infoblox.Start(infoblox.Options{Networks: []string{large}})
		tr.Cleanup(grid.Close)
		tr.Ledger(grid.Records)
		instance, secret := grid.Instance(tr.Namespace, tr.Namespace)
		startTrial(tr, tr.Namespace)
		tr.Create(secret)
		tr.Create(instance)
		tr.Create(gridPool("", "pool", instance.Name, infoblox.Zone, large))
		claims := []*claim{capi.Claim("", "eth0", "InfobloxIPPool", "pool"), capi.Claim("", "eth1", "InfobloxIPPool", "pool")}
		for _, c := range claims {
			c.Annotations = map[string]string{"ipam.cluster.x-k8s.io/hostname": "m1"}
			tr.Create(c)
		}
		tr.Delete(claims[0])
	})
}
