package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

func init() { register(&NetworkCheck{}, &NetworkCheckList{}) }

// Gates that a pod can list, with or without a NetworkCheck.
const (
	// NetworksReadinessGate is the pod condition that is True while the pod is on all its secondary networks.
	NetworksReadinessGate = "belay.dev/networks-ready"
	// NetworksSchedulingGate holds a pod until all its NetworkAttachmentDefinitions exist and are valid.
	NetworksSchedulingGate = "belay.dev/networks"
)

// Reasons on a NetworkCheck, its problems, and a gated pod's condition and events.
const (
	ReasonInvalidSpec          = "InvalidSpec"
	ReasonMultusNotInstalled   = "MultusNotInstalled"
	ReasonNetworkNotFound      = "NetworkNotFound"
	ReasonNetworkUnreadable    = "NetworkUnreadable"
	ReasonInvalidNetworkConfig = "InvalidNetworkConfig"
	ReasonInvalidAnnotation    = "InvalidAnnotation"
	ReasonWaitingForPods       = "WaitingForPods"
	ReasonWaitingForScheduling = "WaitingForScheduling"
	ReasonWaitingForInterfaces = "WaitingForInterfaces"
	ReasonAddressPoolExhausted = "AddressPoolExhausted"
	ReasonNetworkNotAllowed    = "NetworkNotAllowed"
	ReasonHostLinkNotFound     = "HostLinkNotFound"
	ReasonPluginNotFound       = "PluginNotFound"
	ReasonResourceNotRequested = "ResourceNotRequested"
	ReasonAttachmentFailed     = "AttachmentFailed"
	ReasonSandboxFailed        = "SandboxFailed"
	ReasonInterfaceMissing     = "InterfaceMissing"
	ReasonAddressMissing       = "AddressMissing"
	ReasonDuplicateAddress     = "DuplicateAddress"
)

// RequireIP says when an interface needs an address to count as attached.
//
// +kubebuilder:validation:Enum=Auto;Always;Never
type RequireIP string

// The values of RequireIP.
const (
	RequireIPAuto   RequireIP = "Auto"
	RequireIPAlways RequireIP = "Always"
	RequireIPNever  RequireIP = "Never"
)

// NetworkCheck reports whether each selected pod is really on its secondary (Multus) networks, and if not, why.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=belay
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Pods",type=integer,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name="Attached",type=integer,JSONPath=`.status.attachedPods`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NetworkCheck struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec NetworkCheckSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status NetworkCheckStatus `json:"status,omitzero"`
}

// NetworkCheckSpec says which pods must be on which networks.
type NetworkCheckSpec struct {
	// PodSelector selects pods in this namespace; {} selects all. Terminating and finished pods are left out.
	//
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in (has(e.values) && size(e.values) > 0 ? ['In', 'NotIn'] : ['Exists', 'DoesNotExist']))",message="each operator must be In or NotIn with values, or Exists or DoesNotExist without"
	// +required
	PodSelector metav1.LabelSelector `json:"podSelector"`

	// Networks that every pod must be on, each as name, namespace/name, name@interface or
	// namespace/name@interface. The default is whatever each pod's annotation asks for.
	//
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=143
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(@[^[:space:]/@]{1,15})?$')",message="must be name, namespace/name, name@interface or namespace/name@interface"
	// +listType=atomic
	// +optional
	Networks []string `json:"networks,omitempty"`

	// RequireIP says when an interface needs an address: Always, Never, or with Auto, where its
	// NetworkAttachmentDefinition configures ipam. An address that a pod asks for is always required.
	//
	// +kubebuilder:default=Auto
	// +optional
	RequireIP RequireIP `json:"requireIP,omitempty"`

	// Timeout is how long each pod has, from when it was scheduled, before the check is Stalled.
	// One Whereabouts allocation can take two minutes.
	//
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s or 5m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// NetworkCheckStatus is what was found.
type NetworkCheckStatus struct {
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

	// Pods is how many pods are checked.
	//
	// +optional
	Pods int `json:"pods"`

	// AttachedPods is how many of them are on all their networks.
	//
	// +optional
	AttachedPods int `json:"attachedPods"`

	// ProblemPods is how many are not, whether or not Problems has room for them.
	//
	// +optional
	ProblemPods int `json:"problemPods"`

	// NetworkAttachments maps each secondary network (namespace/name) to the pods' addresses on it, sorted.
	// It holds at most 64 networks and 256 addresses for each.
	//
	// +optional
	NetworkAttachments map[string][]string `json:"networkAttachments,omitempty"`

	// Problems has an entry for each pod that is not attached, the most urgent first.
	//
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Problems []NetworkProblem `json:"problems,omitempty"`
}

// NetworkProblem says why one pod is not on a network.
type NetworkProblem struct {
	// Pod is the pod's name.
	Pod string `json:"pod"`

	// Network is the NetworkAttachmentDefinition concerned (namespace/name), if one can be singled out.
	//
	// +optional
	Network string `json:"network,omitempty"`

	// Interface is the interface concerned, if the pod or Multus named it.
	//
	// +optional
	Interface string `json:"interface,omitempty"`

	// Reason is the kind of problem, such as AddressPoolExhausted.
	Reason string `json:"reason"`

	// Cause says what is wrong, with the text of the pod's last sandbox event where there is one.
	Cause string `json:"cause"`
}

// NetworkCheckList is a list of NetworkChecks.
//
// +kubebuilder:object:root=true
type NetworkCheckList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NetworkCheck `json:"items"`
}
