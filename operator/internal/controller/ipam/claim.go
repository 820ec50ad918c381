package ipam

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// The reasons that Cluster API has defined for a claim.
const (
	reasonPoolNotReady     = ipamv1.IPAddressClaimReadyPoolNotReadyReason
	reasonPoolExhausted    = ipamv1.IPAddressClaimReadyPoolExhaustedReason
	reasonAllocationFailed = ipamv1.IPAddressClaimReadyAllocationFailedReason
)

const stepRelease = "ReleasingAddress"

// maxAttempts is how many addresses one pass tries, if other operators keep taking them.
const maxAttempts = 5

// A backEnd keeps the addresses of one kind of pool.
type backEnd interface {
	newPool() client.Object
	// reserve sets an address aside. Until its IPAddress exists, another call returns the same one. Attempts count from 0.
	reserve(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, attempt int) (lease, error)
	// adopt returns the annotations that an IPAddress lacks because someone else has made it.
	adopt(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress, pool client.Object) map[string]string
	// discard gives back all that is reserved for a claim, except the address in besides, which may be nil.
	discard(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, besides *ipamv1.IPAddress) error
	// release gives back whatever was reserved. The address is nil if there is no IPAddress.
	release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error
}

// A lease is a reserved address, with all that its IPAddress will say.
type lease struct {
	pool        client.Object
	address     netip.Prefix
	gateway     netip.Addr
	annotations map[string]string
}

// claims serves the claims on one family's pools.
type claims struct {
	*setup
	*family
	// served are the back ends of that family.
	served map[*poolKind]backEnd
	events events.EventRecorder
	// unsettled has the UIDs of the claims for which this process may hold a reservation that is in no IPAddress.
	unsettled sync.Map
}

// serves is for an address whose claim may be gone. It applies the tests of onlyServed to what the address remembers.
func (r *claims) serves(address *ipamv1.IPAddress) bool {
	return r.served[poolOfAddress(address).kind] != nil && (r.WatchFilter == "" || address.Labels[clusterv1.WatchLabel] == r.WatchFilter)
}

// onlyServed limits a controller to our claims, in the form that a finalizer policy can test.
func (r *claims) onlyServed(b *belay.Builder[*ipamv1.IPAddressClaim]) *belay.Builder[*ipamv1.IPAddressClaim] {
	var kinds []string
	for _, kind := range knownKinds {
		if r.served[kind] != nil {
			kinds = append(kinds, kind.name)
		}
	}
	if r.WatchFilter != "" {
		b.OnlyWhere("metadata.labels."+clusterv1.WatchLabel, r.WatchFilter)
	}
	return b.OnlyWhere("spec.poolRef.apiGroup", r.group).OnlyWhere("spec.poolRef.kind", kinds...)
}

// backEndOf returns nil for another provider's claim.
func (r *claims) backEndOf(claim *ipamv1.IPAddressClaim) backEnd {
	return r.served[poolOfClaim(claim).kind]
}

// bind gives a claim its address.
func (r *claims) bind(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) error {
	if err := r.book.open(ctx, c); err != nil {
		return allocationFailed(err)
	}
	for attempt := range maxAttempts {
		address, err := r.obtain(ctx, c, claim, attempt)
		if err == nil {
			err = r.publish(ctx, c, claim, address)
		}
		if err == nil {
			return errors.Join(r.reportDuplicates(ctx, c, address), allocationFailed(r.discardSpare(ctx, c, claim)))
		} else if !errors.Is(err, errGaveWay) {
			return err
		}
	}
	return belay.Retry(reasonAllocationFailed, "%d addresses in a row were taken by someone else first: is another operator at work?", maxAttempts)
}

// obtain returns a claim's IPAddress, which it makes if there is none.
func (r *claims) obtain(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, attempt int) (*ipamv1.IPAddress, error) {
	address, err := addressOf(ctx, c, claim)
	// The cache may lack a published address, or still have one that has given way.
	if err == nil && (address == nil) == published(claim) {
		address, err = addressOf(ctx, c, claim, belay.Live())
	}
	switch {
	case err != nil:
		return nil, allocationFailed(err)
	case address == nil:
		return r.allocate(ctx, c, claim, attempt)
	case claim.Annotations[annotationGivesWay] == string(address.UID):
		return nil, giveWay(ctx, c, address)
	}
	return address, allocationFailed(adopt(ctx, c, r.backEndOf(claim), claim, address))
}

