package ipam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

const (
	defaultView = "default"
	// recheckInterval is how often a Ready instance or pool is compared with its grid.
	recheckInterval = time.Hour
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
	kind   *poolKind
	budget *budget.Budget
	pools  *inuse.Guard[P]
	// These are nil for their kinds, whose provider would never take the finalizers off again.
	instances *inuse.Guard[I]
	secrets   *inuse.Guard[*corev1.Secret]
}

func setUpInfoblox[P gridPool, I gridInstance](s *setup, kind *poolKind) (err error) {
	b := &infoblox[P, I]{
		setup: s, kind: kind,
		budget: budget.New(path.Base(kind.family.name("infoblox")), budget.Options{}),
	}
	s.backEnds[kind] = b
	if b.pools, err = protectPools[P](s, kind); err != nil {
		return err
	}
	instances := belay.For[I](s.mgr, kind.family.name("infobloxinstance")).Reconcile(b.checkInstance)
	pools := belay.For[P](s.mgr, kind.family.name(kind.name)).
		Watches(newObject[P](), belay.Observe(nil, func(pool P) { s.dropPool(kind.id(pool)) })).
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
		serveValidation(s.mgr, kind, func(pool P) (*netipx.IPSet, error) {
			subnets, err := subnetsOf(specOf(pool))
			if err != nil {
				return nil, err
			}
			var all netipx.IPSetBuilder
			for _, s := range subnets {
				if all.AddPrefix(s.prefix); s.gateway.IsValid() {
					all.Remove(s.gateway)
				}
			}
			return all.IPSet()
		})
	}
	return errors.Join(err, instances.Complete(), pools.Complete())
}

func (b *infoblox[P, I]) newPool() client.Object { return newObject[P]() }

// instance returns one even if it is being deleted.
func (b *infoblox[P, I]) instance(ctx context.Context, c belay.Client, name string) (I, error) {
	instance := newObject[I]()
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
	pool, id := newObject[P](), poolOfClaim(claim)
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
	pool := newObject[P]()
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

// checkInstance is an instance's own pass.
func (b *infoblox[P, I]) checkInstance(ctx context.Context, c belay.Client, instance I) error {
	if b.secrets != nil {
		if err := b.secrets.Use(ctx, c, instance, b.grids.secretOf(instance), &corev1.Secret{}); err != nil {
			return err
		}
	}
	return b.check(ctx, c, instance, instance, func(ctx context.Context, api *wapi.Client) error {
		// With no default of its own the instance needs no view, but asking for one proves the login.
		view := specOf(instance).DefaultNetworkView
		if ok, err := api.HasNetworkView(ctx, cmp.Or(view, defaultView)); err != nil || !ok && view != "" {
			return missing(err, v1alpha1.ReasonNetworkViewNotFound, "network view %q", view)
		}
		return checkDNSView(ctx, api, specOf(instance).DefaultDNSView)
	})
}

// checkPool is a pool's own pass. Claims go by its reason, so a duplicate, which does not stop them, comes second.
func (b *infoblox[P, I]) checkPool(ctx context.Context, c belay.Client, pool P) error {
	duplicates := b.reportPoolDuplicates(ctx, c, b.kind.id(pool))
	return cmp.Or(b.checkNetworks(ctx, c, pool), duplicates)
}

func (b *infoblox[P, I]) checkNetworks(ctx context.Context, c belay.Client, pool P) error {
	spec := specOf(pool)
	subnets, err := subnetsOf(spec)
	if err != nil {
		return belay.Stall(v1alpha1.ReasonInvalidPool, "%w", err)
	}
	instance := newObject[I]()
	if b.instances != nil {
		err = b.instances.Use(ctx, c, pool, client.ObjectKey{Name: spec.Instance.Name}, instance, wakeForPool)
	} else {
		instance, err = b.instance(ctx, c, spec.Instance.Name)
	}
	if err != nil {
		return err
	}
	networkView, dnsView := viewsOf(spec, specOf(instance))
	return b.check(ctx, c, instance, pool, func(ctx context.Context, api *wapi.Client) error {
		if ok, err := api.HasNetworkView(ctx, networkView); !ok {
			return missing(err, v1alpha1.ReasonNetworkViewNotFound, "network view %q", networkView)
		}
		if err := checkDNSView(ctx, api, dnsView); err != nil {
			return err
		}
		for _, s := range subnets {
			if ok, err := api.HasNetwork(ctx, networkView, s.prefix); !ok {
				return missing(err, v1alpha1.ReasonNetworkNotFound, "network %s in the view %q", s.prefix, networkView)
			}
		}
		return nil
	})
}

func (b *infoblox[P, I]) check(ctx context.Context, c belay.Client, instance I, by client.Object, f func(context.Context, *wapi.Client) error) error {
	c.RecheckAfter(recheckInterval)
	return b.call(ctx, c, instance, by, func(ctx context.Context, g grid) error {
		err := f(ctx, g.api)
		if wapi.IsDenied(err) {
			return belay.Retry(v1alpha1.ReasonAuthenticationFailed, "%w: check secrets/%s/%s", err, b.Namespace, specOf(instance).CredentialsSecretRef.Name)
		}
		return err
	})
}

func checkDNSView(ctx context.Context, api *wapi.Client, view string) error {
	if view == "" {
		return nil
	}
	if ok, err := api.HasDNSView(ctx, view); !ok {
		return missing(err, v1alpha1.ReasonDNSViewNotFound, "DNS view %q", view)
	}
	return nil
}

// missing is the wait for something that the grid lacks, unless the grid could not be asked.
func missing(err error, reason, format string, args ...any) error {
	if err != nil {
		return err
	}
	return belay.Wait(reason, "infoblox: there is no "+format, args...).Poll()
}

// viewsOf returns no DNS view for a pool without a zone.
func viewsOf(pool *v1alpha1.InfobloxIPPoolSpec, instance *v1alpha1.InfobloxInstanceSpec) (networkView, dnsView string) {
	networkView = cmp.Or(pool.NetworkView, instance.DefaultNetworkView, defaultView)
	if pool.DNSZone == "" {
		return networkView, ""
	}
	own := defaultView
	if networkView != defaultView {
		own += "." + networkView
	}
	return networkView, cmp.Or(pool.DNSView, instance.DefaultDNSView, own)
}

func zoneOf(pool *v1alpha1.InfobloxIPPoolSpec) string {
	return strings.ToLower(strings.TrimSuffix(pool.DNSZone, "."))
}

// subnetsOf checks a pool's spec. An error names the entry at fault.
func subnetsOf(pool *v1alpha1.InfobloxIPPoolSpec) (subnets []subnet, err error) {
	if pool.DNSZone != "" && len(validation.IsDNS1123Subdomain(zoneOf(pool))) > 0 {
		return nil, fmt.Errorf("spec.dnsZone: %q is not a domain name", pool.DNSZone)
	}
	if len(pool.Subnets) == 0 {
		return nil, errors.New("spec.subnets is empty")
	}
	for i, s := range pool.Subnets {
		prefix, err := netip.ParsePrefix(s.CIDR)
		if err != nil || prefix != prefix.Masked() || prefix.Addr().Is4In6() {
			return nil, fmt.Errorf("spec.subnets[%d].cidr: %q is not a network, such as 10.0.0.0/24", i, s.CIDR)
		}
		gateway, err := parseGateway(s.Gateway, prefix)
		if err != nil {
			return nil, fmt.Errorf("spec.subnets[%d].gateway: %w", i, err)
		}
		subnets = append(subnets, subnet{prefix, gateway})
	}
	return subnets, nil
}
