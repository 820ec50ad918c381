package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

const rivalsNamespace = "rivals"

// rivals has two ipam operators at work at once, with no Lease and so with no fence. Claims come in waves, each with a fault.
type rivals struct {
	*life
	w    *workload
	grid *infoblox.Grid
	// alive are the claims that are to have an address, and given what each had at the last audit.
	alive []string
	given map[string]string
	made  int
}

func (s *soak) playRivals(ctx context.Context) error {
	const network, waves = "10.1.0.0/16", 10
	unelected := []string{"--leader-elect=false"}
	r := &rivals{
		life: &life{soak: s, client: s.unheld, name: "rivals"}, w: &workload{controller: "ipam", flags: [2][]string{unelected, unelected}},
		grid: infoblox.Start(infoblox.Options{Networks: []string{network}, ClientCertificate: true, UUIDs: true}), given: map[string]string{},
	}
	context.AfterFunc(ctx, r.grid.Close)
	instance, secret := r.grid.Instance("grid", deploy.CredentialsNamespace)
	named := metav1.ObjectMeta{Namespace: rivalsNamespace, Name: "pool"}
	r.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: rivalsNamespace}}, secret, instance,
		&v1alpha1.IPPool{ObjectMeta: named, Spec: v1alpha1.IPPoolSpec{Addresses: []string{"10.0.0.0/16"}, Prefix: 16}},
		&v1alpha1.InfobloxIPPool{ObjectMeta: named, Spec: v1alpha1.InfobloxIPPoolSpec{
			Instance: v1alpha1.InfobloxReference{Name: instance.Name}, Subnets: []v1alpha1.InfobloxSubnet{{CIDR: network}},
		}})
	s.keepReplicas(ctx, r.w)

	size := 2 * s.claims / waves
	for wave := 0; wave < waves && r.err == nil; wave++ {
		r.operator(ctx, 0)
		r.operator(ctx, 1)
		// Some claims go in each wave, so that their addresses are used again.
		leaving := slices.Clone(r.alive[:min(len(r.alive), size/10)])
		r.alive = r.alive[len(leaving):]
		switch slot := wave / 3 % 2; {
		case wave == waves/2:
			r.restoreAmid(ctx, size, leaving)
		case wave%3 == 0:
			s.say("%d claims come, for both operators.", size)
			r.come(ctx, size)
		case wave%3 == 1:
			s.say("%d claims come, and one operator is frozen among them until the other has served all.", size)
			r.come(ctx, size/2)
			frozen := r.operator(ctx, slot)
			r.must("freezing an operator", func() error { return frozen.Signal(syscall.SIGSTOP) })
			r.come(ctx, size-size/2)
			r.leave(ctx, leaving)
			r.audit(ctx, leaving, false)
			r.must("thawing it", func() error { return frozen.Signal(syscall.SIGCONT) })
			pause(ctx, 2*time.Second)
		default:
			s.say("%d claims come, and one operator gets SIGKILL among them.", size)
			r.come(ctx, size/2)
			killed := r.operator(ctx, slot)
			r.w.replicas.signalled.Store(killed, syscall.SIGKILL)
			r.must("killing an operator", func() error { return killed.Signal(syscall.SIGKILL) })
			r.come(ctx, size-size/2)
		}
		r.leave(ctx, leaving)
		r.audit(ctx, nil, false)
	}

	s.say("All claims go.")
	r.leave(ctx, r.alive)
	r.none(ctx, rivalsNamespace, &ipamv1.IPAddressClaimList{}, &ipamv1.IPAddressList{})
	r.until(ctx, "the grid is empty", func() error { return same(r.grid.Records(), nil) })
	if r.err == nil {
		fmt.Printf("\n%d claims, half of them on each back end. %d addresses gave way, and %d records were made in vain and removed.\n",
			r.made, r.w.replicas.logged(gaveWay), r.w.replicas.logged(madeInVain))
	}
	return r.err
}

// restoreAmid takes etcd back to the middle of a wave, and so brings back some claims that had gone.
func (r *rivals) restoreAmid(ctx context.Context, size int, leaving []string) {
	r.say("%d claims come, and etcd is restored to a moment among them.", size)
	r.come(ctx, size/2)
	snapshot, err := r.cluster.Snapshot(ctx)
	r.must("taking a snapshot", func() error { return err })
	r.leave(ctx, leaving)
	pause(ctx, 3*time.Second)
	r.outage.Lock()
	r.must("restoring etcd", func() error { return snapshot.Restore(ctx, r.etcdutl) })
	r.outage.Unlock()
	r.until(ctx, "a deleted claim is back", func() error { return r.get(ctx, r.claim(leaving[0])) })
	r.come(ctx, size-size/2)
	r.audit(ctx, leaving, true)
}

