package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

// ipam: a claim on an in-cluster or an Infoblox pool keeps one address that no other has, and one record in the grid.
func ipam(ctx context.Context, setup *life) *workload {
	// The ranges are small, so that addresses are used again all the time and leaked ones soon exhaust them.
	const ns, subnet, foreign, foreignIP = "ipam", "192.0.2.0/27", "printer", "192.0.2.3"
	grid := infoblox.Start(infoblox.Options{Networks: []string{subnet}})
	context.AfterFunc(ctx, grid.Close)
	grid.AddRecord(foreign, foreignIP)
	instance, secret := grid.Instance("grid", deploy.CredentialsNamespace)
	named := metav1.ObjectMeta{Namespace: ns, Name: "pool"}
	local := &v1alpha1.IPPool{ObjectMeta: named, Spec: v1alpha1.IPPoolSpec{Addresses: []string{"198.51.100.0/27"}, Prefix: 27}}
	remote := &v1alpha1.InfobloxIPPool{ObjectMeta: named, Spec: v1alpha1.InfobloxIPPoolSpec{
		Instance: v1alpha1.InfobloxReference{Name: instance.Name}, Subnets: []v1alpha1.InfobloxSubnet{{CIDR: subnet}},
	}}
	setup.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, secret, instance, local, remote)

	newClaim := func(name string, inGrid bool) *ipamv1.IPAddressClaim {
		if inGrid {
			return capi.Claim(ns, name, "InfobloxIPPool", named.Name)
		}
		return capi.Claim(ns, name, "IPPool", named.Name)
	}
	records := func(name string) []string {
		return slices.DeleteFunc(grid.Records(), func(r string) bool { return !strings.HasPrefix(r, name+" ") })
	}
	stillbirth := func(ctx context.Context, l *life) { l.abort(ctx, newClaim(l.name, l.even)) }

	// strangers are the records that are to be left alone: a printer's, and those of claims that a restore has undone.
	strangers := []string{foreign + " " + foreignIP}
	// The restore brings deleted claims back, and removes those that came after them. New ones must then get none of their addresses.
	rollback := func(ctx context.Context, l *life) (undone, afterwards func()) {
		each := func(role string, f func(*ipamv1.IPAddressClaim)) {
			for n := range 4 {
				f(newClaim(fmt.Sprint(l.name, "-", role, n), n == 0))
			}
		}
		create := func(claim *ipamv1.IPAddressClaim) { l.create(ctx, claim) }
		ready := func(claim *ipamv1.IPAddressClaim) { l.ready(ctx, claim, &claim.Status.Conditions) }
		remove := func(claim *ipamv1.IPAddressClaim) { l.remove(ctx, claim) }
		each("old", create)
		each("old", ready)
		undone = func() {
			each("undone", create)
			each("undone", ready)
			each("old", remove)
			strangers = append(strangers, records(l.name+"-undone0")...)
		}
		return undone, func() {
			each("old", func(claim *ipamv1.IPAddressClaim) {
				l.until(ctx, "a deleted claim is back", func() error { return l.get(ctx, claim) })
			})
			each("new", create)
			each("new", func(claim *ipamv1.IPAddressClaim) {
				l.until(ctx, "a new claim has an address, or says that a restored one has it", func() error {
					if err := l.get(ctx, claim); err != nil || claim.Status.AddressRef.Name != "" || strings.Contains(fmt.Sprint(claim.Status.Conditions), "after a restore") {
						return err
					}
					return fmt.Errorf("its conditions are %v", claim.Status.Conditions)
				})
			})
			l.distinct(ctx, ns)
			each("old", remove)
			each("new", ready)
			l.distinct(ctx, ns)
			each("new", remove)
		}
	}

	var holders sync.Map // of addresses
	live := func(ctx context.Context, l *life) {
		claim := newClaim(l.name, l.even)
		recorded := func(want ...string) {
			l.must("its records in the grid", func() error { return same(records(l.name), want) })
		}
		l.create(ctx, claim)
		address, first := &ipamv1.IPAddress{}, ""
		l.twice(func() {
			l.ready(ctx, claim, &claim.Status.Conditions)
			address.Namespace, address.Name = ns, claim.Status.AddressRef.Name
			l.until(ctx, "reading its IPAddress", func() error { return l.get(ctx, address) })
			ip := address.Spec.Address
			l.must("its address", func() error {
				if holder, _ := holders.LoadOrStore(ip, l.name); holder != l.name {
					return fmt.Errorf("%s is also %s's", ip, holder)
				}
				if first != "" && first != ip {
					return fmt.Errorf("%s has become %s", first, ip)
				}
				first = ip
				return nil
			})
			if l.even {
				recorded(l.name + " " + ip)
			}
		})
		holders.CompareAndDelete(first, l.name)
		l.remove(ctx, claim)
		l.gone(ctx, address)
		recorded()
	}

	fault := func(hook infoblox.Hook) func(context.Context) func() {
		return func(context.Context) func() {
			grid.Intercept(hook)
			return func() { grid.Intercept(nil) }
		}
	}
	down := fault(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	loseReplies := fault(func(w http.ResponseWriter, req *http.Request, serve http.HandlerFunc) {
		if req.Method == http.MethodGet {
			serve(w, req)
			return
		}
		serve(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	})
	slow := fault(func(w http.ResponseWriter, req *http.Request, serve http.HandlerFunc) {
		serve(w, req) // into a buffer, which is sent on return
		pause(req.Context(), time.Second)
	})

	return &workload{
		controller: ns, live: live, stillbirth: stillbirth, rollback: rollback, workers: 8, faults: []func(context.Context) func(){down, loseReplies, slow},
		audit: func(ctx context.Context, l *life) {
			l.none(ctx, ns, &ipamv1.IPAddressClaimList{}, &ipamv1.IPAddressList{})
			l.must("the grid's records", func() error { return same(grid.Records(), strangers) })
			l.until(ctx, "the pool counts no address as used", func() error {
				if err := l.get(ctx, local); err != nil || local.Status.IPAddresses != nil && local.Status.IPAddresses.Used == 0 {
					return err
				}
				return fmt.Errorf("it counts %+v", local.Status.IPAddresses)
			})
			l.remove(ctx, instance, local, remote)
		},
	}
}

// distinct checks that no two IPAddresses have one address.
func (l *life) distinct(ctx context.Context, namespace string) {
	var list ipamv1.IPAddressList
	l.until(ctx, "reading the IPAddresses", func() error { return l.client.List(ctx, &list, client.InNamespace(namespace)) })
	l.must("the IPAddresses", func() error {
		holders := map[string]string{}
		for _, address := range list.Items {
			if other, taken := holders[address.Spec.Address]; taken {
				return fmt.Errorf("%s and %s both have %s", other, address.Name, address.Spec.Address)
			}
			holders[address.Spec.Address] = address.Name
		}
		return nil
	})
}
