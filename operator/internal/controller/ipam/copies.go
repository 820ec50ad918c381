package ipam

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// clusterctl move copies a global pool, and the two copies never hear of each other. So at most one goes on by itself:
//
//   - The new copy has another UID than its annotation says. It goes on once every address that the old one counted has arrived.
//   - The old copy is left with addresses whose claims and Clusters have vanished. It stops.
//
// All of it is in annotations, since a move takes no status along.

const (
	// annotationCopy, on a pool, is the UID of the copy that may hand out addresses. On an IPAddress, it is the copy that answers for it.
	annotationCopy = "belay.dev/pool-copy"
	// annotationRoll has the number of addresses in each namespace, as JSON. A namespace is entered before its first address is made.
	annotationRoll = "belay.dev/pool-addresses"
	// annotationStopped says why a pool has stopped, as one of the causes below.
	annotationStopped = "belay.dev/pool-stopped"
	// annotationResume is a person's word that no other copy hands out this one's addresses. It is removed once it is obeyed.
	annotationResume = "belay.dev/resume"

	indexGlobalPool = "belay.dev/global-pool"
)

const (
	claimsLeft       = "ClaimsLeft"
	addressesArrived = "AddressesArrived"
	// claimMissing ends by itself if the address goes. Its claim may only have been deleted as soon as it was made.
	claimMissing = "ClaimMissing"
)

// copies keeps the copies of a kind's pools apart. It does nothing unless the kind is global.
type copies struct {
	kind *poolKind
	book *book
	// surveyed has the UIDs of the pools that this process has looked at.
	surveyed sync.Map
}

// stamp returns the annotations for an address of a pool.
func (cs *copies) stamp(pool client.Object) map[string]string {
	if !cs.kind.global {
		return map[string]string{}
	}
	return map[string]string{annotationCopy: string(pool.GetUID())}
}

func isCopy(pool client.Object) bool {
	original := pool.GetAnnotations()[annotationCopy]
	return original != "" && original != string(pool.GetUID())
}

// rollOf reads a damaged annotation as an empty roll, which keeps every copy of the pool stopped.
func rollOf(pool client.Object) map[string]int {
	var roll map[string]int
	if json.Unmarshal([]byte(pool.GetAnnotations()[annotationRoll]), &roll) != nil {
		return nil
	}
	return roll
}

// whyStopped returns nil for a pool that may hand out addresses.
func whyStopped(c client.Client, pool client.Object) error {
	var cause string
	switch stopped := pool.GetAnnotations()[annotationStopped]; {
	case isCopy(pool):
		cause = "is a copy, and not all of the original's claims have come with it"
	case stopped == "":
		return nil
	case stopped == addressesArrived:
		cause = "has been sent addresses from another copy of it"
	default:
		cause = "has addresses whose claims have vanished, as they do in a clusterctl move"
	}
	return belay.Stall(v1alpha1.ReasonPoolCopied, "%s %s, so another cluster may be handing out the same addresses: "+
		"if another copy is in use, edit both until no address is in both; then annotate this one %s=true", belay.Ref(c, pool), cause, annotationResume)
}

// leftForAnother reports whether an address belongs to an earlier claim of this name, which may have moved to another cluster.
func leftForAnother(claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress, pool client.Object) bool {
	return pool.GetAnnotations()[annotationStopped] == claimsLeft && address.Annotations[annotationCopy] == string(pool.GetUID()) &&
		!published(claim) && address.Annotations[annotationMadeFor] != string(claim.UID)
}

// admit returns why a pool may not hand out an address in a namespace, if it may not.
func (cs *copies) admit(ctx context.Context, c belay.Client, pool client.Object, namespace string) error {
	if !cs.kind.global {
		return nil
	}
	if _, surveyed := cs.surveyed.Load(pool.GetUID()); !surveyed {
		if err := cs.survey(ctx, c, pool, belay.Untracked()); err != nil {
			return err
		}
	}
	if err := whyStopped(c, pool); err != nil {
		return err
	}
	// If a move is under way, the new copy has the roll as it was. It would resume without knowing of this namespace.
	roll := rollOf(pool)
	if _, enrolled := roll[namespace]; enrolled || len(roll) == 0 {
		return nil
	}
	for other := range roll {
		var clusters clusterv1.ClusterList
		if err := c.List(ctx, &clusters, client.InNamespace(other), belay.Live()); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("kubernetes: listing Clusters: %w", err)
		}
		if len(clusters.Items) == 0 || slices.ContainsFunc(clusters.Items, func(cluster clusterv1.Cluster) bool { return !clusterPaused(&cluster) }) {
			return nil
		}
	}
	return belay.Wait(reasonPoolNotReady, "every Cluster that uses %s is paused, as for a clusterctl move: it serves a new namespace once one is resumed", belay.Ref(c, pool))
}

