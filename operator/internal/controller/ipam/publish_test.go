package ipam_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

// freezeAt holds an operator's first call of a kind, and all its later writes, until thaw is called.
func (w *world) freezeAt(tap *apicall.Tap, moment string) (frozen <-chan struct{}, thaw func()) {
	reached, thawed := make(chan struct{}), make(chan struct{})
	reach, thaw := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(thawed) })
	w.t.Cleanup(thaw)
	tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if strings.HasPrefix(call.String(), moment) {
			reach()
		}
		select {
		case <-reached:
			if call.Writes() {
				<-thawed
			}
		default:
		}
		return send()
	})
	return reached, thaw
}

// rest returns once an operator makes no more writes.
func (w *world) rest(tap *apicall.Tap) {
	last := -1
	w.Eventually(func() bool {
		before := last
		last = len(tap.Writes())
		return last == before
	}).WithPolling(500 * time.Millisecond).Should(BeTrue())
}

func TestTwoOperatorsAtOnceGiveNoAddressTwice(t *testing.T) {
	onBothBackEnds(t, func(w gridWorld, pool client.Object) {
		if _, local := pool.(*v1alpha1.IPPool); local {
			pool = &v1alpha1.GlobalIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: ipPool("", "", "10.0.2.0/24").Spec}
			w.create(pool)
		}
		w.run(&apicall.Tap{})
		var claims []*claim
		var all []client.Object
		for i := range 24 {
			c := w.newClaim(fmt.Sprint("c", i), pool)
			if i%2 == 0 && pool.GetNamespace() == "" {
				c.Namespace = w.home
			}
			claims, all = append(claims, c), append(all, c)
		}
		w.create(all...)
		ips := w.ips(claims...)
		w.Expect(slices.Compact(slices.Sorted(slices.Values(ips)))).To(HaveLen(len(claims)))
		w.Expect(w.ips(claims...)).To(Equal(ips))
		if pool.GetNamespace() != "" {
			w.Eventually(w.grid.Records).Should(HaveLen(len(claims)))
		}
		w.delete(all...)
		w.expectGone(all...)
		hurry(w.world, w.addresses).Should(BeEmpty())
		w.Eventually(w.grid.Records).Should(BeEmpty())
	})
}

func TestASpareRecordGoesEvenIfTheFirstTryToRemoveItFails(t *testing.T) {
	w := newGridWorld(t, infoblox.Options{})
	pool := w.pool("pool", "", large)
	var held, failing atomic.Bool
	thawed := make(chan struct{})
	thaw := sync.OnceFunc(func() { close(thawed) })
	defer thaw()
	w.grid.Intercept(func(rw http.ResponseWriter, req *http.Request, serve http.HandlerFunc) {
		switch {
		case req.Method == http.MethodPost && !held.Swap(true):
			<-thawed
			failing.Store(true)
		case strings.Contains(req.URL.Path, "record:host") && failing.Swap(false):
			http.Error(rw, "busy", http.StatusServiceUnavailable)
			return
		}
		serve(rw, req)
	})
	c := w.claim("a", pool)
	w.Eventually(held.Load).Should(BeTrue())
	w.run(&apicall.Tap{})
	ip := w.ips(c)[0]
	thaw()
	w.Eventually(w.grid.Calls).WithArguments(http.MethodDelete).ShouldNot(BeEmpty())
	w.Eventually(w.grid.Records).Should(ConsistOf("a " + ip))
}

func TestAThawedLeaderGivesWay(t *testing.T) {
	t.Parallel()
	for _, elsewhere := range []bool{false, true} {
		t.Run(fmt.Sprint("in another namespace: ", elsewhere), func(t *testing.T) {
			w := newWorld(t)
			pool := w.pool("pool", "10.0.0.0/24")
			// The new leader leaves the first claim to the old one.
			frozen, thaw := w.freezeAt(&w.tap, "create ipaddresses")
			old := w.claim("old", pool)
			w.Eventually(frozen).Should(BeClosed())
			next := w.newClaim("next", pool)
			if next.Labels = map[string]string{"cluster.x-k8s.io/watch-filter": "next"}; elsewhere {
				next.Namespace = w.home
				w.create(ipPool(w.home, "pool", "10.0.0.0/24"))
			}
			release := w.tap.Hold("")
			w.opts.WatchFilter = "next"
			w.run(&apicall.Tap{})
			w.create(next)
			w.Expect(w.ips(next)).To(ConsistOf("10.0.0.2"))

			thaw()
			w.Eventually(w.addresses).Should(ContainElement("old"))
			w.Consistently(func() (string, error) { err := w.get(old); return old.Status.AddressRef.Name, err }).Should(BeEmpty())
			w.bound(next) // an address that is about to give way is no duplicate
			release()
			w.Expect(w.ips(next, old)).To(HaveExactElements("10.0.0.2", "10.0.0.3"))
		})
	}
}

