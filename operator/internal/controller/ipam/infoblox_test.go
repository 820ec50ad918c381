package ipam_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

const small, large, six = "10.0.0.0/30", "10.0.1.0/24", "2001:db8::/64"

type gridWorld struct {
	*world
	grid     *infoblox.Grid
	instance *v1alpha1.InfobloxInstance
	secret   *corev1.Secret
}

// withGrid starts a grid. Its instance and Secret are not created yet.
func (w *world) withGrid(opts infoblox.Options) gridWorld {
	opts.Networks = []string{small, large, six}
	g := gridWorld{world: w, grid: infoblox.Start(opts)}
	w.t.Cleanup(g.grid.Close)
	g.instance, g.secret = g.grid.Instance(w.ns, w.home)
	g.instance.Labels = w.labels()
	return g
}

func newGridWorld(t *testing.T, opts infoblox.Options) gridWorld {
	w := newWorld(t).withGrid(opts)
	w.create(w.secret, w.instance)
	return w
}

func gridPool(namespace, name, instance, zone string, networks ...string) *v1alpha1.InfobloxIPPool {
	pool := &v1alpha1.InfobloxIPPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.InfobloxIPPoolSpec{Instance: v1alpha1.InfobloxReference{Name: instance}, DNSZone: zone},
	}
	for _, network := range networks {
		pool.Spec.Subnets = append(pool.Spec.Subnets, v1alpha1.InfobloxSubnet{CIDR: network})
	}
	return pool
}

func (w gridWorld) pool(name, zone string, networks ...string) *v1alpha1.InfobloxIPPool {
	w.t.Helper()
	pool := gridPool(w.ns, name, w.instance.Name, zone, networks...)
	w.create(pool)
	belaytest.Expect(w.t, w.client, pool).ToBeReady()
	return pool
}

func simRecord(name, comment string, addresses ...string) infoblox.Record {
	record := infoblox.Record{Name: name, Comment: comment, DNS: strings.HasSuffix(name, infoblox.Zone)}
	for _, address := range addresses {
		record.Addresses = append(record.Addresses, netip.MustParseAddr(address))
	}
	return record
}

// named creates a claim with a host name.
func (w *world) named(name, host string, pool client.Object) *claim {
	c := w.newClaim(name, pool)
	c.Annotations = map[string]string{"ipam.cluster.x-k8s.io/hostname": host}
	w.create(c)
	return c
}

// hurry moves the clock past backoffs and cool-downs while a test waits for read.
func hurry[T any](w *world, read func() (T, error)) AsyncAssertion {
	return w.Eventually(func() (T, error) {
		w.clock.Advance(5 * time.Second)
		return read()
	})
}

func TestTwoCallsForANewClaimAndNoneForABoundOne(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{FullIsConflict: true})
	pool := w.pool("pool", "", small)
	a := w.claim("a", pool)
	w.Expect(w.bound(a).Spec).To(And(HaveField("Address", "10.0.0.1"), HaveField("Prefix", HaveValue(BeEquivalentTo(30)))))
	w.Expect(w.grid.Calls("record:host")).To(HaveExactElements("GET record:host", "POST record:host"))
	b := w.claim("b", pool)
	w.bound(b)
	c := w.claim("c", pool)
	w.expectReason(c, "PoolExhausted", "")
	w.delete(a)
	w.Expect(w.ips(c)).To(ConsistOf("10.0.0.1"))

	w.patch(pool, `{"spec":{"subnets":[{"cidr":%q},{"cidr":%q,"gateway":"10.0.1.1"}]}}`, small, large)
	d := w.claim("d", pool)
	w.Expect(w.bound(d).Spec).To(And(HaveField("Address", "10.0.1.2"), HaveField("Gateway", "10.0.1.1")))
	before := len(w.grid.Calls("record:host"))
	w.bound(w.claim("e", pool))
	w.Expect(w.grid.Calls("record:host")).To(HaveLen(before+2), "the full subnet and the gateway are remembered")

	w.stop()
	b.Status = claim{}.Status
	w.Expect(w.client.Status().Update(w.ctx, b)).To(Succeed())
	w.start()
	w.bound(b)
	w.Consistently(w.grid.Calls).WithArguments("record:host").Should(HaveLen(before + 2))
	w.Expect(w.grid.Records()).To(ConsistOf("b 10.0.0.2", "c 10.0.0.1", "d 10.0.1.2", "e 10.0.1.3"))
}