// enrol puts a namespace on a pool's roll. The book must already hold a promise in that namespace.
func (cs *copies) enrol(ctx context.Context, c belay.Client, pool client.Object, namespace string) error {
	if _, enrolled := rollOf(pool)[namespace]; enrolled || !cs.kind.global {
		return nil
	}
	return cs.survey(ctx, c, pool, belay.Untracked())
}

var wakeForPublication = belay.WakeIf(func(before, after *ipamv1.IPAddressClaim) bool { return published(before) != published(after) })

func indexByGlobalPool(obj client.Object) []string {
	if claim, _ := obj.(*ipamv1.IPAddressClaim); poolOfClaim(claim).kind.global {
		return []string{claim.Spec.PoolRef.Kind + "/" + claim.Spec.PoolRef.Name}
	}
	return nil
}

// survey brings a pool's annotations up to date, and returns why it has stopped, if it has.
func (cs *copies) survey(ctx context.Context, c belay.Client, pool client.Object, tracking belay.ReadOption) error {
	if !cs.kind.global {
		return nil
	}
	var list ipamv1.IPAddressClaimList
	if err := c.List(ctx, &list, client.MatchingFields{indexGlobalPool: cs.kind.name + "/" + pool.GetName()}, client.UnsafeDisableDeepCopy, tracking); err != nil {
		return fmt.Errorf("kubernetes: listing IPAddressClaims: %w", err)
	}
	s := &census{pool: pool, claims: map[client.ObjectKey]*ipamv1.IPAddressClaim{}, atWork: map[string]bool{}}
	for i := range list.Items {
		claim := &list.Items[i]
		s.claims[client.ObjectKeyFromObject(claim)] = claim
		s.atWork[claim.Namespace] = s.atWork[claim.Namespace] || published(claim)
	}
	s.addresses, s.counts = cs.book.contents(cs.kind.id(pool))

	var err error
	stopped := pool.GetAnnotations()[annotationStopped]
	switch _, resume := pool.GetAnnotations()[annotationResume]; {
	case resume, isCopy(pool) && stopped == "" && s.complete():
		stopped, err = "", s.takeCharge(ctx, c)
	case isCopy(pool), stopped != "" && stopped != claimMissing:
		cs.surveyed.Store(pool.GetUID(), true)
		return whyStopped(c, pool)
	default:
		stopped, err = s.doubt(ctx, c)
	}
	if err != nil {
		return err
	}
	roll, _ := json.Marshal(s.counts) // a map of numbers cannot fail
	err = edit(ctx, c, pool, func() {
		annotations := labels.Merge(pool.GetAnnotations(), labels.Set{annotationCopy: string(pool.GetUID()), annotationRoll: string(roll), annotationStopped: stopped})
		if delete(annotations, annotationResume); stopped == "" {
			delete(annotations, annotationStopped)
		}
		pool.SetAnnotations(annotations)
	})
	if err != nil {
		return cs.kind.explainWebhooks(err)
	}
	cs.surveyed.Store(pool.GetUID(), true)
	return whyStopped(c, pool)
}

// A census is what one copy of a pool has in its cluster.
type census struct {
	pool      client.Object
	addresses []*ipamv1.IPAddress
	counts    map[string]int
	claims    map[client.ObjectKey]*ipamv1.IPAddressClaim
	// atWork are the namespaces with a published claim. A moved one is published when its Cluster is resumed, which ends the move.
	atWork map[string]bool
}

// complete reports whether all that the original counted is here. One that counted nothing cannot have noticed the move.
func (s *census) complete() bool {
	roll := rollOf(s.pool)
	for namespace, count := range roll {
		if s.counts[namespace] < count || !s.atWork[namespace] {
			return false
		}
	}
	return len(roll) > 0
}

