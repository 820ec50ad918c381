package ipam

import (
	"cmp"
	"net/netip"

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

// realmOf takes the address's pool as the book knows it, if it does.
func realmOf(address *ipamv1.IPAddress, poolSpace string, poolKnown bool) realm {
	r := realm{pool: poolOfAddress(address), namespace: address.Namespace, space: cmp.Or(address.Annotations[annotationSpace], poolSpace)}
	r.stated = r.space != "" || r.pool.kind.statesSpace() && (poolKnown || metav1.HasAnnotation(address.ObjectMeta, annotationMadeFor))
	if in, _ := intentOf(address); r.pool.kind.grid {
		r.grid = in.grid()
	}
	return r
}

func (k *poolKind) statesSpace() bool { return k.family == ours && !k.grid }

// everywhere reports whether the realm is a global pool's that states no space. No namespace tells two of those apart.
func (r realm) everywhere() bool { return r.pool.kind.global && !r.stated }

// clashes reports whether one address in both realms is a duplicate.
func (r realm) clashes(other realm) bool {
	switch {
	case r.grid != "" && other.grid != "":
		return r.grid == other.grid
	case r.pool == other.pool:
		return true
	case r.stated && other.stated:
		return r.space == other.space
	case r.everywhere() && other.everywhere():
		return true
	}
	// Other providers let each pool reuse any range, and sites give each tenant a namespace with the same one.
	return r.namespace == other.namespace || r.stated && r.space == "" || other.stated && other.space == ""
}

// A ledger names a set of taken addresses. Each of its fields is used alone.
type ledger struct {
	pool             poolID
	namespace, space string
	all              string
}

var allStated, allUnstated, allEverywhere = ledger{all: "stated"}, ledger{all: "unstated"}, ledger{all: "everywhere"}

// entersIn returns the ledgers that have the realm's addresses.
func (r realm) entersIn() []ledger {
	switch {
	case r.stated:
		return []ledger{{pool: r.pool}, {space: r.space}, allStated}
	case r.everywhere():
		return []ledger{{pool: r.pool}, {namespace: r.namespace}, allUnstated, allEverywhere}
	}
	return []ledger{{pool: r.pool}, {namespace: r.namespace}, allUnstated}
}

// avoids returns the ledgers whose addresses are not handed out in the realm: all that clash, and any that might.
func (r realm) avoids() []ledger {
	switch {
	case r.stated:
		return []ledger{{pool: r.pool}, {space: r.space}, allUnstated}
	case r.namespace == "": // a global pool, for its counts
		return []ledger{{pool: r.pool}, allStated, allEverywhere}
	case r.everywhere():
		return []ledger{{pool: r.pool}, {namespace: r.namespace}, allStated, allEverywhere}
	}
	return []ledger{{pool: r.pool}, {namespace: r.namespace}, allStated}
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
