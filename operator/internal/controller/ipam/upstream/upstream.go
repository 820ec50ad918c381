// Package upstream has the kinds that ipam serves in place: those of kubernetes-sigs/cluster-api-ipam-provider-in-cluster
// and of telekom/cluster-api-ipam-provider-infoblox. Their CRDs stay their providers'.
//
// Our own kinds have the same field names, so these are made of their parts. Every write is a patch, which spares
// the fields that are missing here.
//
// +kubebuilder:object:generate=true
package upstream

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// Group is that of both providers, and of Cluster API's claims.
const Group = "ipam.cluster.x-k8s.io"

// The finalizers of both providers, and of any other that is built on the in-cluster provider's packages.
const (
	ClaimFinalizer   = Group + "/ReleaseAddress"
	AddressFinalizer = Group + "/ProtectAddress"
	PoolFinalizer    = Group + "/ProtectPool"
)

// LeaseName is that of the Lease that each provider holds in its own namespace.
const LeaseName = "7bb7acb4." + Group

// AddToScheme adds every kind here to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	inCluster, infoblox := schema.GroupVersion{Group: Group, Version: "v1alpha2"}, schema.GroupVersion{Group: Group, Version: "v1alpha1"}
	scheme.AddKnownTypes(inCluster,
		&InClusterIPPool{}, &InClusterIPPoolList{}, &GlobalInClusterIPPool{}, &GlobalInClusterIPPoolList{},
		&InClusterPrefixPool{}, &InClusterPrefixPoolList{}, &GlobalInClusterPrefixPool{}, &GlobalInClusterPrefixPoolList{})
	scheme.AddKnownTypes(infoblox, &InfobloxIPPool{}, &InfobloxIPPoolList{}, &InfobloxInstance{}, &InfobloxInstanceList{})
	metav1.AddToGroupVersion(scheme, inCluster)
	metav1.AddToGroupVersion(scheme, infoblox)
	return nil
}

// PoolStatus is that of the in-cluster provider's kinds. It has no conditions.
type PoolStatus struct {
	IPAddresses *v1alpha1.IPAddressCounts `json:"ipAddresses,omitempty"`
}

// PrefixPoolSpec lists IPv6 networks, which are handed out in subnets of one length.
type PrefixPoolSpec struct {
	Prefixes               []string `json:"prefixes"`
	AllocationPrefixLength int      `json:"allocationPrefixLength,omitempty"`
	Gateway                string   `json:"gateway,omitempty"`
	ExcludedPrefixes       []string `json:"excludedPrefixes,omitempty"`
}
