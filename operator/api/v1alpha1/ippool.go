package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

func init() { register(&IPPool{}, &IPPoolList{}, &GlobalIPPool{}, &GlobalIPPoolList{}) }

// Reasons on a pool of any kind. A pool, and a claim, may also have [ReasonDuplicateAddress].
const (
	ReasonInvalidPool            = "InvalidPool"
	ReasonClusterAPINotInstalled = "ClusterAPINotInstalled"
	// ReasonPoolCopied is that of a global pool whose addresses another cluster may be handing out.
	ReasonPoolCopied = "PoolCopied"
)

// IPPool hands out addresses to the Cluster API IPAddressClaims of its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=belay
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Total",type=integer,JSONPath=`.status.ipAddresses.total`
// +kubebuilder:printcolumn:name="Used",type=integer,JSONPath=`.status.ipAddresses.used`
// +kubebuilder:printcolumn:name="Free",type=integer,JSONPath=`.status.ipAddresses.free`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type IPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec IPPoolSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status IPPoolStatus `json:"status,omitzero"`
}

// Parts returns what the two in-cluster kinds have in common.
func (p *IPPool) Parts() (*IPPoolSpec, *IPPoolStatus) { return &p.Spec, &p.Status }

// GlobalIPPool hands out addresses to the Cluster API IPAddressClaims of every namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Total",type=integer,JSONPath=`.status.ipAddresses.total`
// +kubebuilder:printcolumn:name="Used",type=integer,JSONPath=`.status.ipAddresses.used`
// +kubebuilder:printcolumn:name="Free",type=integer,JSONPath=`.status.ipAddresses.free`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type GlobalIPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec IPPoolSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status IPPoolStatus `json:"status,omitzero"`
}

// Parts returns what the two in-cluster kinds have in common.
func (p *GlobalIPPool) Parts() (*IPPoolSpec, *IPPoolStatus) { return &p.Spec, &p.Status }

// IPPoolSpec lists addresses of one family, in one subnet.
//
// +kubebuilder:validation:XValidation:rule="has(self.addressSpace) == has(oldSelf.addressSpace) && (!has(self.addressSpace) || self.addressSpace == oldSelf.addressSpace)",message="addressSpace cannot be changed"
type IPPoolSpec struct {
	// Addresses are what the pool hands out, lowest first. Each entry is one address, a range
	// such as 10.0.0.10-10.0.0.20, or a CIDR.
	//
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4096
	// +kubebuilder:validation:items:MaxLength=100
	// +listType=atomic
	// +required
	Addresses []string `json:"addresses"`

	// Prefix is the length of the subnet's prefix.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=128
	// +required
	Prefix int32 `json:"prefix"`

	// Gateway is published with each address, and never handed out.
	//
	// +kubebuilder:validation:MaxLength=45
	// +optional
	Gateway string `json:"gateway,omitempty"`

	// ExcludedAddresses are never handed out. They take the same forms as addresses.
	//
	// +kubebuilder:validation:MaxItems=4096
	// +kubebuilder:validation:items:MaxLength=100
	// +listType=atomic
	// +optional
	ExcludedAddresses []string `json:"excludedAddresses,omitempty"`

	// AllocateReservedIPAddresses also hands out the subnet's first address and the IPv4 broadcast address.
	//
	// +optional
	AllocateReservedIPAddresses bool `json:"allocateReservedIPAddresses,omitempty"`

	// AddressReuseGracePeriodSeconds holds a deleted claim and its address for this long, unless the pool is being deleted.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	AddressReuseGracePeriodSeconds int32 `json:"addressReuseGracePeriodSeconds,omitempty"`

	// AddressSpace names an isolated network, whose addresses may repeat those of others. By default
	// all pools share one space, in which no address is handed out twice.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	AddressSpace string `json:"addressSpace,omitempty"`
}

// IPPoolStatus says how full a pool is.
type IPPoolStatus struct {
	IPAMStatus `json:",inline"`

	// IPAddresses are the counts, at most two seconds old.
	//
	// +optional
	IPAddresses *IPAddressCounts `json:"ipAddresses,omitempty"`
}

// IPAMStatus is the status that every kind of the ipam controller has.
type IPAMStatus struct {
	// ObservedGeneration is the generation that this status describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus reads them, and Released while deletion is held.
	//
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// IPAddressCounts are capped at the largest int64.
type IPAddressCounts struct {
	// Total is how many addresses the pool can hand out.
	//
	// +optional
	Total int64 `json:"total"`

	// Used is how many of those it has handed out.
	//
	// +optional
	Used int64 `json:"used"`

	// Free is how many nobody holds, from this pool or one that overlaps it.
	//
	// +optional
	Free int64 `json:"free"`

	// OutOfRange is how many it has handed out that it no longer lists.
	//
	// +optional
	OutOfRange int64 `json:"outOfRange"`
}

// IPPoolList is a list of IPPools.
//
// +kubebuilder:object:root=true
type IPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IPPool `json:"items"`
}

// GlobalIPPoolList is a list of GlobalIPPools.
//
// +kubebuilder:object:root=true
type GlobalIPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalIPPool `json:"items"`
}