func TestOfTwoVerdictsOnOneAddressOnlyOneStands(t *testing.T) {
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.0/24")
	frozen, thaw := w.freezeAt(&w.tap, "patch ipaddressclaims/status")
	c := w.claim("a", pool)
	w.Eventually(frozen).Should(BeClosed()) // it has found no rival, and is about to say so
	w.create(handMade(w.newClaim("rival", pool), "10.0.0.2"))

	var second apicall.Tap
	condemned, goOn := w.freezeAt(&second, "patch ipaddresses")
	w.run(&second)
	w.Eventually(condemned).Should(BeClosed())
	thaw()
	w.Expect(w.ips(c)).To(ConsistOf("10.0.0.3"))
	goOn()
	w.rest(&second)
	w.Expect(w.ips(c)).To(ConsistOf("10.0.0.3"))
}

func TestAnAddressMadeAfterItsClaimHasGoneIsFreed(t *testing.T) {
	onBothBackEnds(t, func(w gridWorld, pool client.Object) {
		w.clock.Freeze()
		frozen, thaw := w.freezeAt(&w.tap, "create ipaddresses")
		c := w.claim("a", pool)
		w.Eventually(frozen).Should(BeClosed())
		w.run(&apicall.Tap{})
		w.bound(c)
		w.delete(c)
		w.expectGone(c)
		thaw()
		w.Eventually(w.events).WithArguments("OrphanReleased").ShouldNot(BeEmpty())
		w.Eventually(w.addresses).Should(BeEmpty())
		w.Expect(w.grid.Records()).To(BeEmpty())
	})
}

func duplicatesOf(pool client.Object) (n float64, err error) {
	families, err := metrics.Registry.Gather()
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "belay_ipam_duplicate_addresses" && metric.GetLabel()[1].GetValue() == pool.GetNamespace()+"/"+pool.GetName() {
				n += metric.GetGauge().GetValue()
			}
		}
	}
	return n, err
}

func TestADuplicateShowsOnBothClaimsThePoolAndAMetric(t *testing.T) {
	onBothBackEnds(t, func(w gridWorld, pool client.Object) {
		conditions := conditionsOf(pool)
		first, second, foreign := w.claim("first", pool), w.newClaim("second", pool), w.newClaim("foreign", pool)
		ip := w.ips(first)[0]
		w.create(handMade(second, ip), second)
		w.expectReason(first, "DuplicateAddress", "/second")
		w.expectReason(second, "DuplicateAddress", "/first")
		hurry(w.world, w.condition(pool, conditions, "Ready")).Should(And(HavePrefix("DuplicateAddress"), ContainSubstring(ip)))
		w.Eventually(duplicatesOf).WithArguments(pool).Should(BeEquivalentTo(2))
		w.Expect(w.ips(w.claim("third", pool))).NotTo(ConsistOf(ip), "the pool goes on")

		w.delete(second)
		w.Expect(w.ips(first)).To(ConsistOf(ip))
		hurry(w.world, w.condition(pool, conditions, "Ready")).Should(HavePrefix("Reconciled"))
		w.Expect(duplicatesOf(pool)).To(BeZero())

		foreign.Spec.PoolRef.APIGroup = "example.com"
		w.create(foreign, handMade(foreign, ip))
		w.expectReason(first, "DuplicateAddress", "/foreign")
		w.Eventually(w.events).WithArguments("DuplicateAddress").Should(ContainElement(MatchRegexp("also held by [^ ]*/first:")))
	})
}

func conditionsOf(pool client.Object) *[]metav1.Condition {
	if local, ok := pool.(*v1alpha1.IPPool); ok {
		return &local.Status.Conditions
	}
	return &pool.(*v1alpha1.InfobloxIPPool).Status.Conditions
}

func TestAPoolWithASpaceAvoidsTheOldProvidersAddresses(t *testing.T) {
	t.Parallel()
	w := newCluster(t, cp)
	pool := ipPool(w.ns, "site-a", "10.0.0.2-10.0.0.254")
	pool.Spec.AddressSpace = "site-a"
	old := handMade(w.newClaim("old-node", pool), "10.0.0.2")
	old.Spec.PoolRef.APIGroup, old.Spec.PoolRef.Kind = "ipam.cluster.x-k8s.io", "InClusterIPPool"
	w.create(old, pool)
	w.start()
	w.Expect(w.ips(w.claim("new-node", pool))).To(ConsistOf("10.0.0.3"))
}
