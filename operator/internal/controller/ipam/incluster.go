package ipam

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"go4.org/netipx"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	// annotationMadeFor, on an IPAddress, is the UID that its claim had when it was made. It tells an address that
	// was never published from one that was moved here, whose claim has lost its status.
	annotationMadeFor = "belay.dev/made-for"
	// countInterval bounds the rate at which a pool's counts are written.
	countInterval = 2 * time.Second

	reasonGracePeriod = "AddressReuseGracePeriod"
)

// rangePool is a pointer to an IPPool or a GlobalIPPool.
type rangePool[S any] interface {
	*S
	client.Object
	Parts() (*v1alpha1.IPPoolSpec, *v1alpha1.IPPoolStatus)
}

// inCluster is the back end whose only record is the IPAddresses themselves.
type inCluster[P rangePool[S], S any] struct {
	kind  string
	book  *book
	guard *inuse.Guard[P]
}

func setUpInCluster[P rangePool[S], S any](mgr ctrl.Manager, opts Options, book *book, kind string) (backEnd, error) {
	name := strings.ToLower(kind)
	guard, err := protect[P](mgr, opts, name, byClaims(kind))
	if err != nil {
		return nil, err
	}
	b := &inCluster[P, S]{kind: kind, book: book, guard: guard}
	if opts.Webhooks {
		serveValidation(mgr, kind, book.namespaces, func(pool P) (*netipx.IPSet, error) {
			spec, _ := pool.Parts()
			p, err := newPlan(spec)
			return p.set, err
		})
	}
	return b, belay.For[P](mgr, "belay.dev/"+name).
		Watches(b.newPool(), belay.Observe(b.locate, b.drop)).
		Coalesce(countInterval).
		Reconcile(b.count).
		Complete()
}

func (b *inCluster[P, S]) newPool() client.Object { return P(new(S)) }

func (b *inCluster[P, S]) reserve(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (lease, error) {
	pool, id := P(new(S)), poolID{b.kind, poolKey(claim)}
	if err := b.guard.Use(ctx, c, claim, id.key, pool, wakeForPool); err != nil {
		return lease{}, poolNotReady(err)
	}
	spec, _ := pool.Parts()
	p, err := newPlan(spec)
	if err != nil {
		return lease{}, belay.Wait(reasonPoolNotReady, "%s is invalid: %w", belay.Ref(c, pool), err)
	}
	if err := b.book.open(ctx, c); err != nil {
		return lease{}, allocationFailed(err)
	}
	addr, ok := b.book.promise(id, p, claim.UID, c.Waker())
	if !ok {
		return lease{}, belay.Wait(reasonPoolExhausted, "%s has no free address: delete a claim, or add addresses", belay.Ref(c, pool))
	}
	annotations := map[string]string{annotationMadeFor: string(claim.UID)}
	if p.space != "" {
		annotations[annotationSpace] = p.space
	}
	return lease{pool, netip.PrefixFrom(addr, p.bits), p.gateway, annotations}, nil
}

// confirm closes the last gap: a create that a dead leader sent may land after we have opened the book, and
// handed out the same address. Nobody has published that one, so it gives way.
func (b *inCluster[P, S]) confirm(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) (bool, error) {
	if claim.Status.AddressRef.Name != "" || address.Annotations[annotationMadeFor] != string(claim.UID) {
		b.book.fulfil(claim.UID, address)
		return true, nil
	}
	if err := b.book.open(ctx, c); err != nil {
		return false, err
	}
	if !b.book.fulfil(claim.UID, address) {
		return true, nil
	}
	// Our copy of the claim may be older than its publication.
	live := &ipamv1.IPAddressClaim{}
	_, err := find(ctx, c, client.ObjectKeyFromObject(claim), live, belay.Live(), belay.Untracked())
	return live.Status.AddressRef.Name != "", err
}

func (b *inCluster[P, S]) release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	id := poolID{b.kind, poolKey(claim)}
	if address == nil {
		b.book.withdraw(id, claim.UID)
		return nil
	}
	b.book.note(address)
	b.book.withdraw(id, claim.UID)

	pool := P(new(S))
	if found, err := find(ctx, c, id.key, pool, wakeForPool); !found || pool.GetDeletionTimestamp() != nil {
		return err
	}
	spec, _ := pool.Parts()
	grace := time.Duration(spec.AddressReuseGracePeriodSeconds) * time.Second
	if until := claim.DeletionTimestamp.Add(grace); grace > 0 && c.Now().Before(until) {
		return belay.Wait(reasonGracePeriod, "%s keeps %s from reuse until %s", belay.Ref(c, pool), address.Spec.Address, until.UTC().Format(time.RFC3339)).
			PollEvery(until.Sub(c.Now())).NoDeadline()
	}
	return nil
}

func (b *inCluster[P, S]) deleted(address *ipamv1.IPAddress) { b.book.strike(address.UID) }

// count is a pool's own pass.
func (b *inCluster[P, S]) count(ctx context.Context, c belay.Client, pool P) error {
	spec, status := pool.Parts()
	p, err := newPlan(spec)
	if err != nil {
		status.IPAddresses = nil
		return belay.Stall(v1alpha1.ReasonInvalidPool, "%w", err)
	}
	if err := b.book.open(ctx, c); err != nil {
		return err
	}
	status.IPAddresses = b.book.count(b.id(pool), p, c.Waker())
	return nil
}

func (b *inCluster[P, S]) id(pool P) poolID { return poolID{b.kind, client.ObjectKeyFromObject(pool)} }

// locate tells the book of every pool, paused and invalid ones too.
func (b *inCluster[P, S]) locate(pool P) {
	spec, _ := pool.Parts()
	b.book.locate(b.id(pool), spec.AddressSpace)
}

func (b *inCluster[P, S]) drop(pool P) { b.book.dropPool(b.id(pool)) }
