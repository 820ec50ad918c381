package ipam

import (
	"strings"

	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
)

// A family is the kinds of one API group, and their finalizers.
type family struct {
	group, prefix                    string
	claimFinalizer, addressFinalizer string
	// poolFinalizer is empty where each kind has its own.
	poolFinalizer string
}

var (
	// Our finalizers are not upstream's, so that both providers can run side by side.
	ours = &family{
		group: v1alpha1.GroupVersion.Group, prefix: "belay.dev/",
		claimFinalizer: "belay.dev/release-address", addressFinalizer: "belay.dev/protect-address",
	}
	// Their kinds get no finalizer but their own, so that their providers can take over again.
	theirs = &family{
		group: upstream.Group, prefix: "belay.dev/in-place-",
		claimFinalizer: upstream.ClaimFinalizer, addressFinalizer: upstream.AddressFinalizer, poolFinalizer: upstream.PoolFinalizer,
	}
)

// name returns the name of the family's controller for a subject.
func (f *family) name(subject string) string { return f.prefix + strings.ToLower(subject) }

// A poolKind is a kind of pool that we know, whether or not we serve it.
type poolKind struct {
	*family
	name string
	// global kinds serve every namespace, grid kinds keep their addresses in Infoblox, and subnets kinds hand out whole subnets.
	global, grid, subnets bool
}

var (
	ipPools         = &poolKind{family: ours, name: "IPPool"}
	globalIPPools   = &poolKind{family: ours, name: "GlobalIPPool", global: true}
	infobloxIPPools = &poolKind{family: ours, name: "InfobloxIPPool", grid: true}

	theirIPPools           = &poolKind{family: theirs, name: "InClusterIPPool"}
	theirGlobalIPPools     = &poolKind{family: theirs, name: "GlobalInClusterIPPool", global: true}
	theirPrefixPools       = &poolKind{family: theirs, name: "InClusterPrefixPool", subnets: true}
	theirGlobalPrefixPools = &poolKind{family: theirs, name: "GlobalInClusterPrefixPool", global: true, subnets: true}
	theirInfobloxIPPools   = &poolKind{family: theirs, name: "InfobloxIPPool", grid: true}

	knownKinds = []*poolKind{
		ipPools, globalIPPools, infobloxIPPools, theirIPPools, theirGlobalIPPools, theirPrefixPools, theirGlobalPrefixPools, theirInfobloxIPPools,
	}
	// unknownKind stands for all others.
	unknownKind = &poolKind{family: &family{}}
)

func (k *poolKind) String() string { return k.name + "." + k.group }

func (k *poolKind) id(pool client.Object) poolID { return poolID{k, client.ObjectKeyFromObject(pool)} }

// poolID names a pool.
type poolID struct {
	kind *poolKind
	key  client.ObjectKey
}

func poolOf(namespace string, ref ipamv1.IPPoolReference) poolID {
	id := poolID{unknownKind, client.ObjectKey{Namespace: namespace, Name: ref.Name}}
	for _, k := range knownKinds {
		if k.name == ref.Kind && k.group == ref.APIGroup {
			id.kind = k
		}
	}
	if id.kind.global {
		id.key.Namespace = ""
	}
	return id
}

func poolOfClaim(claim *ipamv1.IPAddressClaim) poolID {
	return poolOf(claim.Namespace, claim.Spec.PoolRef)
}

func poolOfAddress(address *ipamv1.IPAddress) poolID {
	return poolOf(address.Namespace, address.Spec.PoolRef)
}