func (r *rivals) operator(ctx context.Context, slot int) (replica *deploy.Replica) {
	r.until(ctx, "an operator is at work", func() error {
		replica = r.w.replicas.running[slot].Load()
		if _, ending := r.w.replicas.signalled.Load(replica); replica == nil || ending || !strings.Contains(replica.Log(), deploy.Working) {
			return errors.New("it is not")
		}
		return nil
	})
	return replica
}

func (*rivals) claim(name string) *ipamv1.IPAddressClaim {
	if strings.HasPrefix(name, "grid-") {
		return capi.Claim(rivalsNamespace, name, "InfobloxIPPool", "pool")
	}
	return capi.Claim(rivalsNamespace, name, "IPPool", "pool")
}

func (r *rivals) each(ctx context.Context, what string, names []string, f func(*ipamv1.IPAddressClaim) error) {
	r.until(ctx, what, func() error { return testbed.Repeat(len(names), func(i int) error { return f(r.claim(names[i])) }) })
}

func (r *rivals) come(ctx context.Context, n int) {
	for range n {
		r.made++
		r.alive = append(r.alive, fmt.Sprint([]string{"local-", "grid-"}[r.made%2], r.made))
	}
	r.each(ctx, "creating claims", r.alive[len(r.alive)-n:], func(claim *ipamv1.IPAddressClaim) error {
		return client.IgnoreAlreadyExists(r.client.Create(ctx, claim))
	})
}

func (r *rivals) leave(ctx context.Context, names []string) {
	r.each(ctx, "deleting claims", names, func(claim *ipamv1.IPAddressClaim) error { return client.IgnoreNotFound(r.client.Delete(ctx, claim)) })
}

// audit waits until every claim is served, and none is left but those that may linger. It then checks that each has an
// address of its own, which is the one that it had. After a restore, a claim may wait for a restored one's address.
func (r *rivals) audit(ctx context.Context, mayLinger []string, restored bool) {
	var claims ipamv1.IPAddressClaimList
	r.until(ctx, "every claim is served", func() error {
		pause(ctx, time.Second) // the list is large
		if err := r.client.List(ctx, &claims, client.InNamespace(rivalsNamespace)); err != nil {
			return err
		}
		claims.Items = slices.DeleteFunc(claims.Items, func(claim ipamv1.IPAddressClaim) bool {
			return claim.DeletionTimestamp != nil && slices.Contains(mayLinger, claim.Name)
		})
		var names []string
		for _, claim := range claims.Items {
			ready := meta.FindStatusCondition(claim.Status.Conditions, belay.ConditionReady)
			if claim.Status.AddressRef.Name == "" && (!restored || ready == nil || !strings.Contains(ready.Message, "after a restore")) {
				return fmt.Errorf("%s has the conditions %v", claim.Name, claim.Status.Conditions)
			}
			if !slices.Contains(mayLinger, claim.Name) {
				names = append(names, claim.Name)
			}
		}
		return same(names, r.alive)
	})
	var addresses ipamv1.IPAddressList
	r.until(ctx, "reading the IPAddresses", func() error { return r.client.List(ctx, &addresses, client.InNamespace(rivalsNamespace)) })
	r.must("the addresses", func() error {
		addressOf, holders, recorded := map[string]string{}, map[string]string{}, map[string]bool{}
		for _, address := range addresses.Items {
			addressOf[address.Name] = address.Spec.Address
		}
		for _, record := range r.grid.Records() {
			recorded[record] = true
		}
		for _, claim := range claims.Items {
			switch name, ip := claim.Name, addressOf[claim.Status.AddressRef.Name]; {
			case claim.Status.AddressRef.Name == "":
			case ip == "":
				return fmt.Errorf("%s has lost its IPAddress", name)
			case holders[ip] != "":
				return fmt.Errorf("%s and %s both have %s", holders[ip], name, ip)
			case r.given[name] != "" && r.given[name] != ip:
				return fmt.Errorf("%s had %s, and has %s", name, r.given[name], ip)
			case strings.HasPrefix(name, "grid-") && !recorded[name+" "+ip] && !slices.Contains(mayLinger, name):
				return fmt.Errorf("%s has %s, but no record of that", name, ip)
			default:
				holders[ip], r.given[name] = name, ip
			}
		}
		return nil
	})
}
