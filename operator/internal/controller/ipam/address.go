package ipam

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/belay-k8s/belay"
)

// addressOf returns the IPAddress that has a claim's name, or nil.
func addressOf(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, opts ...client.GetOption) (*ipamv1.IPAddress, error) {
	address := &ipamv1.IPAddress{}
	if found, err := find(ctx, c, client.ObjectKeyFromObject(claim), address, opts...); !found {
		return nil, err
	}
	return address, nil
}

// belongs reports whether an address is a claim's. It compares names, since clusterctl move changes every UID.
func belongs(address *ipamv1.IPAddress, claim *ipamv1.IPAddressClaim) bool {
	return address.Spec.ClaimRef.Name == claim.Name && address.Spec.PoolRef == claim.Spec.PoolRef
}

func newAddress(c client.Client, claim *ipamv1.IPAddressClaim, l lease) *ipamv1.IPAddress {
	address := &ipamv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name, Annotations: l.annotations},
		Spec: ipamv1.IPAddressSpec{
			ClaimRef: ipamv1.IPAddressClaimReference{Name: claim.Name},
			PoolRef:  claim.Spec.PoolRef,
			Address:  l.address.Addr().String(),
			Prefix:   new(int32(l.address.Bits())), //nolint:gosec // At most 128.
		},
	}
	if l.gateway.IsValid() {
		address.Spec.Gateway = l.gateway.String()
	}
	metav1.SetMetaDataAnnotation(&address.ObjectMeta, annotationMadeFor, string(claim.UID))
	tie(c, address, claim, l.pool)
	return address
}

// tie gives an address the owners, finalizer and labels of the contract. The pool may be nil.
func tie(c client.Client, address *ipamv1.IPAddress, claim *ipamv1.IPAddressClaim, pool client.Object) {
	own := func(apiVersion, kind string, owner client.Object, controls bool) {
		ref := metav1.OwnerReference{
			APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(),
			Controller: &controls, BlockOwnerDeletion: new(true),
		}
		if i := slices.IndexFunc(address.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == kind && o.Name == ref.Name }); i >= 0 {
			address.OwnerReferences[i] = ref
		} else {
			address.OwnerReferences = append(address.OwnerReferences, ref)
		}
	}
	own(ipamv1.GroupVersion.String(), "IPAddressClaim", claim, true)
	// The garbage collector takes a terminating pool off the list, and would do so again and again.
	if pool != nil && pool.GetDeletionTimestamp() == nil {
		gvk, _ := c.GroupVersionKindFor(pool) // it was read, so the scheme has it
		own(gvk.GroupVersion().String(), gvk.Kind, pool, false)
	}
	if address.DeletionTimestamp == nil {
		controllerutil.AddFinalizer(address, finalizerOf(address))
	}
	if name := clusterName(claim); name != "" {
		metav1.SetMetaDataLabel(&address.ObjectMeta, clusterv1.ClusterNameLabel, name)
	}
	if filter, ok := claim.Labels[clusterv1.WatchLabel]; ok {
		metav1.SetMetaDataLabel(&address.ObjectMeta, clusterv1.WatchLabel, filter)
	}
}

// adopt takes over an address that exists already, as after a move or a restore.
func adopt(ctx context.Context, c belay.Client, back backEnd, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	switch _, orphaned := orphanedAt(address); {
	case !belongs(address, claim):
		return belay.Wait(reasonAllocationFailed, "%s exists already, for the claim %s on the %s %s: delete it, or give this claim another name",
			belay.Ref(c, address), address.Spec.ClaimRef.Name, address.Spec.PoolRef.Kind, address.Spec.PoolRef.Name)
	case orphaned, address.DeletionTimestamp != nil && !protected(address):
		return belay.Wait(reasonAllocationFailed, "waiting for %s to go: it has been released", belay.Ref(c, address))
	}
	pool := back.newPool()
	if found, err := find(ctx, c, poolOfClaim(claim).key, pool, wakeForPool); err != nil {
		return err
	} else if !found {
		return edit(ctx, c, address, func() { tie(c, address, claim, nil) })
	}
	if leftForAnother(claim, address, pool) {
		return poolNotReady(whyStopped(c, pool))
	}
	lacking := back.adopt(ctx, c, claim, address, pool)
	return edit(ctx, c, address, func() {
		tie(c, address, claim, pool)
		for name, value := range lacking {
			metav1.SetMetaDataAnnotation(&address.ObjectMeta, name, value)
		}
	})
}

func finalizerOf(address *ipamv1.IPAddress) string {
	return poolOfAddress(address).kind.addressFinalizer
}

func protected(address *ipamv1.IPAddress) bool {
	return controllerutil.ContainsFinalizer(address, finalizerOf(address))
}

// remove deletes an address whose reservation has ended.
func remove(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) error {
	err := edit(ctx, c, address, func() { controllerutil.RemoveFinalizer(address, finalizerOf(address)) })
	if err == nil && address.DeletionTimestamp == nil {
		err = fromKubernetes("deleting", c, address, c.Delete(ctx, address, client.Preconditions{UID: &address.UID}))
	}
	return client.IgnoreNotFound(err)
}

// awaitClaim keeps an address that was deleted on its own until its claim goes. An orphan goes at once, or it
// would hold its pool under foreground deletion.
func (r *claims) awaitClaim(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) error {
	claim := &ipamv1.IPAddressClaim{}
	found, err := find(ctx, c, client.ObjectKeyFromObject(address), claim)
	if _, orphaned := orphanedAt(address); err == nil && (!found || orphaned) && r.mayFree(address) {
		if err := r.freeOrphan(ctx, c, address); err != nil || !protected(address) {
			return err
		}
	}
	if !found && err == nil { // the cache may not show the claim yet
		found, err = find(ctx, c, client.ObjectKeyFromObject(address), claim, belay.Live())
	}
	if !found || !belongs(address, claim) || claim.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(claim, r.claimFinalizer) {
		return err
	}
	return belay.Wait("Claimed", "waiting for %s to go", belay.Ref(c, claim)).NoDeadline()
}
