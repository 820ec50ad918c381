package ipam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// adopt returns the annotations that an IPAddress lacks, as one does that someone else has made.
	adopt(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress, pool client.Object) map[string]string
	// discard gives back what is reserved for a claim besides the address of an IPAddress, which may be nil.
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

// claims serves those of one family.
type claims struct {
	*setup
	*family
	events events.EventRecorder
	// unsettled has the UIDs of the claims for which this process may hold a reservation that is in no IPAddress.
	unsettled sync.Map
}

func (r *claims) serves(claim *ipamv1.IPAddressClaim) bool {
	return r.backEndOf(claim) != nil && (r.WatchFilter == "" || claim.Labels[clusterv1.WatchLabel] == r.WatchFilter)
}

// onlyServed says what serves does, in the form that a finalizer policy can test.
func (r *claims) onlyServed(b *belay.Builder[*ipamv1.IPAddressClaim]) *belay.Builder[*ipamv1.IPAddressClaim] {
	var kinds []string
	for _, kind := range knownKinds {
		if kind.family == r.family && r.backEnds[kind] != nil {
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
	if kind := poolOfClaim(claim).kind; kind.family == r.family {
		return r.backEnds[kind]
	}
	return nil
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

// steering are the annotations of a pool that its claims go by.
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

// poolNotReady gives Cluster API's reason to whatever keeps a claim from using its pool.
func poolNotReady(err error) error {
	if belay.IsWait(err) || belay.IsStall(err) {
		return belay.Wait(reasonPoolNotReady, "%w", err)
	}
	return belay.Retry(reasonPoolNotReady, "%w", err)
}

// allocationFailed gives Cluster API's reason to an error that has none.
func allocationFailed(err error) error {
	if err == nil || belay.IsWait(err) || belay.IsStall(err) || apierrors.IsConflict(err) {
		return err
	}
	return belay.Retry(reasonAllocationFailed, "%w", err)
}

// fromKubernetes names the layer of an error, as package wapi does for the grid's.
func fromKubernetes(doing string, c client.Client, obj client.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kubernetes: %s %s: %w", doing, belay.Ref(c, obj), err)
}

// find reads an object that may be absent.
func find(ctx context.Context, c belay.Client, key client.ObjectKey, obj client.Object, opts ...client.GetOption) (found bool, err error) {
	if err = c.Get(ctx, key, obj, opts...); err == nil || apierrors.IsNotFound(err) {
		return err == nil, nil
	}
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return false, fromKubernetes("reading", c, obj, err)
}
