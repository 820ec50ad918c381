package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

func init() {
	scenes = append(scenes, scene{
		order:  50,
		title:  "Delete an IP pool that is in use, and leak nothing",
		played: "the Infoblox grid, and the machines that make claims",
		play:   playIPAM,
	})
}

func playIPAM(ctx context.Context, s *stage) {
	const ns, network = "machines", "192.0.2.0/30"
	grid := infoblox.Start(infoblox.Options{Networks: []string{network}})
	s.closers = append(s.closers, func() error { grid.Close(); return nil })
	s.do(func() error {
		crds, err := capi.CRDs(ctx)
		if err != nil {
			return err
		}
		return errors.Join(s.cp.InstallCRDs(crds...), ipamv1.AddToScheme(s.client.Scheme()))
	})
	instance, secret := grid.Instance("grid", ns)
	pool := &v1alpha1.InfobloxIPPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "lab"},
		Spec:       v1alpha1.InfobloxIPPoolSpec{Instance: v1alpha1.InfobloxReference{Name: instance.Name}, Subnets: []v1alpha1.InfobloxSubnet{{CIDR: network}}},
	}
	secrets := metav1.ObjectMeta{Namespace: ns, Name: "belay-ipam"}
	s.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, secret, instance, pool,
		&rbacv1.Role{ObjectMeta: secrets, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "list", "watch", "patch"}}}},
		&rbacv1.RoleBinding{ObjectMeta: secrets, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: secrets.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "belay-ipam"}}})
	follow(ctx, s, "pool", ns, &v1alpha1.InfobloxIPPoolList{}, func(pool *v1alpha1.InfobloxIPPool) (string, string) {
		if held := meta.FindStatusCondition(pool.Status.Conditions, inuse.ConditionReleased); held != nil && held.Status == metav1.ConditionFalse {
			return "Held", held.Message
		}
		if state, _ := describeConditions(pool.Status.Conditions); state == "Ready" {
			return state, ""
		}
		return "", ""
	})
	follow(ctx, s, "claim", ns, &ipamv1.IPAddressClaimList{}, func(claim *ipamv1.IPAddressClaim) (string, string) {
		return describeConditions(claim.Status.Conditions)
	})
	claim := func(name string) *ipamv1.IPAddressClaim { return capi.Claim(ns, name, "InfobloxIPPool", pool.Name) }
	showGrid := func() {
		s.do(func() error {
			_, err := fmt.Fprintf(s.out, "The grid has %d host records. %s\n", len(grid.Records()), strings.Join(grid.Records(), ", "))
			return err
		})
	}

	s.act("The operator starts. A pool has two addresses, and three machines each claim one.")
	s.startOperator(ctx, "ipam", "--credentials-namespace="+ns)
	s.expect(ctx, "pool/lab", "Ready")
	for _, name := range []string{"m1", "m2"} {
		s.create(ctx, claim(name))
		s.expect(ctx, "claim/"+name, "Ready")
	}
	s.create(ctx, claim("m3"))
	s.expect(ctx, "claim/m3", "Waiting: PoolExhausted")

	s.act("m1 is deleted, which wakes the claim that waits.")
	s.do(func() error { return s.client.Delete(ctx, claim("m1")) })
	s.expect(ctx, "claim/m3", "Ready")
	showGrid()

	s.act("The grid goes down. Someone deletes the pool, and then its claims.")
	grid.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	s.do(func() error { return s.client.Delete(ctx, pool) })
	s.expect(ctx, "pool/lab", "Held")
	for _, name := range []string{"m2", "m3"} {
		s.do(func() error { return s.client.Delete(ctx, claim(name)) })
		s.expect(ctx, "claim/"+name, "Waiting")
	}

	s.act("The grid is back.")
	grid.Intercept(nil)
	s.do(func() error {
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			err := s.client.Get(ctx, client.ObjectKeyFromObject(pool), pool)
			return err != nil, client.IgnoreNotFound(err)
		})
		if err != nil {
			return fmt.Errorf("waiting for the pool to go: %w", err)
		}
		s.tell(change{object: "pool/lab", state: "gone, after its claims", at: time.Now()})
		return nil
	})
	showGrid()
	s.do(func() error {
		if left := grid.Records(); len(left) > 0 {
			return fmt.Errorf("the grid still has %v", left)
		}
		return nil
	})
}
