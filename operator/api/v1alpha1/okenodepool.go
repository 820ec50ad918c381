package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() { register(&OKENodePool{}, &OKENodePoolList{}) }

// Reasons on an OKENodePool and its events.
const (
	ReasonDuplicateNodePool      = "DuplicateNodePool"
	ReasonOCICredentialsUnusable = "OCICredentialsUnusable"
	ReasonOCINotAuthenticated    = "OCINotAuthenticated"
	ReasonNodePoolNotFound       = "NodePoolNotFound"
	ReasonNodePoolDeleted        = "NodePoolDeleted"
	ReasonNodePoolUnusable       = "NodePoolUnusable"
	ReasonNodePoolCreating       = "NodePoolCreating"
	ReasonNodePoolNeedsAttention = "NodePoolNeedsAttention"
	ReasonNodesFailing           = "NodesFailing"
	ReasonNodesMissing           = "NodesMissing"
	ReasonTemplateIncomplete     = "TemplateIncomplete"
	ReasonWorkRequestFailed      = "WorkRequestFailed"
)

// OKENodePool offers an existing OKE node pool to Cluster Autoscaler. Deleting it leaves the pool as it is.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.lifecycleState`
// +kubebuilder:printcolumn:name="Min",type=integer,JSONPath=`.spec.minSize`
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=`.spec.maxSize`
// +kubebuilder:printcolumn:name="Target",type=integer,JSONPath=`.status.targetSize`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.nodes.running`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Next attempt",type=string,priority=1,JSONPath=`.status.nextAttempt`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type OKENodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec OKENodePoolSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status OKENodePoolStatus `json:"status,omitzero"`
}

// OKENodePoolSpec names a pool, and the sizes between which the autoscaler may move it.
//
// +kubebuilder:validation:XValidation:rule="self.minSize <= self.maxSize",message="minSize must not be above maxSize"
type OKENodePoolSpec struct {
	// NodePoolID is the pool's OCID. It cannot be changed.
	//
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^ocid1[.]nodepool([.][a-z0-9-]*){2,3}[.][a-z0-9]+$')",message="must be a node pool's OCID, such as ocid1.nodepool.oc1.phx.aaaa"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed: create another OKENodePool"
	// +required
	NodePoolID string `json:"nodePoolID"`

	// MinSize is the size below which no registered node is deleted.
	//
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MinSize int32 `json:"minSize"`

	// MaxSize is the size above which the pool is not grown.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +required
	MaxSize int32 `json:"maxSize"`

	// RefreshInterval is how often a healthy pool is read.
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

// OKENodeTemplate is laid over the node that is worked out from the pool's shape, labels and kubelet arguments.
type OKENodeTemplate struct {
	// Labels are added, or replace those with the same key.
	//
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are added, or replace those with the same key and effect.
	//
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:XValidation:rule="self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']",message="effect must be NoSchedule, PreferNoSchedule or NoExecute"
	// +listType=atomic
	// +kubebuilder:validation:items:XValidation:rule="!has(self.timeAdded)",message="timeAdded means nothing in a template"
	// +optional
	Taints []corev1.Taint `json:"taints,omitempty"`

	// Capacity is added, or replaces that of the same resource.
	//
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int || isQuantity(self[k]))",message="each must be a quantity, such as 4 or 16Gi"
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// Allocatable is what is left for pods, by resource. The default is the capacity.
	//
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int || isQuantity(self[k]))",message="each must be a quantity, such as 4 or 16Gi"
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
}

// OKENodePoolStatus is the pool as it was last read.
type OKENodePoolStatus struct {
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

	// Offered says whether the pool is among the autoscaler's node groups.
	//
	// +optional
	Offered bool `json:"offered"`

	// LifecycleState is OKE's, such as ACTIVE or UPDATING.
	//
	// +optional
	LifecycleState string `json:"lifecycleState,omitempty"`

	// TargetSize is the pool's size, with any change that OKE has accepted but does not show yet.
	//
	// +optional
	TargetSize *int32 `json:"targetSize,omitempty"`

	// Nodes counts the pool's nodes by state.
	//
	// +optional
	Nodes *OKENodeCounts `json:"nodes,omitempty"`

	// NodeErrors are OKE's reasons for the first ten failed nodes.
	//
	// +listType=atomic
	// +optional
	NodeErrors []string `json:"nodeErrors,omitempty"`

	// WorkRequests are the OCIDs of the changes that are under way.
	//
	// +listType=atomic
	// +optional
	WorkRequests []string `json:"workRequests,omitempty"`

	// WorkRequestError says why the last change failed, until a later one succeeds.
	//
	// +optional
	WorkRequestError string `json:"workRequestError,omitempty"`

	// Failures counts the reads in a row that failed.
	//
	// +optional
	Failures int `json:"failures,omitempty"`

	// LastError is the last of those failures.
	//
	// +optional
	LastError string `json:"lastError,omitempty"`

	// LastErrorReason is its kind, such as NodePoolNotFound.
	//
	// +optional
	LastErrorReason string `json:"lastErrorReason,omitempty"`

	// NextAttempt is when a failing pool is read again. A restart does not bring it forward.
	//
	// +optional
	NextAttempt *metav1.Time `json:"nextAttempt,omitempty"`
}

// OKENodeCounts counts nodes by state. Deleted ones are left out.
type OKENodeCounts struct {
	// Running nodes are ACTIVE.
	Running int `json:"running"`
	// Creating nodes are CREATING or UPDATING, or are not listed yet.
	Creating int `json:"creating"`
	// Deleting nodes are DELETING, or about to be.
	Deleting int `json:"deleting"`
	// Failed nodes have an error, such as a lack of capacity.
	Failed int `json:"failed"`
	// Inactive nodes are in any other state. The autoscaler is told that they are running.
	Inactive int `json:"inactive"`
	// WrittenOff is how many of the failed and creating nodes the autoscaler has given up. They count towards OKE's size, but not its own.
	//
	// +optional
	WrittenOff int `json:"writtenOff,omitempty"`
}

// OKENodePoolList is a list of OKENodePools.
//
// +kubebuilder:object:root=true
type OKENodePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OKENodePool `json:"items"`
}