func TestAMachinesClaimsShareARecordButNoAddress(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{UUIDs: true, ClientCertificate: true})
	v4, v6 := w.pool("v4", infoblox.Zone, large), w.pool("v6", infoblox.Zone, six)
	// The owner's kind is not installed, so the garbage collector leaves these alone.
	machine := []metav1.OwnerReference{{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Machine", Name: "m1", UID: "m1"}}
	// A claim stands in for an infrastructure machine, as a kind that the role may read.
	between := w.newClaim("between", v4)
	between.Spec.PoolRef.Kind, between.OwnerReferences = "Other", machine
	w.create(between)
	a, b, c := w.newClaim("a", v4), w.newClaim("b", v6), w.newClaim("c", v4)
	a.OwnerReferences, b.OwnerReferences = machine, machine
	c.OwnerReferences = []metav1.OwnerReference{{APIVersion: "ipam.cluster.x-k8s.io/v1beta2", Kind: "IPAddressClaim", Name: between.Name, UID: between.UID}}
	w.create(a, b, c)
	w.Expect(w.ips(a, b, c)).To(ConsistOf("10.0.1.1", "10.0.1.2", "2001:db8::1"))
	w.Expect(w.grid.Records()).To(ConsistOf("m1.example.test 10.0.1.1 10.0.1.2 2001:db8::1"))
	w.delete(a, b)
	w.expectGone(a, b)
	w.Expect(w.grid.Records()).To(ConsistOf("m1.example.test " + w.ips(c)[0]))
	w.delete(c)
	w.expectGone(c)
	w.Expect(w.grid.Records()).To(BeEmpty())

	w.grid.Load(simRecord("taken.example.test", "the printer", "10.0.1.1"))
	d := w.claim("d", v4)
	w.expectReason(d, "AllocationFailed", "no Machine owns")
	w.patch(d, `{"metadata":{"annotations":{"ipam.cluster.x-k8s.io/hostname":"taken"}}}`)
	hurry(w.world, w.condition(d, &d.Status.Conditions, belay.ConditionReady)).Should(ContainSubstring("someone else's"))
	w.delete(d)
	w.expectGone(d)
	w.Expect(w.grid.Records()).To(ConsistOf("taken.example.test 10.0.1.1"))
}

func TestANamesakeIsNeverAdoptedOrDeleted(t *testing.T) {
	for name, unique := range map[string]bool{"names repeat": false, "names are unique": true} {
		t.Run(name, func(t *testing.T) {
			w := newGridWorld(t, infoblox.Options{UniqueNames: unique})
			a := w.claim("a", w.pool("pool", "", large))
			w.bound(a)
			pool := gridPool(w.home, "pool", w.instance.Name, "", large)
			copied := w.newClaim("a", pool)
			copied.Namespace, copied.Annotations = w.home, a.Annotations
			w.create(pool, copied)
			if unique {
				w.expectReason(copied, "AllocationFailed", "someone else's")
			} else {
				w.Expect(w.ips(copied)).To(ConsistOf("10.0.1.2"))
			}
			w.delete(copied)
			w.expectGone(copied)
			w.Expect(w.grid.Records()).To(ConsistOf("a 10.0.1.1"))
		})
	}
}

func TestARecordIsReleasedWhateverBecameOfItsReply(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{})
	pool := w.pool("pool", "", large)
	w.grid.Intercept(func(reply http.ResponseWriter, req *http.Request, serve http.HandlerFunc) {
		switch {
		case len(w.grid.Records()) > 0:
			http.NotFound(reply, req) // a proxy's, which proves nothing
		case req.Method == http.MethodPost:
			serve(httptest.NewRecorder(), req)
			reply.WriteHeader(http.StatusBadGateway)
		default:
			serve(reply, req)
		}
	})
	a := w.claim("a", pool)
	w.expectReason(a, "AllocationFailed", "infoblox: ")
	hurry(w.world, w.condition(w.instance, &w.instance.Status.Conditions, belay.ConditionReady)).Should(HavePrefix("Reconciled"))
	w.delete(w.secret, a, pool, w.instance)
	hurry(w.world, w.condition(a, &a.Status.Conditions, belay.ConditionReady)).Should(ContainSubstring("404"))
	w.Consistently(w.get).WithArguments(a).Should(Succeed())
	w.Expect(w.get(w.instance)).To(Succeed())

	w.grid.Intercept(nil)
	w.clock.Advance(20 * time.Minute)
	hurry(w.world, func() ([]string, error) { return w.grid.Records(), nil }).Should(BeEmpty())
	w.expectGone(a, pool, w.instance, w.secret)
	w.Expect(w.grid.Calls("POST")).To(HaveLen(1))
}

