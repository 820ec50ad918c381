package ipam

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"path"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// These are our kinds, or those of package upstream.
type (
	gridPool interface {
		client.Object
		parts[v1alpha1.InfobloxIPPoolSpec, v1alpha1.IPAMStatus]
	}
	gridInstance interface {
		client.Object
		parts[v1alpha1.InfobloxInstanceSpec, v1alpha1.IPAMStatus]
	}
)

func specOf[Spec any](obj parts[Spec, v1alpha1.IPAMStatus]) *Spec {
	spec, _ := obj.Parts()
	return spec
}

// infoblox is the back end that keeps addresses as host records of a grid.
type infoblox[P gridPool, I gridInstance] struct {
	*setup
	kind          *poolKind
	blankPool     func() P
	blankInstance func() I
	budget        *budget.Budget
	pools         *inuse.Guard[P]
	// These are nil for the replaced provider's kinds, since that provider would never remove our finalizers.
	instances *inuse.Guard[I]
	secrets   *inuse.Guard[*corev1.Secret]
}

func setUpInfoblox[P gridPool, I gridInstance](s *setup, kind *poolKind, blankPool func() P, blankInstance func() I) (err error) {
	b := &infoblox[P, I]{
		setup: s, kind: kind, blankPool: blankPool, blankInstance: blankInstance,
		budget: budget.New(path.Base(kind.family.name("infoblox")), budget.Options{}),
	}
	s.backEnds[kind] = b
	if b.pools, err = protectPools[P](s, kind); err != nil {
		return err
	}
	instances := belay.For[I](s.mgr, kind.family.name("infobloxinstance")).Reconcile(b.checkInstance)
	pools := belay.For[P](s.mgr, kind.family.name(kind.name)).
		Watches(blankPool(), belay.Observe(nil, func(pool P) { s.dropPool(kind.id(pool)) })).
		Reconcile(b.checkPool)
	if kind.family == theirs {
		return errors.Join(instances.OnlyConditions(belay.ConditionReady).Complete(), pools.OnlyConditions(belay.ConditionReady).Complete())
	}

	b.instances, err = protect[I](s, ours, "infobloxinstance", inuse.By(ours.name("infobloxippool-in-use"), func(pool P) []client.ObjectKey {
		return []client.ObjectKey{{Name: specOf(pool).Instance.Name}}
	}))
	if err != nil {
		return err
	}
	b.secrets, err = inuse.Protect[*corev1.Secret](s.mgr, ours.name("infoblox-login-in-use"), inuse.Options{OnlyWhileInUse: true, Namespaces: []string{s.Namespace}},
		inuse.By(ours.name("infobloxinstance-in-use"), func(instance I) []client.ObjectKey { return []client.ObjectKey{s.grids.secretOf(instance)} }))
	if s.Webhooks {
		serveValidation(s.mgr, kind, blankPool, func(pool P) (*netipx.IPSet, error) { return coveredBy(specOf(pool)) })
	}
	return errors.Join(err, instances.Complete(), pools.Complete())
}

func (b *infoblox[P, I]) newPool() client.Object { return b.blankPool() }

// instance reads an instance, even one that is being deleted.
func (b *infoblox[P, I]) instance(ctx context.Context, c belay.Client, name string) (I, error) {
	instance := b.blankInstance()
	return instance, c.Need(ctx, client.ObjectKey{Name: name}, instance, wakeForSpec)
}

var wakeForSpec = belay.WakeIf(func(before, after client.Object) bool { return before.GetGeneration() != after.GetGeneration() })

// call makes budgeted calls to a grid on behalf of an object.
func (b *infoblox[P, I]) call(ctx context.Context, c belay.Client, instance I, by client.Object, f func(context.Context, grid) error) error {
	g, err := b.grids.connect(ctx, c, instance)
	if err != nil {
		return err
	}
	// What failed with one login says nothing of the next.
	return b.budget.Do(ctx, instance.GetName(), belay.Ref(c, by)+"@"+g.version, func(ctx context.Context) error { return f(ctx, g) })
}

func (b *infoblox[P, I]) reserve(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, _ int) (lease, error) {
	pool, id := b.blankPool(), poolOfClaim(claim)
	if err := b.pools.Use(ctx, c, claim, id.key, pool, wakeForPool); err != nil {
		return lease{}, poolNotReady(err)
	}
	// A Ready pool has also made sure that its instance will outlive it.
	if why := whyNotReady(pool); why != "" {
		return lease{}, belay.Wait(reasonPoolNotReady, "waiting for %s: %s", belay.Ref(c, pool), why)
	}
	subnets, err := subnetsOf(specOf(pool))
	if err != nil {
		return lease{}, poolNotReady(err)
	}
	instance, err := b.instance(ctx, c, specOf(pool).Instance.Name)
	if err == nil {
		_, err = b.grids.connect(ctx, c, instance)
	}
	if err != nil {
		return lease{}, poolNotReady(err)
	}
	in, err := b.storeIntent(ctx, c, claim, pool, instance)
	if err != nil {
		return lease{}, err
	}

	holders := func(addr netip.Addr) []*ipamv1.IPAddress {
		return b.book.holders(client.ObjectKeyFromObject(claim), realm{pool: id, namespace: claim.Namespace, grid: in.grid()}, exactly(addr))
	}
	l := lease{pool: pool, annotations: map[string]string{annotationIntent: in.String()}}
	err = b.call(ctx, c, instance, claim, func(ctx context.Context, g grid) error {
		addr, from, err := g.reserve(ctx, request{
			intent: in, owner: in.owner(claim), subnets: subnets, now: c.Now(), wake: c.Waker(),
			siblings: func() ([]string, error) { return siblings(ctx, c, claim.Namespace, in) },
			// Their provider takes any record of the name. On our kind, a person must have named one in DNS.
			mayAdopt: b.kind.family == theirs || in.DNSView != "" && claim.Annotations[annotationHostname] != "",
			held:     func(addr netip.Addr) bool { return len(holders(addr)) > 0 },
			heldNearby: func(addr netip.Addr) bool {
				return slices.ContainsFunc(holders(addr), func(a *ipamv1.IPAddress) bool { return a.Namespace == claim.Namespace && poolOfAddress(a).kind.grid })
			},
		})
		if errors.Is(err, errFull) {
			return belay.Wait(reasonPoolExhausted, "%s has no free address: delete a claim, or add a subnet", belay.Ref(c, pool)).Poll()
		}
		l.address, l.gateway = netip.PrefixFrom(addr, from.prefix.Bits()), from.gateway
		return allocationFailed(err)
	})
	if err != nil {
		return l, err
	}
	// The record stays, so that the grid offers the address to nobody else. The rival is usually about to go, since a release frees the record first.
	if rivals := holders(l.address.Addr()); len(rivals) > 0 {
		return l, belay.Wait(reasonAllocationFailed, "the grid gave this claim %s, which %s still has: waiting for that to go; if it stays, as after a restore, delete its claim",
			l.address.Addr(), belay.Ref(c, rivals[0])).Poll()
	}
	return l, nil
}