// doubt returns why the pool must stop, if it must.
func (s *census) doubt(ctx context.Context, c belay.Client) (cause string, _ error) {
	for _, address := range s.addresses {
		stamp, claim := address.Annotations[annotationCopy], s.claims[client.ObjectKeyFromObject(address)]
		if stamp == "" && claim != nil {
			if err := s.stampIfMoving(ctx, c, claim, address); err != nil {
				return "", err
			}
		}
		if stamp == "" || stamp == string(s.pool.GetUID()) && claim != nil {
			continue
		}
		// The book may be behind, on a release or on takeCharge.
		address, left, err := s.leftBehind(ctx, c, address)
		switch {
		case err != nil:
			return "", err
		case address == nil, address.Annotations[annotationCopy] == "":
		case address.Annotations[annotationCopy] != string(s.pool.GetUID()):
			return addressesArrived, nil
		case !left:
		case clusterName(lostClaim(address)) != "", c.Now().After(address.CreationTimestamp.Add(orphanAge)):
			return claimsLeft, nil
		default:
			cause = claimMissing
			c.RecheckAfter(orphanAge)
		}
	}
	return cause, nil
}

// stampIfMoving marks an address that someone else made as this copy's, if its Cluster is paused. A paused claim gets
// no pass that would mark it, and may be about to move away.
func (s *census) stampIfMoving(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	cluster, err := clusterOf(ctx, c, claim, belay.Untracked())
	if err != nil || cluster == nil || !clusterPaused(cluster) {
		return err
	}
	return client.IgnoreNotFound(annotate(ctx, c, address.DeepCopy(), annotationCopy, string(s.pool.GetUID())))
}

// leftBehind returns an address as the API server has it, or nil, and whether its claim may have moved away.
func (s *census) leftBehind(ctx context.Context, c belay.Client, cached *ipamv1.IPAddress) (_ *ipamv1.IPAddress, left bool, _ error) {
	// A release removes the address first, so they are read the other way round.
	claimed, err := find(ctx, c, client.ObjectKeyFromObject(cached), &ipamv1.IPAddressClaim{}, belay.Live(), belay.Untracked())
	if err != nil {
		return nil, false, err
	}
	address, err := addressOf(ctx, c, lostClaim(cached), belay.Live(), belay.Untracked())
	if address == nil || address.DeletionTimestamp != nil {
		return nil, false, err
	}
	if _, orphaned := orphanedAt(address); claimed || orphaned {
		return address, false, nil
	}
	if metav1.HasAnnotation(address.ObjectMeta, annotationKeep) {
		return address, address.Annotations[annotationKeep] == keptForMove, nil
	}
	cluster, err := clusterOf(ctx, c, lostClaim(address), wakeForExistence)
	return address, cluster == nil, err
}

// takeCharge makes this copy answer for the addresses that have claims here. One that was left behind
// is deleted if the pool no longer covers it, and otherwise stays taken.
func (s *census) takeCharge(ctx context.Context, c belay.Client) error {
	p, err := rangesOf(s.pool).plan()
	if err != nil {
		return err
	}
	for _, address := range s.addresses {
		if address.Annotations[annotationCopy] == "" {
			continue
		}
		if s.claims[client.ObjectKeyFromObject(address)] != nil {
			err = annotate(ctx, c, address.DeepCopy(), annotationCopy, string(s.pool.GetUID()))
		} else {
			err = s.disown(ctx, c, p, address)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	log.FromContext(ctx).Info("This copy of a pool now hands out addresses", "pool", s.pool.GetName())
	return nil
}

func (s *census) disown(ctx context.Context, c belay.Client, p plan, cached *ipamv1.IPAddress) error {
	address, left, err := s.leftBehind(ctx, c, cached)
	if address == nil || err != nil {
		return err
	}
	if !left || p.covers(extentOf(address)) {
		return edit(ctx, c, address, func() { delete(address.Annotations, annotationCopy) })
	}
	log.FromContext(ctx).Info("Deleting an IPAddress that a move left behind, and that the pool no longer covers", "address", belay.Ref(c, address))
	return remove(ctx, c, address)
}