func TestAMovedClaimKeepsAndLaterReleasesItsRecord(t *testing.T) {
	t.Parallel()
	w := newCluster(t, cp).withGrid(infoblox.Options{})
	lines := make(chan string, 100)
	w.manager.Logger = funcr.New(func(_, line string) {
		if strings.Contains(line, "an address") {
			lines <- line
		}
	}, funcr.Options{})
	w.start()
	w.instance.Spec.DisableTLSVerification, w.instance.Spec.CustomCAPath = true, "/no/such/file"
	delete(w.secret.Data, "ca.crt")
	w.create(w.secret, w.instance)
	pool := w.pool("pool", "", large)
	a := w.claim("a", pool)
	address := w.bound(a)
	w.Expect(lines).To(Receive(MatchRegexp("Reserved.*10.0.1.1")))
	w.patch(a, `{"metadata":{"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}}}`)
	w.delete(a, address)
	w.expectGone(a, address)
	w.Expect(w.grid.Records()).To(HaveLen(1))

	a = w.newClaim("a", pool)
	moved := handMade(a, address.Spec.Address)
	moved.Annotations = address.Annotations
	w.create(moved, a)
	w.bound(a)
	w.Expect(w.grid.Calls("record:host")).To(HaveLen(2))
	w.delete(a)
	w.expectGone(a)
	w.Expect(w.grid.Records()).To(BeEmpty())
	w.Expect(lines).To(Receive(MatchRegexp("Released.*10.0.1.1")))
	w.Expect(lines).To(BeEmpty())
}

func TestDeletingANamespaceLeavesNothingInTheGrid(t *testing.T) {
	cp.NeedControllers(t)
	w := newGridWorld(t, infoblox.Options{})
	pool, local := w.pool("pool", "", small), w.world.pool("local", "10.0.5.0/24")
	w.ips(w.claim("a", pool), w.claim("b", pool), w.claim("c", local))
	w.expectReason(w.claim("waiting", pool), "PoolExhausted", "")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.ns}}
	w.delete(namespace)
	w.expectGone(namespace)
	w.Expect(w.grid.Records()).To(BeEmpty())
}

func TestAPoolSaysWhatIsWrongWithItsGrid(t *testing.T) {
	w := newWorld(t).withGrid(infoblox.Options{})
	pool := gridPool(w.ns, "pool", w.instance.Name, infoblox.Zone, "10.0.0.5/24")
	pool.Spec.NetworkView, pool.Spec.DNSView = "other", "other"
	expect := func(text string) {
		t.Helper()
		hurry(w.world, w.condition(pool, &pool.Status.Conditions, belay.ConditionReady)).Should(And(MatchRegexp(text), Not(ContainSubstring("wrong-password"))))
	}
	ca := filepath.Join(t.TempDir(), "ca.crt")
	w.Expect(os.WriteFile(ca, w.secret.Data["ca.crt"], 0o600)).To(Succeed())
	w.secret.Data = map[string][]byte{"username": []byte(infoblox.Username), "password": []byte("wrong-password")}

	w.create(pool)
	expect(`InvalidPool: spec.subnets\[0\].cidr`)
	w.patch(pool, `{"spec":{"subnets":[{"cidr":"10.9.0.0/24"}]}}`)
	expect("infobloxinstances.*not found")
	w.create(w.instance)
	expect("secrets/.*not found")
	w.create(w.secret)
	expect("unknown authority")
	w.patch(w.instance, `{"spec":{"customCAPath":%q}}`, ca+".missing")
	expect("InvalidInstance: .*customCAPath")
	w.Expect(w.grid.Calls("")).To(BeEmpty(), "no login goes to a grid that is not verified")
	w.patch(w.instance, `{"spec":{"customCAPath":%q}}`, ca)
	expect("AuthenticationFailed: .*401")
	w.patch(w.secret, `{"stringData":{"password":%q}}`, infoblox.Password)
	expect("NetworkViewNotFound")
	w.patch(pool, `{"spec":{"networkView":null}}`)
	expect("DNSViewNotFound")
	w.patch(pool, `{"spec":{"dnsView":null}}`)
	expect("NetworkNotFound")
	w.expectReason(w.claim("a", pool), "PoolNotReady", "NetworkNotFound")
	w.patch(pool, `{"spec":{"subnets":[{"cidr":%q}]}}`, large)
	expect("Reconciled")
	hurry(w.world, w.condition(w.instance, &w.instance.Status.Conditions, belay.ConditionReady)).Should(HavePrefix("Reconciled"))
}

