package ipam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

// This file reads the specs of Infoblox instances and pools, and checks them against their grids.

const (
	defaultView = "default"
	// recheckInterval is how often a Ready instance or pool is compared with its grid.
	recheckInterval = time.Hour
)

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

// checkPool is a pool's own pass. Claims read the pool's reason, so a fault that must stop them outranks a duplicate.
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
	instance := b.blankInstance()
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

// coveredBy returns the addresses that a pool may hand out.
func coveredBy(pool *v1alpha1.InfobloxIPPoolSpec) (*netipx.IPSet, error) {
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
}
