package ipam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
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

// infoblox is the back end that keeps addresses as host records of a grid.
type infoblox struct {
	grids     *grids
	book      *book
	budget    *budget.Budget
	pools     *inuse.Guard[*v1alpha1.InfobloxIPPool]
	instances *inuse.Guard[*v1alpha1.InfobloxInstance]
}

func setUpInfoblox(mgr ctrl.Manager, opts Options, book *book) (backEnd, error) {
	b := &infoblox{
		grids:  &grids{namespace: opts.Namespace, wrap: opts.WrapTransport, byName: map[string]connection{}},
		book:   book,
		budget: budget.New("infoblox", budget.Options{}),
	}
	var errPools, errInstances error
	b.pools, errPools = protect[*v1alpha1.InfobloxIPPool](mgr, opts, "infobloxippool", byClaims(kindInfobloxIPPool))
	b.instances, errInstances = protect[*v1alpha1.InfobloxInstance](mgr, opts, "infobloxinstance",
		inuse.By(inUseFinalizer("infobloxippool"), func(pool *v1alpha1.InfobloxIPPool) []client.ObjectKey {
			return []client.ObjectKey{{Name: pool.Spec.Instance.Name}}
		}))
	if opts.Webhooks {
		serveValidation(mgr, kindInfobloxIPPool, nil, func(pool *v1alpha1.InfobloxIPPool) (*netipx.IPSet, error) {
			subnets, err := subnetsOf(pool)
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
	drop := belay.Observe(nil, func(instance *v1alpha1.InfobloxInstance) { b.grids.drop(instance.Name) })
	return b, errors.Join(errPools, errInstances,
		belay.For[*v1alpha1.InfobloxInstance](mgr, "belay.dev/infobloxinstance").Watches(&v1alpha1.InfobloxInstance{}, drop).Reconcile(b.checkInstance).Complete(),
		belay.For[*v1alpha1.InfobloxIPPool](mgr, "belay.dev/infobloxippool").Reconcile(b.checkPool).Complete(),
	)
}

func (b *infoblox) newPool() client.Object { return &v1alpha1.InfobloxIPPool{} }

func (b *infoblox) reserve(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (lease, error) {
	pool := &v1alpha1.InfobloxIPPool{}
	if err := b.pools.Use(ctx, c, claim, poolKey(claim), pool, wakeForPool); err != nil {
		return lease{}, poolNotReady(err)
	}
	// A Ready pool has also made sure that its instance will outlive it.
	if why := whyNotReady(pool); why != "" {
		return lease{}, belay.Wait(reasonPoolNotReady, "waiting for %s: %s", belay.Ref(c, pool), why)
	}
	subnets, err := subnetsOf(pool)
	if err != nil {
		return lease{}, poolNotReady(err)
	}
	g, instance, err := b.grids.named(ctx, c, pool.Spec.Instance.Name)
	if err != nil {
		return lease{}, poolNotReady(err)
	}
	in, err := b.storeIntent(ctx, c, claim, pool, instance)
	if err != nil {
		return lease{}, err
	}

	l := lease{pool: pool, annotations: map[string]string{annotationIntent: in.String()}}
	err = b.budget.Do(ctx, instance.Name, belay.Ref(c, claim), func(ctx context.Context) error {
		addr, from, err := g.reserve(ctx, request{
			intent: in, owner: in.owner(claim), subnets: subnets, now: c.Now(), wake: c.Waker(),
			siblings: func() ([]string, error) { return siblings(ctx, c, claim.Namespace, in) },
		})
		if errors.Is(err, errFull) {
			return belay.Wait(reasonPoolExhausted, "%s has no free address: delete a claim, or add a subnet", belay.Ref(c, pool)).Poll()
		}
		l.address, l.gateway = netip.PrefixFrom(addr, from.prefix.Bits()), from.gateway
		return allocationFailed(err)
	})
	// The record stays, so that the grid offers the address to nobody else.
	if err == nil && b.book.has(poolID{kindInfobloxIPPool, poolKey(claim)}, l.address.Addr()) {
		err = belay.Wait(reasonAllocationFailed, "the grid gave this claim %s, which another IPAddress of %s has without a record, as after a restore: delete that one's claim",
			l.address.Addr(), belay.Ref(c, pool)).Poll()
	}
	return l, err
}

// storeIntent records on the claim which record it is about to make.
func (b *infoblox) storeIntent(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, pool *v1alpha1.InfobloxIPPool, instance *v1alpha1.InfobloxInstance) (intent, error) {
	stored, err := intentOf(claim)
	if err != nil {
		return stored, err
	}
	// With the UID, a claim whose intent was lost in a restore of etcd finds its record again.
	want := intent{Instance: instance.Name, Nonce: cmp.Or(stored.Nonce, string(claim.UID))}
	want.NetworkView, want.DNSView = viewsOf(pool, instance)
	if want.Hostname, err = hostname(ctx, c, claim, zoneOf(pool)); err != nil || want == stored {
		return want, allocationFailed(err)
	}
	// The name or a view has changed since an attempt that may have left a record.
	if _, err := b.giveBack(ctx, c, claim, stored, netip.Addr{}); err != nil {
		return want, err
	}
	return want, allocationFailed(edit(ctx, c, claim, func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotationIntent, want.String()) }))
}

// confirm makes no call: the grid has handed the address out, and it is ours until we release it.
func (b *infoblox) confirm(context.Context, belay.Client, *ipamv1.IPAddressClaim, *ipamv1.IPAddress) (bool, error) {
	return true, nil
}

func (b *infoblox) deleted(address *ipamv1.IPAddress) { b.book.strike(address.UID) }

func (b *infoblox) release(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, address *ipamv1.IPAddress) error {
	in, err := intentOf(claim)
	if address == nil {
		var freed []netip.Addr
		if err == nil {
			freed, err = b.giveBack(ctx, c, claim, in, netip.Addr{})
		}
		if len(freed) > 0 {
			log.FromContext(ctx).Info("Released an address that was never published", "address", freed[0], "pool", claim.Spec.PoolRef.Name)
		}
		return err
	}
	// The address's copy serves a claim that was restored or replaced without its annotation.
	published, damaged := intentOf(address)
	if published == (intent{}) && cmp.Or(err, damaged) != nil {
		return cmp.Or(err, damaged)
	}
	for _, in := range slices.Compact([]intent{in, published}) {
		if _, err := b.giveBack(ctx, c, claim, in, parseAddr(address.Spec.Address)); err != nil {
			return err
		}
	}
	return nil
}

// giveBack releases whatever an intent has led to. It needs no pool.
func (b *infoblox) giveBack(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, in intent, published netip.Addr) (freed []netip.Addr, err error) {
	if in == (intent{}) {
		return nil, nil
	}
	g, _, err := b.grids.named(ctx, c, in.Instance)
	if err != nil {
		return nil, err
	}
	err = b.budget.Do(ctx, in.Instance, belay.Ref(c, claim), func(ctx context.Context) (err error) {
		freed, err = g.release(ctx, in, in.owner(claim), published)
		return err
	})
	return freed, err
}

// checkInstance is an instance's own pass.
func (b *infoblox) checkInstance(ctx context.Context, c belay.Client, instance *v1alpha1.InfobloxInstance) error {
	return b.check(ctx, c, instance, func(ctx context.Context, api *wapi.Client) error {
		// With no default of its own the instance needs no view, but asking for one proves the login.
		view := instance.Spec.DefaultNetworkView
		if ok, err := api.HasNetworkView(ctx, cmp.Or(view, defaultView)); err != nil || !ok && view != "" {
			return missing(err, v1alpha1.ReasonNetworkViewNotFound, "network view %q", view)
		}
		return checkDNSView(ctx, api, instance.Spec.DefaultDNSView)
	})
}

// checkPool is a pool's own pass.
func (b *infoblox) checkPool(ctx context.Context, c belay.Client, pool *v1alpha1.InfobloxIPPool) error {
	subnets, err := subnetsOf(pool)
	if err != nil {
		return belay.Stall(v1alpha1.ReasonInvalidPool, "%w", err)
	}
	instance := &v1alpha1.InfobloxInstance{}
	if err := b.instances.Use(ctx, c, pool, client.ObjectKey{Name: pool.Spec.Instance.Name}, instance, wakeForPool); err != nil {
		return err
	}
	networkView, dnsView := viewsOf(pool, instance)
	return b.check(ctx, c, instance, func(ctx context.Context, api *wapi.Client) error {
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

func (b *infoblox) check(ctx context.Context, c belay.Client, instance *v1alpha1.InfobloxInstance, f func(context.Context, *wapi.Client) error) error {
	g, err := b.grids.connect(ctx, c, instance)
	if err != nil {
		return err
	}
	c.RecheckAfter(recheckInterval)
	// With no item there is no cool-down, which would outlast a mended login by minutes. The object's backoff paces it.
	return b.budget.Do(ctx, instance.Name, "", func(ctx context.Context) error {
		err := f(ctx, g.api)
		if wapi.IsDenied(err) {
			return belay.Retry(v1alpha1.ReasonAuthenticationFailed, "%w: check secrets/%s/%s", err, b.grids.namespace, instance.Spec.CredentialsSecretRef.Name)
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
func viewsOf(pool *v1alpha1.InfobloxIPPool, instance *v1alpha1.InfobloxInstance) (networkView, dnsView string) {
	networkView = cmp.Or(pool.Spec.NetworkView, instance.Spec.DefaultNetworkView, defaultView)
	if pool.Spec.DNSZone == "" {
		return networkView, ""
	}
	own := defaultView
	if networkView != defaultView {
		own += "." + networkView
	}
	return networkView, cmp.Or(pool.Spec.DNSView, instance.Spec.DefaultDNSView, own)
}

func zoneOf(pool *v1alpha1.InfobloxIPPool) string {
	return strings.ToLower(strings.TrimSuffix(pool.Spec.DNSZone, "."))
}

// subnetsOf checks a pool's spec. An error names the entry at fault.
func subnetsOf(pool *v1alpha1.InfobloxIPPool) (subnets []subnet, err error) {
	if pool.Spec.DNSZone != "" && len(validation.IsDNS1123Subdomain(zoneOf(pool))) > 0 {
		return nil, fmt.Errorf("spec.dnsZone: %q is not a domain name", pool.Spec.DNSZone)
	}
	for i, s := range pool.Spec.Subnets {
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
