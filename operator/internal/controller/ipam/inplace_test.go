package ipam_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

func inPlaceOf(t *testing.T, providers ...string) *world {
	w := newCluster(t, cp)
	w.Expect(cp.Grant(w.ctx, w.ns, inPlaceFile)).To(Succeed())
	w.opts.InPlaceOf = providers
	return w
}

// served creates a claim and its address as their provider leaves them.
func (w *world) served(name, ip string, pool client.Object, annotations map[string]string) (*claim, *ipamv1.IPAddress) {
	c := w.newClaim(name, pool)
	address := handMade(c, ip)
	c.Finalizers, c.Annotations, address.Finalizers = []string{upstream.ClaimFinalizer}, annotations, []string{upstream.AddressFinalizer}
	w.create(c, address)
	c.Status.AddressRef.Name = name
	w.Expect(w.client.Status().Update(w.ctx, c)).To(Succeed())
	return c, address
}

func TestTheInClusterProvidersKindsAreServedInPlace(t *testing.T) {
	t.Parallel()
	w := inPlaceOf(t, ipam.ProviderInCluster)
	spec := ipPool("", "", "10.0.0.2-10.0.0.9").Spec
	pool := &upstream.InClusterIPPool{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "pool"}, Spec: spec}
	tenant := &upstream.InClusterIPPool{ObjectMeta: metav1.ObjectMeta{Namespace: w.home, Name: "pool"}, Spec: spec}
	global := &upstream.GlobalInClusterIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: ipPool("", "", "10.0.1.0/24").Spec}
	w.create(pool, tenant, global)
	old, oldAddress := w.served("old", "10.0.0.2", pool, nil)
	stray, _ := w.served("stray", "10.0.9.9", pool, nil)
	// The Infoblox provider is still at work, with the same finalizers.
	others, othersAddress := w.served("others", "10.9.0.2", &upstream.InfobloxIPPool{ObjectMeta: pool.ObjectMeta}, nil)
	w.delete(others, othersAddress)
	w.start()

	c, elsewhere := w.claim("new", pool), w.newClaim("new", tenant)
	elsewhere.Namespace = w.home
	w.create(elsewhere)
	w.Expect(w.ips(old, c, elsewhere, w.claim("global", global))).To(HaveExactElements("10.0.0.2", "10.0.0.3", "10.0.0.2", "10.0.1.0"))
	address := w.bound(c)
	w.Expect(address.OwnerReferences).To(ContainElement(And(HaveField("APIVersion", "ipam.cluster.x-k8s.io/v1alpha2"), HaveField("Kind", "InClusterIPPool"))))
	hurry(w, func() (*v1alpha1.IPAddressCounts, error) { err := w.get(pool); return pool.Status.IPAddresses, err }).
		Should(Equal(&v1alpha1.IPAddressCounts{Total: 8, Used: 3, Free: 6, OutOfRange: 1}))
	w.Expect([][]string{c.Finalizers, old.Finalizers, address.Finalizers, pool.Finalizers}).To(HaveExactElements(
		ConsistOf(upstream.ClaimFinalizer), ConsistOf(upstream.ClaimFinalizer), ConsistOf(upstream.AddressFinalizer), ConsistOf(upstream.PoolFinalizer)))

	w.delete(pool, oldAddress, stray, c)
	w.expectGone(stray, c, address)
	w.Consistently(w.get).WithArguments(pool).Should(Succeed())
	w.Expect(w.get(oldAddress)).To(Succeed())
	w.delete(old)
	w.expectGone(old, oldAddress, pool)
	w.Expect(w.get(others)).To(Succeed())
	w.Expect(w.get(othersAddress)).To(Succeed())
}

