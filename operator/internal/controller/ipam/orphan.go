package ipam

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

// An orphan is an IPAddress whose claim has gone without its cleanup: its DELETE raced our finalizer and the
// operator then stopped, or someone took the finalizer off. The garbage collector leaves it, since its pool owns it too.

const (
	// annotationKeep, on an IPAddress, keeps it from being freed as an orphan.
	annotationKeep = "belay.dev/keep-without-claim"
	keptForMove    = "its claim has moved to another cluster"
	// annotationOrphaned holds an orphan's UID and the time at which its release began. With the UID, a copy of it has no effect.
	annotationOrphaned = "belay.dev/orphaned"
	// maker is the field manager with which we create an IPAddress, and do nothing else.
	maker = "belay-ipam-maker"
	// orphanAge is how old an address must be to count as an orphan. Until then, its claim's own cleanup may be under way.
	orphanAge = 30 * time.Second

	reasonOrphanReleased = "OrphanReleased"
)

// madeHere tells an IPAddress that we created from one that was made by hand, moved or restored. A copy
// may bring every annotation and managed field along, but the API server gives it a new creationTimestamp.
func madeHere(address *ipamv1.IPAddress) bool {
	const admission = 2 * time.Second // the server reads its clock before and after that
	return slices.ContainsFunc(address.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == maker && entry.Time != nil && address.CreationTimestamp.Sub(entry.Time.Time).Abs() <= admission
	})
}

// orphanedAt returns when the release of an orphan began, if it has.
func orphanedAt(address *ipamv1.IPAddress) (time.Time, bool) {
	text, ours := strings.CutPrefix(address.Annotations[annotationOrphaned], string(address.UID)+" ")
	at, err := time.Parse(time.RFC3339, text)
	return at, ours && err == nil
}

// mayFree reports whether an address is one that we would free if its claim were gone.
func (r *claims) mayFree(address *ipamv1.IPAddress) bool {
	if _, begun := orphanedAt(address); !begun && !protected(address) {
		return false
	}
	return madeHere(address) && r.serves(address) &&
		!metav1.HasAnnotation(address.ObjectMeta, annotationKeep) && !metav1.HasAnnotation(address.ObjectMeta, annotationDeleteForMove)
}

// lostClaim returns what an address remembers of its claim.
func lostClaim(address *ipamv1.IPAddress) *ipamv1.IPAddressClaim {
	at, _ := orphanedAt(address)
	return &ipamv1.IPAddressClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: address.Namespace, Name: address.Name, Labels: address.Labels, DeletionTimestamp: &metav1.Time{Time: at}},
		Spec:       ipamv1.IPAddressClaimSpec{PoolRef: address.Spec.PoolRef},
	}
}

var wakeForExistence = belay.WakeIf(func(_, _ client.Object) bool { return false })

// freeOrphan frees an address, and its record in a grid, if its claim is gone.
func (r *claims) freeOrphan(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) error {
	if _, begun := orphanedAt(address); !begun {
		if proven, err := r.provenOrphan(ctx, c, address); err != nil || !proven {
			return err
		}
		if err := markOrphan(ctx, c, address); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	claim := lostClaim(address)
	if err := r.giveBack(ctx, c, claim, address); err != nil {
		return err
	}
	r.events.Eventf(address, nil, corev1.EventTypeNormal, reasonOrphanReleased, "Release",
		"released %s, since %s has gone without releasing it", show(extentOf(address)), belay.Ref(c, claim))
	return nil
}

// markOrphan begins a release. This write and a new claim's adoption are both locked to the version that was read, so only one of them succeeds.
func markOrphan(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) error {
	return annotate(ctx, c, address, annotationOrphaned, string(address.UID)+" "+c.Now().UTC().Format(time.RFC3339))
}

func (r *claims) provenOrphan(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) (bool, error) {
	claim := lostClaim(address)
	key := client.ObjectKeyFromObject(claim)
	if found, err := find(ctx, c, key, &ipamv1.IPAddressClaim{}, wakeForExistence); found || err != nil {
		return false, err
	}
	if wait := address.CreationTimestamp.Add(orphanAge).Sub(c.Now()); wait > 0 && address.DeletionTimestamp == nil {
		c.RecheckAfter(wait)
		return false, nil
	}
	if why, err := r.paused(ctx, c, claim); why != "" || err != nil {
		return false, err
	}
	if found, err := find(ctx, c, key, &ipamv1.IPAddressClaim{}, belay.Live()); found || err != nil {
		return false, err
	}
	if !poolOfClaim(claim).kind.global {
		return true, nil
	}
	// clusterctl move leaves the addresses of a global pool behind, unmarked. Only a Cluster that is still here shows that there was no move.
	cluster, err := clusterOf(ctx, c, claim, belay.Live())
	return cluster != nil && !clusterPaused(cluster), err
}

// clusterOf returns the Cluster that a claim names, or nil.
func clusterOf(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, opts ...client.GetOption) (*clusterv1.Cluster, error) {
	cluster, key := &clusterv1.Cluster{}, client.ObjectKey{Namespace: claim.Namespace, Name: clusterName(claim)}
	if key.Name == "" {
		return nil, nil
	}
	if found, err := find(ctx, c, key, cluster, opts...); found {
		return cluster, nil
	} else if !meta.IsNoMatchError(err) {
		return nil, err
	}
	return nil, nil
}
