package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

func init() { register(&OKENodePoolDiscovery{}, &OKENodePoolDiscoveryList{}) }

// OKENodePoolDiscovery makes an OKENodePool for each node pool that has some tags. Deleting it deletes those, and leaves the pools as they are.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 50",message="the name must have at most 50 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Pools",type=integer,JSONPath=`.status.pools`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type OKENodePoolDiscovery struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec OKENodePoolDiscoverySpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status OKENodePoolDiscoveryStatus `json:"status,omitzero"`
}

// OKENodePoolDiscoverySpec chooses pools, and gives the spec of their OKENodePools.
//
// +kubebuilder:validation:XValidation:rule="self.minSize <= self.maxSize",message="minSize must not be above maxSize"
type OKENodePoolDiscoverySpec struct {
	// CompartmentID is the OCID of the compartment that holds the pools.
	//
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^ocid1[.](compartment|tenancy)[.][a-z0-9.-]+$')",message="must be a compartment's OCID, such as ocid1.compartment.oc1..aaaa"
	// +required
	CompartmentID string `json:"compartmentID"`

	// ClusterID is the OCID of this cluster.
	//
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^ocid1[.]cluster[.][a-z0-9.-]+$')",message="must be a cluster's OCID, such as ocid1.cluster.oc1.phx.aaaa"
	// +required
	ClusterID string `json:"clusterID"`

	// Tags must all be on a pool. A key of the form namespace.key is a defined tag, and any other a free-form one.
	//
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=64
	// +required
	Tags map[string]string `json:"tags"`

	// MinSize is the size below which no registered node is deleted. A pool's free-form tag minSize outranks it.
	//
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MinSize int32 `json:"minSize"`

	// MaxSize is the size above which a pool is not grown. A pool's free-form tag maxSize outranks it.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +required
	MaxSize int32 `json:"maxSize"`

	// RefreshInterval is how often the pools are listed, and each is read.
	//
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 30s or 2m"
	// +optional
	RefreshInterval *metav1.Duration `json:"refreshInterval,omitempty"`

	// Template overrides what the autoscaler is told a new node would look like. It changes no real node.
	//
	// +optional
	Template OKENodeTemplate `json:"template,omitzero"`
}

// OKENodePoolDiscoveryStatus is what the last list of pools showed.
type OKENodePoolDiscoveryStatus struct {
	// ObservedGeneration is the generation that this status describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus reads them.
	//
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Pools counts the OKENodePools that were made for this object.
	//
	// +optional
	Pools int `json:"pools"`

	// Skipped says why the first ten pools that have the tags, but no OKENodePool of this object's, have none.
	//
	// +listType=atomic
	// +optional
	Skipped []string `json:"skipped,omitempty"`
}

// OKENodePoolDiscoveryList is a list of OKENodePoolDiscoveries.
//
// +kubebuilder:object:root=true
type OKENodePoolDiscoveryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OKENodePoolDiscovery `json:"items"`
}