func TestAClaimThatARestoreTookBackFindsItsRecordAgain(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{})
	a := w.claim("a", w.pool("pool", "", large))
	address := w.bound(a)
	w.stop()
	w.patch(address, dropFinalizers)
	w.delete(address)
	w.patch(a, `{"metadata":{"annotations":null}}`)
	a.Status = claim{}.Status
	w.Expect(w.client.Status().Update(w.ctx, a)).To(Succeed())
	w.start()
	w.Eventually(w.get).WithArguments(address).Should(Succeed())
	w.Expect(w.grid.Records()).To(ConsistOf("a 10.0.1.1"))
}

func TestTheGridCannotHandOutAnAddressThatARestoreBroughtBack(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{})
	pool := w.pool("pool", "", large)
	restored := w.newClaim("restored", pool)
	w.create(handMade(restored, "10.0.1.1"), restored)
	w.bound(restored)
	a := w.claim("a", pool)
	w.Eventually(w.condition(a, &a.Status.Conditions, belay.ConditionReady)).ShouldNot(BeEmpty())
	w.Expect(a.Status.AddressRef.Name).To(BeEmpty())
	w.expectReason(a, "AllocationFailed", "10.0.1.1")
	w.Expect(w.ips(w.claim("b", pool))).To(ConsistOf("10.0.1.2"))
	w.delete(restored)
	w.Expect(w.ips(a)).To(ConsistOf("10.0.1.1"))
}

func TestARecordOfTheOldProviderIsAdoptedAndReleased(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{})
	pool, v6 := w.pool("pool", infoblox.Zone, large), w.pool("v6", infoblox.Zone, six)
	w.grid.Load(
		simRecord("m1.example.test", "", "10.0.1.11", "2001:db8::11"), simRecord("m2.example.test", "", "10.0.1.12"), simRecord("m3.example.test", "", "10.0.1.13"),
		simRecord("elsewhere.example.test", "", "10.9.9.9"), simRecord("held.example.test", "", "10.0.1.14"),
	)
	m1, m2 := w.named("m1", "m1", pool), w.named("m2", "m2.example.test", pool)
	w.Expect(w.ips(m1, m2)).To(HaveExactElements("10.0.1.11", "10.0.1.12"))
	second := w.named("m1-eth1", "m1", pool)
	w.Expect(w.ips(second)).To(ConsistOf("10.0.1.1"))
	m1v6 := w.named("m1-v6", "m1", v6)
	w.Expect(w.ips(m1v6)).To(ConsistOf("2001:db8::11"), "an address can be adopted after a sibling has added one")

	t.Log("A claim that comes with its IPAddress takes no call until it goes.")
	calls := len(w.grid.Calls("record:host"))
	w.create(handMade(w.newClaim("m3", pool), "10.0.1.13"))
	m3 := w.named("m3", "m3.example.test.", pool)
	w.Expect(w.ips(m3)).To(ConsistOf("10.0.1.13"))
	w.Expect(w.grid.Calls("record:host")).To(HaveLen(calls))

	t.Log("A record outside the pool is a stranger's, and so is one whose address an IPAddress has.")
	holder := handMade(w.newClaim("holder", pool), "10.0.1.14")
	holder.Spec.PoolRef.APIGroup = "example.com"
	w.create(holder)
	m3v6 := w.named("m3-v6", "m3", v6)
	w.Expect(w.ips(m3v6)).To(ConsistOf("2001:db8::1"))
	elsewhere, held := w.named("elsewhere", "elsewhere", pool), w.named("held", "held", pool)
	w.expectReason(elsewhere, "AllocationFailed", "someone else's")
	w.expectReason(held, "AllocationFailed", "someone else's")

	w.delete(m1, m2, m3, elsewhere, held)
	w.expectGone(m1, m2, m3, elsewhere, held)
	w.Expect(w.grid.Records()).To(ConsistOf("m1.example.test 10.0.1.1 2001:db8::11", "m3.example.test 2001:db8::1", "elsewhere.example.test 10.9.9.9", "held.example.test 10.0.1.14"))
	w.delete(m1v6, second, m3v6)
	w.expectGone(m1v6, second, m3v6)
	w.Expect(w.grid.Records()).To(HaveLen(2))
}
