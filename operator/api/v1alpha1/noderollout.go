package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func init() { register(&NodeRollout{}, &NodeRolloutList{}) }

const (
	// RolloutLabel marks a rollout's retirements and Jobs with its name.
	RolloutLabel = "belay.dev/rollout"
	// RolloutAnnotationPrefix and a rollout's name are the annotation in which a Node records how far that has taken it.
	RolloutAnnotationPrefix = "rollout.belay.dev/"
)

// RolloutPhase is where a Node is in its turn.
type RolloutPhase string

// The values of RolloutPhase, in order.
const (
	PhaseDraining    RolloutPhase = "Draining"
	PhaseMaintaining RolloutPhase = "Maintaining"
	PhaseReturning   RolloutPhase = "Returning"
	PhaseUncordoning RolloutPhase = "Uncordoning"
)

// NodeRollout takes Nodes through a drain, maintenance and an uncordon, a few at a time. Deleting it cancels it.
// Its Job runs with any rights that the template asks for, so let only administrators write one.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 50",message="the name must have at most 50 characters, since it begins those of Jobs"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Done",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.active[*].node`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec NodeRolloutSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status NodeRolloutStatus `json:"status,omitzero"`
}

// NodeRolloutSpec says which Nodes get what maintenance, and how fast.
type NodeRolloutSpec struct {
	// NodeSelector selects the Nodes. Write {} for all of them.
	//
	// +required
	NodeSelector metav1.LabelSelector `json:"nodeSelector"`

	// SkipNodes are left out. If it is the turn of one, that ends, and it is uncordoned.
	//
	// +kubebuilder:validation:MaxItems=1000
	// +listType=set
	// +optional
	SkipNodes []string `json:"skipNodes,omitempty"`

	// Version names this round. Each Node is maintained once for each version.
	//
	// +kubebuilder:default="1"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// +required
	Maintenance Maintenance `json:"maintenance"`

	// MaxUnavailable is a number, or a percentage that is rounded down to no less than 1.
	// It counts every selected Node that is cordoned or not Ready, whoever caused that.
	//
	// +kubebuilder:default=1
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="must be at least 1, or a percentage such as 10%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Drain is given to each Node's retirement.
	//
	// +optional
	Drain DrainPolicy `json:"drain,omitzero"`

	// Timeout is how long each phase of a Node may take before the rollout stops.
	//
	// +kubebuilder:default="30m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration such as 90s or 30m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Windows are the times at which a Node's turn may begin. By default that is any time.
	//
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`

	// TimeZone is that of the windows, such as Europe/Berlin. It defaults to UTC.
	//
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// Paused lets the Nodes that have begun finish, and begins no other.
	//
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// DrainPolicy is the fields of a NodeRetirement that say which pods go, and what may be lost.
type DrainPolicy struct {
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	DrainRules []DrainRule `json:"drainRules,omitempty"`
	// +optional
	EvictBarePods bool `json:"evictBarePods,omitempty"`
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`

	// DisplacedPods defaults to Ready.
	//
	// +optional
	DisplacedPods DisplacedPods `json:"displacedPods,omitempty"`
}

// Maintenance is what is done to a drained Node.
//
// +kubebuilder:validation:ExactlyOneOf=job;hook
type Maintenance struct {
	// Job is the metadata, with a namespace, and the spec of a Job that runs on the Node.
	//
	// +optional
	Job *runtime.RawExtension `json:"job,omitempty"`

	// Hook is an annotation that is put on the Node, with the version as its value. An outside tool removes it when it is done.
	//
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	// +optional
	Hook string `json:"hook,omitempty"`

	// Reboot waits until the Node has a new boot ID. That also ends a Job, which a reboot cuts short.
	//
	// +optional
	Reboot bool `json:"reboot,omitempty"`
}

// Weekday is a day of the week.
//
// +kubebuilder:validation:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
type Weekday string

// Window is a time of day. One whose end is not after its start ends on the next day.
type Window struct {
	// Days are those on which it opens. They default to all.
	//
	// +listType=set
	// +optional
	Days []Weekday `json:"days,omitempty"`

	// +kubebuilder:validation:Pattern=`^([01][0-9]|2[0-3]):[0-5][0-9]$`
	// +required
	Start string `json:"start"`

	// +kubebuilder:validation:Pattern=`^([01][0-9]|2[0-3]):[0-5][0-9]$`
	// +required
	End string `json:"end"`
}

// NodeRolloutStatus is how far the rollout has come.
type NodeRolloutStatus struct {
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

	// Version is the one that is being rolled out, since StartTime. A Node that joins later needs no maintenance.
	//
	// +optional
	Version string `json:"version,omitempty"`

	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// Progress is the Nodes that are done, and all of them, as in 3/50.
	//
	// +optional
	Progress string `json:"progress,omitempty"`

	// Active are the Nodes whose turn it is.
	//
	// +listType=map
	// +listMapKey=node
	// +optional
	Active []RolloutTurn `json:"active,omitempty"`
}

// RolloutTurn is one Node's.
type RolloutTurn struct {
	Node  string       `json:"node"`
	Phase RolloutPhase `json:"phase"`
	// Since is when the phase began.
	Since metav1.Time `json:"since"`

	// NodeUID and BootID are the Node's before its maintenance.
	//
	// +optional
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// +optional
	BootID string `json:"bootID,omitempty"`

	// JobNamespace and Hook say where the maintenance has left something to clear away.
	//
	// +optional
	JobNamespace string `json:"jobNamespace,omitempty"`
	// +optional
	Hook string `json:"hook,omitempty"`

	// JobFailed is when the Job was first seen to have failed. NoReboot says that no reboot followed that could explain it.
	//
	// +optional
	JobFailed *metav1.Time `json:"jobFailed,omitempty"`
	// +optional
	NoReboot bool `json:"noReboot,omitempty"`

	// Ran is the version for which the Job has succeeded.
	//
	// +optional
	Ran string `json:"ran,omitempty"`
}

// NodeRolloutList is a list of NodeRollouts.
//
// +kubebuilder:object:root=true
type NodeRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeRollout `json:"items"`
}