// intend works out which record is a claim's. With the UID for a nonce, a claim whose intent was lost in a restore of etcd finds its record again.
func intend(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, pool gridPool, instance gridInstance) (in intent, err error) {
	in = intent{Instance: instance.GetName(), Nonce: string(claim.UID)}
	in.NetworkView, in.DNSView = viewsOf(specOf(pool), specOf(instance))
	in.Hostname, err = hostname(ctx, c, claim, zoneOf(specOf(pool)))
	return in, err
}

// storeIntent records on the claim which record it is about to make.
func (b *infoblox[P, I]) storeIntent(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, pool P, instance I) (intent, error) {
	stored, err := intentOf(claim)
	if err != nil {
		return stored, err
	}
	want, err := intend(ctx, c, claim, pool, instance)
	if want.Nonce = cmp.Or(stored.Nonce, want.Nonce); err != nil || want == stored {
		return want, allocationFailed(err)
	}
	// The name or a view has changed since an attempt that may have left a record.
	if _, err := b.giveBack(ctx, c, claim, stored, release{}); err != nil {
		return want, err
	}
	return want, allocationFailed(edit(ctx, c, claim, func() {
		if metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotationIntent, want.String()); b.kind.family == theirs {
			claim.Annotations[annotationHostname] = want.Hostname // their provider finds the record by that, once the Machine has gone
		}
	}))
}

// adopt notes the record of an address that someone else has made, while its Machine is there to give the name. It makes no call.
func (b *infoblox[P, I]) adopt(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress, _ client.Object) map[string]string {
	if metav1.HasAnnotation(address.ObjectMeta, annotationIntent) {
		return nil
	}
	in, err := b.infer(ctx, c, claim)
	if err != nil {
		return nil // it holds up only the release, which tries again
	}
	return map[string]string{annotationIntent: in.String()}
}

// infer returns the intent of a claim whose IPAddress has none.
func (b *infoblox[P, I]) infer(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (intent, error) {
	pool := b.blankPool()
	if err := c.Need(ctx, poolOfClaim(claim).key, pool, wakeForPool); err != nil {
		return intent{}, err
	}
	instance, err := b.instance(ctx, c, specOf(pool).Instance.Name)
	if err != nil {
		return intent{}, err
	}
	in, err := intend(ctx, c, claim, pool, instance)
	in.Adopted = true
	return in, err
}

func (b *infoblox[P, I]) discard(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, besides *ipamv1.IPAddress) error {
	in, err := intentOf(claim)
	if err != nil {
		return err
	}
	var spare release
	if besides != nil {
		spare = release{published: parseAddr(besides.Spec.Address), keep: true}
	}
	freed, err := b.giveBack(ctx, c, claim, in, spare)
	for _, addr := range freed {
		log.FromContext(ctx).Info("Released an address that was never published", "address", addr, "pool", claim.Spec.PoolRef.Name)
	}
	return err
}

func (b *infoblox[P, I]) release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	if address == nil {
		return b.discard(ctx, c, claim, nil)
	}
	in, err := intentOf(claim)
	// The address's copy serves a claim that was restored or replaced without its annotation.
	published, damaged := intentOf(address)
	if published == (intent{}) {
		if err = cmp.Or(err, damaged); err == nil {
			published, err = b.infer(ctx, c, claim)
		}
		if err != nil && in == (intent{}) {
			return err
		} else if err != nil {
			published = in
		}
	}
	addr, recorded := parseAddr(address.Spec.Address), false
	for _, in := range slices.Compact([]intent{in, published}) {
		freed, err := b.giveBack(ctx, c, claim, in, release{published: addr})
		if err != nil {
			return err
		}
		recorded = recorded || slices.Contains(freed, addr)
	}
	if !recorded {
		log.FromContext(ctx).Info("The grid has no record of this claim's with its address", "address", addr, "host", published.Hostname)
	}
	return nil
}

// giveBack releases whatever an intent has led to. It needs no pool.
func (b *infoblox[P, I]) giveBack(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, in intent, r release) (freed []netip.Addr, err error) {
	if in == (intent{}) {
		return nil, nil
	}
	instance, err := b.instance(ctx, c, in.Instance)
	if err != nil {
		return nil, err
	}
	r.intent, r.owner = in, in.owner(claim)
	err = b.call(ctx, c, instance, claim, func(ctx context.Context, g grid) (err error) {
		freed, err = g.release(ctx, r)
		return err
	})
	return freed, err
}