func (r *claims) allocate(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, attempt int) (*ipamv1.IPAddress, error) {
	if published(claim) { // it must not name the next address before that is confirmed
		claim.Status.AddressRef.Name = ""
		if err := c.Checkpoint(ctx); err != nil {
			return nil, allocationFailed(err)
		}
	}
	r.unsettled.Store(claim.UID, nil)
	lease, err := r.backEndOf(claim).reserve(ctx, c, claim, attempt)
	if err != nil {
		return nil, err
	}
	address := newAddress(c, claim, lease)
	if len(r.WatchNamespaces) > 1 {
		metav1.SetMetaDataLabel(&address.ObjectMeta, labelBucket, bucketOf(extentOf(address)))
	}
	err = c.Create(ctx, address, client.FieldOwner(maker))
	if apierrors.IsAlreadyExists(err) {
		err = cmp.Or(r.discardSpare(ctx, c, claim), errRaced(claim))
	}
	if err != nil {
		return nil, allocationFailed(fromKubernetes("creating", c, address, err))
	}
	r.unsettled.Delete(claim.UID)
	log.FromContext(ctx).Info("Reserved an address", "address", show(extentOf(address)), "pool", claim.Spec.PoolRef.Name)
	return address, nil
}

// discardSpare gives back what was reserved in vain, because another operator made the claim's IPAddress first.
func (r *claims) discardSpare(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) error {
	if _, may := r.unsettled.Load(claim.UID); !may {
		return nil
	}
	winner, err := addressOf(ctx, c, claim, belay.Live())
	if err != nil {
		return err
	}
	switch live, err := liveClaim(ctx, c, claim); {
	case err != nil:
		return err
	case live == nil, live.DeletionTimestamp != nil: // its release may be past the grid already
		winner = nil
	case winner == nil: // it has given way, and the next attempt takes up the reservation
		return nil
	}
	if err = r.backEndOf(claim).discard(ctx, c, claim, winner); err == nil {
		r.unsettled.Delete(claim.UID)
	}
	return err
}

func errRaced(claim *ipamv1.IPAddressClaim) error {
	return apierrors.NewConflict(ipamv1.GroupVersion.WithResource("ipaddresses").GroupResource(), claim.Name, errors.New("someone else has just made it"))
}

// liveClaim returns a claim as the API server has it, or nil if it is gone.
func liveClaim(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (*ipamv1.IPAddressClaim, error) {
	live := &ipamv1.IPAddressClaim{}
	if found, err := find(ctx, c, client.ObjectKeyFromObject(claim), live, belay.Live(), belay.Untracked()); !found || live.UID != claim.UID {
		return nil, err
	}
	return live, nil
}

// release gives a deleted claim's address back.
func (r *claims) release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) error {
	if r.backEndOf(claim) == nil {
		return nil
	}
	r.book.dropClaim(claim)
	r.unsettled.Delete(claim.UID)
	address, err := addressOf(ctx, c, claim)
	if err != nil {
		return err
	}
	if address != nil && !belongs(address, claim) {
		address = nil
	}
	keep := func(why string) error {
		if address == nil {
			return nil
		}
		return client.IgnoreNotFound(annotate(ctx, c, address, annotationKeep, why))
	}
	if metav1.HasAnnotation(claim.ObjectMeta, annotationDeleteForMove) {
		return keep(keptForMove)
	}
	if err = r.giveBack(ctx, c, claim, address); err != nil && strings.Contains(claim.Annotations[belay.AnnotationAbandon], stepRelease) {
		return errors.Join(err, keep("its release was abandoned"))
	}
	return err
}

// giveBack ends a reservation, and then removes its address, which may be nil.
func (r *claims) giveBack(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	if err := r.backEndOf(claim).release(ctx, c, claim, address); err != nil || address == nil {
		return err
	}
	if err := remove(ctx, c, address); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Released an address", "address", show(extentOf(address)), "pool", claim.Spec.PoolRef.Name)
	return nil
}

// steering are the annotations of a pool that affect its claims.
var steering = []string{annotationSpace, annotationCopy, annotationStopped}

// wakeForPool ignores a pool's counts, which would otherwise run all its claims.
var wakeForPool = belay.WakeIf(func(before, after client.Object) bool {
	return before.GetGeneration() != after.GetGeneration() || // deletion counts too
		!slices.Equal(before.GetFinalizers(), after.GetFinalizers()) ||
		hasPauseAnnotation(before) != hasPauseAnnotation(after) ||
		whyNotReady(before) != whyNotReady(after) ||
		slices.ContainsFunc(steering, func(name string) bool { return before.GetAnnotations()[name] != after.GetAnnotations()[name] })
})

// whyNotReady is empty for a pool that needs no check against a grid, or has passed it.
func whyNotReady(pool client.Object) string {
	p, ok := pool.(gridPool)
	if !ok {
		return ""
	}
	_, status := p.Parts()
	switch ready := meta.FindStatusCondition(status.Conditions, belay.ConditionReady); {
	case ready == nil || ready.ObservedGeneration != p.GetGeneration():
		return "it has not been checked yet"
	case ready.Status != metav1.ConditionTrue && ready.Reason != v1alpha1.ReasonDuplicateAddress:
		return ready.Reason
	}
	return ""
}
