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
	"k8s.io/client-go/util/retry"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
)

// No address is published twice, however many operators are at work, and however late their requests land:
//
//  1. An IPAddress that we make is provisional until its claim's status names it.
//  2. It is judged only once it has come back on the watch, which by then has shown every earlier one. So of two that
//     clash, the later sees the other. Whichever sees a rival gives way.
//  3. Two operators may judge one address differently. Each stores its verdict on the claim, in a write that is locked to
//     the version that it judged, so only one verdict stands.

const (
	// annotationMadeFor, on an IPAddress, is the UID that its claim had when it was made. It tells an address that
	// was never published from one that was moved here, whose claim has lost its status.
	annotationMadeFor = "belay.dev/made-for"
	// annotationGivesWay, on a claim, is the UID of an IPAddress that must never be published.
	annotationGivesWay = "belay.dev/gives-way"

	// A bucket has the IPAddresses that may overlap each other. The label is set only where the index will not do.
	indexBucket, labelBucket    = "belay.dev/bucket", "belay.dev/bucket"
	bucketSubnets, bucketOfIPv6 = "subnets", "ipv6"
)

var errGaveWay = errors.New("the address has given way")

func published(claim *ipamv1.IPAddressClaim) bool { return claim.Status.AddressRef.Name != "" }

// provisional reports whether nobody can have been told of an address yet. Any other may be on a machine, and never gives way.
func provisional(address *ipamv1.IPAddress, claim *ipamv1.IPAddressClaim) bool {
	if published(claim) || !belongs(address, claim) {
		return false
	}
	// One that we made for an earlier claim of this name, perhaps after that had gone, is provisional too.
	return address.Annotations[annotationMadeFor] == string(claim.UID) || madeHere(address) && !metav1.HasAnnotation(address.ObjectMeta, annotationKeep)
}

// publish names an address in its claim's status, or removes it and returns errGaveWay.
func (r *claims) publish(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	if !provisional(address, claim) {
		claim.Status.AddressRef.Name = address.Name
		return nil
	}
	if !r.book.await(ctx, address, c.Waker()) {
		return belay.Wait(reasonAllocationFailed, "waiting for the watch to show %s", belay.Ref(c, address))
	}
	rival, err := r.findRival(ctx, c, address)
	if err != nil {
		return allocationFailed(fmt.Errorf("kubernetes: listing IPAddresses: %w", err))
	}
	if rival == nil {
		err = storePublication(ctx, c, claim, address)
	} else if err = annotate(ctx, c, claim, annotationGivesWay, string(address.UID)); err == nil {
		log.FromContext(ctx).Info("An address was taken meanwhile, so another will be chosen", "address", show(extentOf(address)), "by", belay.Ref(c, rival))
		return giveWay(ctx, c, address)
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		disownIfUnclaimed(ctx, c, claim, address)
	}
	return allocationFailed(err)
}

// disownIfUnclaimed begins the release of a provisional address that was made after another operator had cleaned up
// its claim. If that fails, the address is found as any orphan is.
func disownIfUnclaimed(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // the garbage collector is editing its owners
		current, err := addressOf(ctx, c, claim, belay.Live())
		if current == nil || current.UID != address.UID {
			return err
		}
		now := &ipamv1.IPAddressClaim{}
		if found, err := find(ctx, c, client.ObjectKeyFromObject(claim), now, belay.Live()); err != nil || found && (now.DeletionTimestamp == nil || published(now)) {
			return err
		}
		return markOrphan(ctx, c, current)
	})
}

// storePublication uses Checkpoint, which fails if the claim has changed. The write that ends a pass would be repeated
// on the newer claim. Ready is set here too, so that the pass needs no second write.
func storePublication(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	before := claim.Status.DeepCopy()
	claim.Status.AddressRef.Name = address.Name
	meta.SetStatusCondition(&claim.Status.Conditions, metav1.Condition{
		Type: belay.ConditionReady, Status: metav1.ConditionTrue, Reason: "Reconciled", ObservedGeneration: claim.Generation, LastTransitionTime: metav1.NewTime(c.Now()).Rfc3339Copy(),
	})
	err := c.Checkpoint(ctx)
	if err != nil {
		claim.Status = *before
	}
	return err
}

func giveWay(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) error {
	if err := remove(ctx, c, address); err != nil {
		return allocationFailed(err)
	}
	return errGaveWay
}

// findRival returns an IPAddress that clashes with one that the watch has shown, or nil. It asks the cache and not
// the book: the cache takes in a relist all at once, while the book hears of one object after another.
func (r *claims) findRival(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) (*ipamv1.IPAddress, error) {
	extent := extentOf(address)
	buckets := []string{bucketOf(extent)}
	var labelled client.ListOption = client.MatchingLabels{labelBucket: buckets[0]}
	if !extent.IsSingleIP() {
		buckets, labelled = append(buckets, bucketOfIPv6), client.HasLabels{labelBucket}
	} else if extent.Addr().Is6() {
		buckets = append(buckets, bucketSubnets)
	}
	var queries [][]client.ListOption
	for _, bucket := range buckets {
		queries = append(queries, []client.ListOption{client.MatchingFields{indexBucket: bucket}, client.UnsafeDisableDeepCopy})
	}
	// Each of several namespaces has a watch of its own, which says nothing of the others.
	for _, namespace := range r.WatchNamespaces {
		if namespace != address.Namespace {
			queries = append(queries, []client.ListOption{client.InNamespace(namespace), labelled, belay.Live()})
			if slices.Contains(buckets[1:], bucketSubnets) {
				queries = append(queries, []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{labelBucket: bucketSubnets}, belay.Live()})
			}
		}
	}
	for _, query := range queries {
		var list ipamv1.IPAddressList
		if err := c.List(ctx, &list, append(query, belay.Untracked())...); err != nil {
			return nil, err
		}
		for i := range list.Items {
			if r.book.clash(address, &list.Items[i]) {
				return &list.Items[i], nil
			}
		}
	}
	return nil, nil
}

func bucketOf(extent netip.Prefix) string {
	if !extent.IsSingleIP() {
		return bucketSubnets
	}
	return strings.ReplaceAll(extent.Addr().StringExpanded(), ":", "-")
}

func indexByBucket(obj client.Object) []string {
	address, _ := obj.(*ipamv1.IPAddress)
	switch extent := extentOf(address); {
	case !extent.IsValid():
		return nil
	case extent.IsSingleIP() && extent.Addr().Is6():
		return []string{bucketOf(extent), bucketOfIPv6}
	default:
		return []string{bucketOf(extent)}
	}
}
