package ipam

import (
	"context"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A duplicate that exists anyway, made by hand, by a move or by another provider, may be on two machines. Only a person
// can say which is to keep it, so it is reported and left alone.

const (
	namedDuplicates = 3
	duplicateCure   = "delete one of the two claims or, if they are on separate networks, give them address spaces"
)

var duplicateAddresses = prometheus.NewGaugeVec(prometheus.GaugeOpts{
	Name: "belay_ipam_duplicate_addresses", Help: "A pool's IPAddresses whose address another IPAddress has too. A pool with none has no series.",
}, []string{"kind", "pool"})

func init() { metrics.Registry.MustRegister(duplicateAddresses) }

func (id poolID) labels() []string {
	return []string{id.kind.String(), strings.TrimPrefix(id.key.String(), "/")}
}

// reportDuplicates stalls the claim of an address that another has too.
func (r *claims) reportDuplicates(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) error {
	var names []string
	for _, rival := range r.book.rivalsOf(address, c.Waker()) {
		claim, lasts, err := lasting(ctx, c, rival)
		if err != nil {
			return err
		} else if !lasts {
			continue
		}
		names = append(names, belay.Ref(c, rival))
		// The status of another provider's claim is not ours to write.
		if claim != nil && r.backEnds[poolOfClaim(claim).kind] == nil {
			r.events.Eventf(claim, nil, corev1.EventTypeWarning, v1alpha1.ReasonDuplicateAddress, "Check",
				"%s is also held by %s: %s", show(extentOf(rival)), belay.Ref(c, address), duplicateCure)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return belay.Stall(v1alpha1.ReasonDuplicateAddress, "%s is also held by %s: %s", show(extentOf(address)), belay.Few(names, namedDuplicates, ", "), duplicateCure)
}

// reportPoolDuplicates stalls a pool that has one. It still serves claims.
func (s *setup) reportPoolDuplicates(ctx context.Context, c belay.Client, pool poolID) error {
	var found []string
	for _, group := range s.book.contestedIn(pool, c.Waker()) {
		var names []string
		for i, address := range group {
			if _, lasts, err := lasting(ctx, c, address); err != nil {
				return err
			} else if lasts {
				names = append(names, belay.Ref(c, address))
			} else if i == 0 {
				break
			}
		}
		if len(names) > 1 {
			found = append(found, fmt.Sprintf("%s has %s, as does %s", names[0], show(extentOf(group[0])), names[1]))
		}
	}
	if len(found) == 0 {
		duplicateAddresses.DeleteLabelValues(pool.labels()...)
		return nil
	}
	duplicateAddresses.WithLabelValues(pool.labels()...).Set(float64(len(found)))
	return belay.Stall(v1alpha1.ReasonDuplicateAddress, "%s: %s", belay.Few(found, namedDuplicates, "; "), duplicateCure)
}

func (s *setup) dropPool(pool poolID) {
	s.book.dropPool(pool)
	duplicateAddresses.DeleteLabelValues(pool.labels()...)
}

// lasting reports whether an IPAddress will stay: it is not about to give way, or to be freed as an orphan. It also
// returns the address's claim, if that exists.
func lasting(ctx context.Context, c belay.Client, address *ipamv1.IPAddress) (*ipamv1.IPAddressClaim, bool, error) {
	claim := &ipamv1.IPAddressClaim{}
	found, err := find(ctx, c, client.ObjectKeyFromObject(address), claim)
	if found || err != nil {
		return claim, !provisional(address, claim), err
	}
	if young := address.CreationTimestamp.Add(2 * orphanAge).Sub(c.Now()); young > 0 && madeHere(address) {
		c.RecheckAfter(young)
		return nil, false, nil
	}
	return nil, true, nil
}
