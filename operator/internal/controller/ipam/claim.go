package ipam

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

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

// A backEnd keeps the addresses of one kind of pool.
type backEnd interface {
	newPool() client.Object
	// reserve sets an address aside. Until the claim is released, another call returns the same one.
	reserve(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (lease, error)
	// confirm reports whether the claim may keep its IPAddress.
	confirm(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) (bool, error)
	// release gives back whatever was reserved. The address is nil if none was published.
	release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error
	// deleted says that an IPAddress no longer exists.
	deleted(address *ipamv1.IPAddress)
}

// A lease is a reserved address, with all that its IPAddress will say.
type lease struct {
	pool        client.Object
	address     netip.Prefix
	gateway     netip.Addr
	annotations map[string]string
}

type claims struct {
	backEnds    map[string]backEnd
	watchFilter string
	events      events.EventRecorder
}

func (r *claims) serves(claim *ipamv1.IPAddressClaim) bool {
	return r.backEndOf(claim) != nil && (r.watchFilter == "" || claim.Labels[clusterv1.WatchLabel] == r.watchFilter)
}

// backEndOf returns nil for another provider's claim.
func (r *claims) backEndOf(claim *ipamv1.IPAddressClaim) backEnd {
	return r.backEnds[poolOf(claim.Namespace, claim.Spec.PoolRef).kind]
}

// bind gives a claim its address.
func (r *claims) bind(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) error {
	back := r.backEndOf(claim)
	address, err := addressOf(ctx, c, claim)
	if address == nil && err == nil && claim.Status.AddressRef.Name != "" {
		address, err = addressOf(ctx, c, claim, belay.Live())
	}
	if err != nil {
		return allocationFailed(err)
	}
	if address == nil {
		claim.Status.AddressRef.Name = ""
		if address, err = allocate(ctx, c, back, claim); err != nil {
			return err
		}
	} else if err := adopt(ctx, c, back, claim, address); err != nil {
		return allocationFailed(err)
	}

	keep, err := back.confirm(ctx, c, claim, address)
	if err != nil {
		return allocationFailed(err)
	}
	if !keep {
		return allocationFailed(errors.Join(fmt.Errorf("%s was taken meanwhile, so another will be chosen", address.Spec.Address), remove(ctx, c, back, address)))
	}
	claim.Status.AddressRef.Name = address.Name
	return nil
}

func allocate(ctx context.Context, c belay.Client, back backEnd, claim *ipamv1.IPAddressClaim) (*ipamv1.IPAddress, error) {
	lease, err := back.reserve(ctx, c, claim)
	if err != nil {
		return nil, err
	}
	address := newAddress(claim, lease)
	if err := c.Create(ctx, address, client.FieldOwner(maker)); err != nil {
		return nil, allocationFailed(fromKubernetes("creating", c, address, err))
	}
	log.FromContext(ctx).Info("Reserved an address", "address", address.Spec.Address, "pool", claim.Spec.PoolRef.Name)
	return address, nil
}

// release gives a deleted claim's address back.
func (r *claims) release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) error {
	if r.backEndOf(claim) == nil {
		return nil
	}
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
		return keep("its claim has moved to another cluster")
	}
	if err = r.giveBack(ctx, c, claim, address); err != nil && strings.Contains(claim.Annotations[belay.AnnotationAbandon], stepRelease) {
		return errors.Join(err, keep("its release was abandoned"))
	}
	return err
}

// giveBack ends a reservation, and then removes its address, which may be nil.
func (r *claims) giveBack(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	back := r.backEndOf(claim)
	if err := back.release(ctx, c, claim, address); err != nil || address == nil {
		return err
	}
	if err := remove(ctx, c, back, address); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Released an address", "address", address.Spec.Address, "pool", claim.Spec.PoolRef.Name)
	return nil
}

// wakeForPool ignores a pool's counts, which would otherwise run all its claims.
var wakeForPool = belay.WakeIf(func(before, after client.Object) bool {
	return before.GetGeneration() != after.GetGeneration() || // deletion counts too
		!slices.Equal(before.GetFinalizers(), after.GetFinalizers()) ||
		hasPauseAnnotation(before) != hasPauseAnnotation(after) ||
		whyNotReady(before) != whyNotReady(after)
})

// whyNotReady is empty for a pool that needs no check against a grid, or has passed it.
func whyNotReady(pool client.Object) string {
	p, ok := pool.(*v1alpha1.InfobloxIPPool)
	if !ok {
		return ""
	}
	switch ready := meta.FindStatusCondition(p.Status.Conditions, belay.ConditionReady); {
	case ready == nil || ready.ObservedGeneration != p.Generation:
		return "it has not been checked yet"
	case ready.Status != metav1.ConditionTrue:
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