func TestTwoGlobalPoolsOfTheirsShareNoAddress(t *testing.T) {
	t.Parallel()
	w := inPlaceOf(t, ipam.ProviderInCluster)
	spec := ipPool("", "", "10.0.0.2-10.0.0.9").Spec
	a := &upstream.GlobalInClusterIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns + "-a", Labels: w.labels()}, Spec: spec}
	b := &upstream.GlobalInClusterIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns + "-b", Labels: w.labels()}, Spec: spec}
	here, elsewhere := w.newClaim("c", a), w.newClaim("c", b)
	elsewhere.Namespace = w.home
	w.create(a, b, here, elsewhere)
	w.start()
	w.Expect(w.ips(here, elsewhere)).To(ConsistOf("10.0.0.2", "10.0.0.3"))
}

func TestAGlobalPoolStopsAfterAMoveOfClaimsThatItNeverServed(t *testing.T) {
	t.Parallel()
	w := inPlaceOf(t, ipam.ProviderInCluster)
	pool := &upstream.GlobalInClusterIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: ipPool("", "", "10.0.0.0/24").Spec}
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "prod"}, Spec: clusterv1.ClusterSpec{Paused: new(true)}}
	old := w.newClaim("old", pool)
	address := handMade(old, "10.0.0.2")
	old.Labels = map[string]string{clusterv1.ClusterNameLabel: cluster.Name}
	address.Labels = old.Labels
	w.create(pool, cluster, old, address)
	w.start()
	annotations := func() (map[string]string, error) { err := w.get(pool); return pool.Annotations, err }
	hurry(w, annotations).Should(HaveKey("belay.dev/pool-addresses"))

	w.lose(old)
	w.delete(cluster)
	hurry(w, annotations).Should(HaveKey("belay.dev/pool-stopped"))
	w.expectReason(w.claim("new", pool), "PoolNotReady", "claims have vanished")
}

func TestAPrefixPoolHandsOutSubnets(t *testing.T) {
	t.Parallel()
	w := inPlaceOf(t, ipam.ProviderInCluster)
	spec := upstream.PrefixPoolSpec{Prefixes: []string{"fd00::/62"}, Gateway: "fd00::1", ExcludedPrefixes: []string{"fd00:0:0:1::7"}}
	pool := &upstream.InClusterPrefixPool{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "pool"}, Spec: spec}
	global := &upstream.GlobalInClusterPrefixPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: spec}
	hosts := ipPool(w.ns, "hosts", "fd00:0:0:2::5")
	hosts.Spec.Prefix, hosts.Spec.Gateway = 64, ""
	w.create(pool, global, hosts)
	w.start()
	host := w.claim("host", hosts)
	w.bound(host)
	w.Expect(w.bound(w.claim("a", pool)).Spec).To(And(HaveField("Address", "fd00::"), HaveField("Prefix", HaveValue(BeEquivalentTo(64))), HaveField("Gateway", "fd00::1")))
	w.Expect(w.ips(w.claim("b", global))).To(ConsistOf("fd00:0:0:3::"))
	c := w.claim("c", pool)
	w.expectReason(c, "PoolExhausted", "")
	w.delete(host)
	w.Expect(w.ips(c)).To(ConsistOf("fd00:0:0:2::"))
	w.expectReason(w.claim("host-2", hosts), "PoolExhausted", "")
	hurry(w, func() (*v1alpha1.IPAddressCounts, error) { err := w.get(pool); return pool.Status.IPAddresses, err }).
		Should(Equal(&v1alpha1.IPAddressCounts{Total: 3, Used: 2}))
}

