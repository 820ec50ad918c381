package ipam

import (
	"cmp"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
)

// annotationSpace, on an IPAddress, is its pool's spec.addressSpace. On a pool that has no such field, it stands in for it.
const annotationSpace = "belay.dev/address-space"

// A realm is what is known of the network that an address is on. Only in one network are equal addresses duplicates.
type realm struct {
	pool      poolID
	namespace string
	// stated says that the address space is known, as it is for our in-cluster pools. The default one has no name.
	stated bool
	space  string
	// grid is an Infoblox address's instance and network view, if they are known.
	grid string
}

// realmOf returns an address's realm. If the book knows the address's pool, poolSpace is that pool's space.
func realmOf(address *ipamv1.IPAddress, poolSpace string, poolKnown bool) realm {
	r := realm{pool: poolOfAddress(address), namespace: address.Namespace, space: cmp.Or(address.Annotations[annotationSpace], poolSpace)}
	r.stated = r.space != "" || r.pool.kind.statesSpace() && (poolKnown || metav1.HasAnnotation(address.ObjectMeta, annotationMadeFor))
	if in, _ := intentOf(address); r.pool.kind.grid {
		r.grid = in.grid()
	}
	return r
}

func (k *poolKind) statesSpace() bool { return k.family == ours && !k.grid }

// A ledger names a set of taken addresses. Each of its fields is used alone.
type ledger struct {
	pool             poolID
	namespace, space string
	all              string
}

// networks returns what may show that two realms are one network: a pool, and then a space or else a namespace.
func (r realm) networks() []ledger {
	switch {
	case r.stated:
		return []ledger{{pool: r.pool}, {space: r.space}}
	case r.pool.kind.global: // no namespace tells two global pools apart
		return []ledger{{pool: r.pool}, {namespace: r.namespace}, {all: "global"}}
	}
	// Other providers let each pool reuse any range, and sites give each tenant a namespace with the same one.
	return []ledger{{pool: r.pool}, {namespace: r.namespace}}
}

// allRealms is the ledger of every realm whose space is stated, or of every other.
func allRealms(stated bool) ledger {
	if stated {
		return ledger{all: "stated"}
	}
	return ledger{all: "unstated"}
}

// entersIn returns the ledgers that have the realm's addresses.
func (r realm) entersIn() []ledger { return append(r.networks(), allRealms(r.stated)) }

// avoids returns the ledgers whose addresses are not handed out in the realm. If only one of two realms states its
// space, nothing shows that they are apart, so each avoids the other's addresses.
func (r realm) avoids() []ledger { return append(r.networks(), allRealms(!r.stated)) }

// clashes reports whether one address in both realms is a duplicate.
func (r realm) clashes(other realm) bool {
	switch {
	case r.grid != "" && other.grid != "":
		return r.grid == other.grid
	case r.stated != other.stated: // the spaces are equal only if the stated one is the default
		return r.pool == other.pool || r.namespace == other.namespace || r.space == other.space
	}
	return slices.ContainsFunc(r.networks(), func(l ledger) bool { return slices.Contains(other.networks(), l) })
}

// extentOf returns what an IPAddress takes: one address, or a prefix pool's subnet. It is not valid if the address is not.
func extentOf(address *ipamv1.IPAddress) netip.Prefix {
	addr := parseAddr(address.Spec.Address)
	if poolOfAddress(address).kind.subnets {
		return netip.PrefixFrom(addr, int(ptr.Deref(address.Spec.Prefix, 128))).Masked()
	}
	return exactly(addr)
}

func exactly(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// show writes an extent as people do.
func show(extent netip.Prefix) string {
	if extent.IsSingleIP() {
		return extent.Addr().String()
	}
	return extent.String()
}
