package ipam

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"time"

	"go4.org/netipx"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
)

const (
	// countInterval bounds the rate at which a pool's counts are written.
	countInterval = 2 * time.Second
	// A claim that has given way twice picks at random among this many free addresses, since its rival may be
	// picking the same ones.
	scatter = 64

	reasonGracePeriod = "AddressReuseGracePeriod"
)

// inCluster is the back end whose only record is the IPAddresses themselves.
type inCluster[P client.Object] struct {
	*setup
	kind      *poolKind
	blankPool func() P
	guard     *inuse.Guard[P]
	copies    *copies
}

func setUpInCluster[P client.Object](s *setup, kind *poolKind, blankPool func() P) error {
	guard, err := protectPools[P](s, kind)
	if err != nil {
		return err
	}
	b := &inCluster[P]{s, kind, blankPool, guard, &copies{kind: kind, book: s.book}}
	s.backEnds[kind] = b
	pools := belay.For[P](s.mgr, kind.family.name(kind.name)).
		Watches(b.newPool(), belay.Observe(b.locate, b.drop)).
		Coalesce(countInterval).
		Reconcile(b.check)
	if kind.family == theirs {
		pools.OnlyConditions()
	} else if s.Webhooks {
		serveValidation(s.mgr, kind, blankPool, func(pool P) (*netipx.IPSet, error) {
			p, err := rangesOf(pool).plan()
			return p.set, err
		})
	}
	return pools.Complete()
}

// ranges is what the in-cluster kinds have in common.
type ranges struct {
	space  string
	grace  time.Duration
	plan   func() (plan, error)
	counts **v1alpha1.IPAddressCounts
}

type parts[Spec, Status any] interface{ Parts() (*Spec, *Status) }

func rangesOf(pool client.Object) ranges {
	r := ranges{space: pool.GetAnnotations()[annotationSpace]}
	var newPlanOf func() (plan, error)
	addresses := func(spec *v1alpha1.IPPoolSpec) {
		r.grace, newPlanOf = time.Duration(spec.AddressReuseGracePeriodSeconds)*time.Second, func() (plan, error) { return newPlan(spec) }
	}
	switch pool := pool.(type) {
	case parts[v1alpha1.IPPoolSpec, v1alpha1.IPPoolStatus]:
		spec, status := pool.Parts()
		addresses(spec)
		r.space, r.counts = spec.AddressSpace, &status.IPAddresses
	case parts[v1alpha1.IPPoolSpec, upstream.PoolStatus]:
		spec, status := pool.Parts()
		addresses(spec)
		r.counts = &status.IPAddresses
	case parts[upstream.PrefixPoolSpec, upstream.PoolStatus]:
		spec, status := pool.Parts()
		r.counts, newPlanOf = &status.IPAddresses, func() (plan, error) { return newPrefixPlan(spec) }
	}
	r.plan = func() (plan, error) {
		p, err := newPlanOf()
		p.space = r.space
		return p, err
	}
	return r
}

func (b *inCluster[P]) newPool() client.Object { return b.blankPool() }

func (b *inCluster[P]) reserve(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, attempt int) (lease, error) {
	pool, id := b.blankPool(), poolOfClaim(claim)
	if err := b.guard.Use(ctx, c, claim, id.key, pool, wakeForPool); err != nil {
		return lease{}, poolNotReady(err)
	}
	p, err := rangesOf(pool).plan()
	if err != nil {
		return lease{}, belay.Wait(reasonPoolNotReady, "%s is invalid: %w", belay.Ref(c, pool), err)
	}
	if err := b.copies.admit(ctx, c, pool, claim.Namespace); err != nil {
		return lease{}, poolNotReady(err)
	}
	skip := 0
	if attempt > 1 {
		skip = rand.IntN(scatter) //nolint:gosec // It only has to differ from another operator's.
	}
	block, ok := b.book.promise(client.ObjectKeyFromObject(claim), id, p, skip, c.Waker())
	if !ok {
		return lease{}, belay.Wait(reasonPoolExhausted, "%s has no free address: delete a claim, or add addresses", belay.Ref(c, pool))
	}
	if err := b.copies.enrol(ctx, c, pool, claim.Namespace); err != nil {
		b.book.dropClaim(claim)
		return lease{}, poolNotReady(err)
	}
	annotations := b.copies.stamp(pool)
	if p.space != "" && b.kind.statesSpace() {
		annotations[annotationSpace] = p.space
	}
	return lease{pool, netip.PrefixFrom(block.Addr(), p.bits), p.gateway, annotations}, nil
}

func (b *inCluster[P]) adopt(_ context.Context, _ belay.Client, _ *ipamv1.IPAddressClaim, address *ipamv1.IPAddress, pool client.Object) map[string]string {
	if address.Annotations[annotationCopy] != "" {
		return nil
	}
	return b.copies.stamp(pool)
}

// discard has nothing to do: a promise ends when the watch shows an IPAddress of its name.
func (b *inCluster[P]) discard(context.Context, belay.Client, *ipamv1.IPAddressClaim, *ipamv1.IPAddress) error {
	return nil
}

func (b *inCluster[P]) release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	if address == nil {
		return nil
	}
	pool := b.newPool()
	if found, err := find(ctx, c, poolOfClaim(claim).key, pool, wakeForPool); err != nil || !found || pool.GetDeletionTimestamp() != nil {
		return err
	}
	grace := rangesOf(pool).grace
	if until := claim.DeletionTimestamp.Add(grace); grace > 0 && c.Now().Before(until) {
		return belay.Wait(reasonGracePeriod, "%s keeps %s from reuse until %s", belay.Ref(c, pool), address.Spec.Address, until.UTC().Format(time.RFC3339)).
			PollEvery(until.Sub(c.Now())).NoDeadline()
	}
	return nil
}

// check is a pool's own pass.
func (b *inCluster[P]) check(ctx context.Context, c belay.Client, pool P) error {
	r, id := rangesOf(pool), b.kind.id(pool)
	p, err := r.plan()
	if err != nil {
		*r.counts = nil
		return belay.Stall(v1alpha1.ReasonInvalidPool, "%w", err)
	}
	if err := b.book.open(ctx, c); err != nil {
		return err
	}
	counts := b.book.count(id, p, c.Waker())
	if b.kind.family == theirs {
		counts.Used += counts.OutOfRange // as their provider counts
	}
	*r.counts = counts
	return errors.Join(b.reportPoolDuplicates(ctx, c, id), b.copies.survey(ctx, c, pool, wakeForPublication))
}

// locate tells the book of every pool, paused and invalid ones too.
func (b *inCluster[P]) locate(pool P) { b.book.locate(b.kind.id(pool), rangesOf(pool).space) }

func (b *inCluster[P]) drop(pool P) {
	b.dropPool(b.kind.id(pool))
	b.copies.surveyed.Delete(pool.GetUID())
}