func TestTheInfobloxProvidersKindsAreServedInPlace(t *testing.T) {
	t.Parallel()
	w := inPlaceOf(t, ipam.ProviderInfoblox).withGrid(infoblox.Options{})
	instance := &upstream.InfobloxInstance{ObjectMeta: w.instance.ObjectMeta, Spec: w.instance.Spec}
	newPool := func(name, network string) *upstream.InfobloxIPPool {
		like := gridPool(w.ns, name, instance.Name, infoblox.Zone, network)
		return &upstream.InfobloxIPPool{ObjectMeta: like.ObjectMeta, Spec: like.Spec}
	}
	pool, v6 := newPool("pool", large), newPool("v6", six)
	w.create(w.secret, instance, pool, v6)
	w.grid.Load(simRecord("m1.example.test", "", "10.0.1.1"))
	old, _ := w.served("old", "10.0.1.1", pool, map[string]string{"ipam.cluster.x-k8s.io/hostname": "m1.example.test"})
	w.start()
	w.bound(old)
	w.Expect(w.grid.Calls("record:host")).To(BeEmpty())

	sibling, c := w.named("sibling", "m1", v6), w.newClaim("new", pool)
	c.OwnerReferences = []metav1.OwnerReference{{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Machine", Name: "m2", UID: "m2"}}
	w.create(c)
	w.ips(sibling, c)
	w.Expect(w.grid.Records()).To(ConsistOf("m1.example.test 10.0.1.1 2001:db8::1", "m2.example.test 10.0.1.2"))
	w.Expect(c.Annotations).To(HaveKeyWithValue("ipam.cluster.x-k8s.io/hostname", "m2.example.test"))
	w.Expect(sibling.Annotations).To(HaveKeyWithValue("ipam.cluster.x-k8s.io/hostname", "m1.example.test"))
	w.expectReady(pool, &pool.Status.Conditions, "Reconciled", "")
	w.expectReady(instance, &instance.Status.Conditions, "Reconciled", "")
	w.Expect(w.get(w.secret)).To(Succeed())
	w.Expect([][]string{pool.Finalizers, instance.Finalizers, w.secret.Finalizers}).To(HaveExactElements(ConsistOf(upstream.PoolFinalizer), BeEmpty(), BeEmpty()))

	w.delete(old, c)
	w.expectGone(old, c)
	w.Expect(w.grid.Records()).To(ConsistOf("m1.example.test 2001:db8::1"))
	w.delete(sibling, pool, v6)
	w.expectGone(sibling, pool, v6)
	w.Expect(w.grid.Records()).To(BeEmpty())
}

// A Lease is seen from every namespace, so this test runs before the others.
func TestAProviderThatIsAtWorkIsNotReplaced(t *testing.T) {
	w := inPlaceOf(t, ipam.ProviderInCluster)
	setUp := func() (ctrl.Manager, error) {
		mgr, err := ctrl.NewManager(w.config, ctrl.Options{
			Scheme: scheme, Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
			Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{w.home: {}}},
		})
		w.Expect(err).NotTo(HaveOccurred())
		return mgr, ipam.Setup(mgr, w.opts)
	}
	refusal := func() error { _, err := setUp(); return err }
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: upstream.LeaseName}}
	renew := func(holder string, at time.Time) {
		w.patch(lease, `{"spec":{"holderIdentity":%q,"leaseDurationSeconds":600,"renewTime":%q}}`, holder, at.UTC().Format(metav1.RFC3339Micro))
	}
	hooks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "validation.inclusterippool.ipam.cluster.x-k8s.io", ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:1")}, // it has no rules
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}}
	w.create(lease, hooks)
	defer w.delete(lease, hooks)

	renew("capi-ipam-in-cluster-controller-manager-0_1", time.Now())
	w.Eventually(refusal).Should(MatchError(And(ContainSubstring("Scale its Deployment to zero"), ContainSubstring("kubectl delete validatingwebhookconfiguration/theirs"))))
	renew("renamed-0_1", time.Now())
	w.Expect(refusal()).To(MatchError(ContainSubstring("renamed-0_1 holds the Lease")))
	renew("capi-ipam-infoblox-controller-manager-0_1", time.Now())
	w.Expect(refusal()).To(Succeed())
	renew("capi-ipam-in-cluster-controller-manager-0_1", time.Now().Add(-time.Hour))
	mgr, err := setUp()
	w.Expect(err).NotTo(HaveOccurred())

	renew("capi-ipam-in-cluster-controller-manager-0_2", time.Now())
	ctx, cancel := context.WithTimeout(w.ctx, time.Minute)
	defer cancel()
	w.Expect(mgr.Start(ctx)).To(MatchError(ContainSubstring("0_2 holds the Lease")))
}
