package ipam_test

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func (w *world) expectCounts(pool client.Object, status *v1alpha1.IPPoolStatus, want v1alpha1.IPAddressCounts) {
	w.t.Helper()
	w.Eventually(func() (*v1alpha1.IPAddressCounts, error) {
		w.clock.Advance(time.Second)
		err := w.get(pool)
		return status.IPAddresses, err
	}).Should(Equal(&want))
}

func TestAFullOrInvalidPoolIsAWaitThatEnds(t *testing.T) {
	w := newWorld(t)
	pool := ipPool(w.ns, "pool", "10.0.0.2", "10.0.0.9-10.0.0.3")
	a := w.claim("a", pool)
	w.expectReason(a, "PoolNotReady", "not found")
	w.create(pool)
	belaytest.Expect(t, w.client, pool).ToBeStalled(v1alpha1.ReasonInvalidPool)
	w.Expect(pool.Status.Conditions).To(ContainElement(HaveField("Message", HavePrefix(`spec.addresses[1]: "10.0.0.9-10.0.0.3"`))))
	w.patch(pool, `{"spec":{"addresses":["10.0.0.2"]}}`)
	w.bound(a)

	b := w.claim("b", pool)
	w.expectReason(b, "PoolExhausted", "has no free address")
	w.delete(a)
	w.Expect(w.ips(b)).To(ConsistOf("10.0.0.2"))
	c := w.claim("c", pool)
	w.expectReason(c, "PoolExhausted", "")
	w.patch(pool, `{"spec":{"addresses":["10.0.0.5-10.0.0.7"],"addressReuseGracePeriodSeconds":3600}}`)
	w.Expect(w.ips(b, c)).To(HaveExactElements("10.0.0.2", "10.0.0.5"))
	w.expectCounts(pool, &pool.Status, v1alpha1.IPAddressCounts{Total: 3, Used: 1, Free: 2, OutOfRange: 1})

	w.delete(c)
	w.expectReason(c, "AddressReuseGracePeriod", "10.0.0.5")
	d := w.claim("d", pool)
	w.Expect(w.ips(d)).To(ConsistOf("10.0.0.6"))
	w.clock.Advance(time.Hour + time.Second)
	w.expectGone(c)
	w.clock.Advance(-time.Hour) // deletion is stamped by the API server's clock
	w.delete(d, b)
	w.expectReason(d, "AddressReuseGracePeriod", "")
	w.delete(pool)
	w.expectGone(d, pool)
}

func TestNoAddressIsHandedOutTwice(t *testing.T) {
	w := newWorld(t)
	one, two := w.pool("one", "10.0.0.0/24"), w.pool("two", "10.0.0.5-10.0.0.200")
	global := &v1alpha1.GlobalIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}, Spec: one.Spec}
	theirs := handMade(w.newClaim("theirs", one), "10.0.0.6")
	theirs.Spec.PoolRef.APIGroup = "ipam.cluster.x-k8s.io"
	w.create(global, theirs)

	var creates atomic.Int64
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		resp, err := send()
		if err == nil && call.Verb == "create" && call.Resource == "ipaddresses" && creates.Add(1)%3 == 0 {
			return nil, errors.Join(errors.New("the reply was lost"), resp.Body.Close())
		}
		return resp, err
	})
	var claims []*claim
	for round := range 2 {
		w.bound(w.claim(fmt.Sprint("first-", round), one))
		release := w.tap.Hold("ipaddresses")
		for i := range 4 {
			name := fmt.Sprint("c-", round, "-", i)
			namesake := w.newClaim(name, global)
			namesake.Namespace = w.home
			w.create(namesake)
			claims = append(claims, namesake, w.claim(name, one), w.claim(name+"-two", two))
		}
		if round == 0 {
			w.Eventually(creates.Load).Should(BeNumerically(">", 4))
			w.stop()
			release()
			w.start()
		} else {
			w.Eventually(w.addresses).Should(ContainElement("c-1-3-two"))
			release()
		}
	}
	ips := append(w.ips(claims...), theirs.Spec.Address)
	w.Expect(slices.Compact(slices.Sorted(slices.Values(ips)))).To(HaveLen(len(claims) + 1))
	w.expectCounts(global, &global.Status, v1alpha1.IPAddressCounts{Total: 254, Used: 8, Free: 254 - 27})

	isolated := ipPool(w.ns, "isolated", "10.0.0.0/24")
	isolated.Spec.AddressSpace = "lab"
	w.create(isolated)
	w.Expect(w.ips(w.claim("lab", isolated))).To(ConsistOf("10.0.0.2"))
}

func TestADeadLeadersLateCreateGivesWay(t *testing.T) {
	w := newWorld(t)
	pool := w.pool("pool", "10.0.0.0/24")
	late := w.newClaim("late", pool)
	late.Annotations = map[string]string{"cluster.x-k8s.io/paused": ""}
	w.create(late)
	first := w.claim("first", pool)
	address := handMade(late, w.ips(first)[0])
	address.Annotations = map[string]string{"belay.dev/made-for": string(late.UID)}
	w.create(address)
	w.patch(late, `{"metadata":{"annotations":null}}`)
	w.Expect(w.ips(first, late)).To(HaveExactElements("10.0.0.2", "10.0.0.3"))
}

func TestCountsOfAHugePoolAreWrittenAtABoundedRate(t *testing.T) {
	w := newWorld(t)
	w.clock.Freeze()
	pool := ipPool(w.ns, "pool", "2001:db8::/48")
	pool.Spec.Prefix, pool.Spec.Gateway = 48, ""
	w.create(pool)
	belaytest.Expect(t, w.client, pool).ToBeReady()
	w.Expect(w.ips(w.claim("first", pool))).To(ConsistOf("2001:db8::1"))
	w.tap.Reset()
	for i := range 12 {
		w.bound(w.claim(fmt.Sprint("c", i), pool))
	}
	w.Expect(len(w.tap.Calls("ippools/status"))).To(BeNumerically("<=", 5))
	w.expectCounts(pool, &pool.Status, v1alpha1.IPAddressCounts{Total: math.MaxInt64, Used: 13, Free: math.MaxInt64})
}
