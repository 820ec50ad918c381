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
	instance, secret := grid.Instance("grid", deploy.Namespace)
	named := metav1.ObjectMeta{Namespace: ns, Name: "pool"}
	local := &v1alpha1.IPPool{ObjectMeta: named, Spec: v1alpha1.IPPoolSpec{Addresses: []string{"198.51.100.0/27"}, Prefix: 27}}
	remote := &v1alpha1.InfobloxIPPool{ObjectMeta: named, Spec: v1alpha1.InfobloxIPPoolSpec{
		Instance: v1alpha1.InfobloxReference{Name: instance.Name}, Subnets: []v1alpha1.InfobloxSubnet{{CIDR: subnet}},
	}}
	setup.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, secret, instance, local, remote)

	var holders sync.Map // of addresses
	live := func(ctx context.Context, l *life) {
		claim := capi.Claim(ns, l.name, "IPPool", named.Name)
		if l.even {
			claim.Spec.PoolRef.Kind = "InfobloxIPPool"
		}
		recorded := func(want ...string) {
			l.must("its records in the grid", func() error {
				return same(slices.DeleteFunc(grid.Records(), func(r string) bool { return !strings.HasPrefix(r, l.name+" ") }), want)
			})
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
		controller: ns, live: live, workers: 8, faults: []func(context.Context) func(){down, loseReplies, slow},
		audit: func(ctx context.Context, l *life) {
			l.none(ctx, ns, &ipamv1.IPAddressClaimList{}, &ipamv1.IPAddressList{})
			l.must("the grid's records", func() error { return same(grid.Records(), []string{foreign + " " + foreignIP}) })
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
