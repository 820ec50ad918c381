package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func init() { register(&NodeRetirement{}, &NodeRetirementList{}) }

// Cluster API's annotations, which a NodeRetirement honours as a Machine does. Only their presence counts.
const (
	// PreDrainHookPrefix starts the key of an annotation that holds back the drain.
	PreDrainHookPrefix = "pre-drain.delete.hook.machine.cluster.x-k8s.io"
	// PreTerminateHookPrefix starts the key of an annotation that holds back every deletion.
	PreTerminateHookPrefix = "pre-terminate.delete.hook.machine.cluster.x-k8s.io"
	// ExcludeDrainAnnotation skips the cordon and the drain.
	ExcludeDrainAnnotation = "machine.cluster.x-k8s.io/exclude-node-draining"
	// ExcludeVolumeWaitAnnotation skips the wait for volumes.
	ExcludeVolumeWaitAnnotation = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"
	// ClusterAPIPausedAnnotation halts the retirement.
	ClusterAPIPausedAnnotation = "cluster.x-k8s.io/paused"
)

const (
	// DrainLabel on a pod is "skip" or "wait-completed", in any case. It outranks drain rules.
	DrainLabel = "cluster.x-k8s.io/drain"
	// CordonedByAnnotation on a Node lists the UIDs of the retirements that keep it cordoned.
	CordonedByAnnotation = "belay.dev/cordoned-by"
	// RequestAnnotation on a retirement is its first UID, its Node and a time, by which it knows itself after a restore.
	RequestAnnotation = "belay.dev/request"
)

// RetirementTrigger says when the work starts.
//
// +kubebuilder:validation:Enum=Now;OnDelete
type RetirementTrigger string

// The values of RetirementTrigger.
const (
	TriggerNow      RetirementTrigger = "Now"
	TriggerOnDelete RetirementTrigger = "OnDelete"
)

// RetirementMode says how far the work goes.
//
// +kubebuilder:validation:Enum=Drain;Delete
type RetirementMode string

// The values of RetirementMode.
const (
	ModeDrain  RetirementMode = "Drain"
	ModeDelete RetirementMode = "Delete"
)

// DrainTimeoutPolicy says what follows a drain's timeout.
//
// +kubebuilder:validation:Enum=Hold;Continue
type DrainTimeoutPolicy string

// The values of DrainTimeoutPolicy.
const (
	DrainTimeoutHold     DrainTimeoutPolicy = "Hold"
	DrainTimeoutContinue DrainTimeoutPolicy = "Continue"
)

// DrainBehavior says what a drain does with a pod.
//
// +kubebuilder:validation:Enum=Drain;Skip;WaitCompleted
type DrainBehavior string

// The values of DrainBehavior.
const (
	BehaviorDrain         DrainBehavior = "Drain"
	BehaviorSkip          DrainBehavior = "Skip"
	BehaviorWaitCompleted DrainBehavior = "WaitCompleted"
)

// NodeState is what became of a retirement's Node.
type NodeState string

// The values of NodeState.
const (
	NodeFound    NodeState = "Found"
	NodeNotFound NodeState = "NotFound"
	NodeReplaced NodeState = "Replaced"
	NodeDeleted  NodeState = "Deleted"
	NodeLeft     NodeState = "Left"
)

// DrainState is how far a retirement's drain has come.
type DrainState string

// The values of DrainState.
const (
	DrainQueued     DrainState = "Queued"
	DrainRunning    DrainState = "Draining"
	DrainDone       DrainState = "Drained"
	DrainIncomplete DrainState = "Incomplete"
	DrainSkipped    DrainState = "Skipped"
)

// NodeRetirement drains a Node and, if asked, removes it, in bounded stages that say what blocks them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:selectablefield:JSONPath=`.status.clusterID`
// +kubebuilder:selectablefield:JSONPath=`.status.drain`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.nodeName`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Drain",type=string,JSONPath=`.status.drain`
// +kubebuilder:printcolumn:name="Node State",type=string,JSONPath=`.status.node`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeRetirement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec NodeRetirementSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status NodeRetirementStatus `json:"status,omitzero"`
}

// NodeRetirementSpec says which Node goes, when, and what may be lost on the way.
//
// +kubebuilder:validation:XValidation:rule="has(self.infrastructureRef) == has(oldSelf.infrastructureRef)",message="infrastructureRef cannot be added or removed"
// +kubebuilder:validation:XValidation:rule="!has(self.infrastructureRef) || self.mode == 'Delete'",message="infrastructureRef needs mode Delete"
type NodeRetirementSpec struct {
	// NodeName is the Node to retire. Its UID is pinned in the status, so a later Node of that name is not touched.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="nodeName cannot be changed"
	// +required
	NodeName string `json:"nodeName"`

	// Trigger says when the work starts. With Now, deleting this object cancels it. With OnDelete this object
	// stands for the machine, and deleting it starts the work; changing to Now after that cancels it.
	//
	// +kubebuilder:default=Now
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || self == 'Now'",message="trigger cannot change to OnDelete, since the work has started"
	// +optional
	Trigger RetirementTrigger `json:"trigger,omitempty"`

	// Mode is Drain, to cordon and empty the Node, or Delete, to go on and remove it.
	//
	// +kubebuilder:default=Drain
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || self == 'Drain'",message="mode cannot change to Delete: create another NodeRetirement, which checks and drains the Node afresh"
	// +optional
	Mode RetirementMode `json:"mode,omitempty"`

	// KubeconfigSecretRef is for a Node of another cluster. Rotation is followed. Exec plugins, auth providers
	// and file paths are refused.
	//
	// +optional
	KubeconfigSecretRef *KubeconfigSecretRef `json:"kubeconfigSecretRef,omitempty"`

	// DrainTimeout is how long the drain may take, from its own start, before OnDrainTimeout applies. Finding
	// the Node may take as long again. Unset or 0s never gives up, and is Stalled after 10 minutes.
	//
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 90s or 5m"
	// +optional
	DrainTimeout *metav1.Duration `json:"drainTimeout,omitempty"`

	// OnDrainTimeout is Hold, to become Stalled and keep trying, or Continue, to go on with pods still there.
	// Continue with mode Delete OVERRIDES PodDisruptionBudgets: the pods that are left, bare pods and emptyDir
	// data included, are lost with the Node. A kubeconfig that is missing or refused still holds back the
	// deletion of InfrastructureRef.
	//
	// +kubebuilder:default=Hold
	// +optional
	OnDrainTimeout DrainTimeoutPolicy `json:"onDrainTimeout,omitempty"`

	// VolumeDetachTimeout is how long to wait for volumes to detach before going on. Unset or 0s never gives up.
	//
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 90s or 5m"
	// +optional
	VolumeDetachTimeout *metav1.Duration `json:"volumeDetachTimeout,omitempty"`

	// NodeDeletionTimeout is how long deleting the Node is tried, from that stage's start, before the
	// retirement finishes and leaves it. 0s never gives up.
	//
	// +kubebuilder:default="10s"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 90s or 5m"
	// +optional
	NodeDeletionTimeout *metav1.Duration `json:"nodeDeletionTimeout,omitempty"`

	// DrainRules say what to do with which pods. The first that matches a pod applies. A pod that none matches
	// is evicted at order 0.
	//
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	DrainRules []DrainRule `json:"drainRules,omitempty"`

	// EvictBarePods allows the loss of pods that have no controller to make them again.
	//
	// +optional
	EvictBarePods bool `json:"evictBarePods,omitempty"`

	// DeleteEmptyDirData allows the loss of the data in pods' emptyDir volumes.
	//
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`

	// DisplacedPods is Scheduled or Ready, to evict only pods that another Node could take, and to end the drain only when
	// their replacements have come that far. Ignore does neither. It defaults to Scheduled.
	//
	// +optional
	DisplacedPods DisplacedPods `json:"displacedPods,omitempty"`

	// InfrastructureRef is the machine's own object, in the operator's cluster. It is deleted, and awaited,
	// before the Node. The operator's --infrastructure-kinds must allow its kind.
	//
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="infrastructureRef cannot be changed"
	// +optional
	InfrastructureRef *InfrastructureRef `json:"infrastructureRef,omitempty"`
}

// DisplacedPods says what a drain does for the workloads whose pods it evicts.
//
// +kubebuilder:validation:Enum=Scheduled;Ready;Ignore
type DisplacedPods string

// The values of DisplacedPods.
const (
	DisplacedScheduled DisplacedPods = "Scheduled"
	DisplacedReady     DisplacedPods = "Ready"
	DisplacedIgnore    DisplacedPods = "Ignore"
)

// KubeconfigSecretRef names a kubeconfig in a Secret.
type KubeconfigSecretRef struct {
	// Namespace is the Secret's namespace.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Name is the Secret's name. Cluster API's is <cluster>-kubeconfig.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Key is the key that holds the kubeconfig.
	//
	// +kubebuilder:default=value
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`
}

// InfrastructureRef names an object of any kind.
type InfrastructureRef struct {
	// APIGroup is the kind's group, without a version. Empty is the core group.
	//
	// +kubebuilder:validation:MaxLength=253
	// +optional
	APIGroup string `json:"apiGroup,omitempty"`

	// Kind is the object's kind.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace is required if the kind is namespaced.
	//
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name is the object's name.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// DrainRule says what a drain does with the pods that match both its selectors.
//
// +kubebuilder:validation:XValidation:rule="self.behavior == 'Drain' || !has(self.order) || self.order == 0",message="order needs behavior Drain"
type DrainRule struct {
	// PodSelector selects pods by their labels. Unset selects all.
	//
	// +optional
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`

	// NamespaceSelector selects pods by their namespace's labels. Unset selects all.
	//
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Behavior is Drain (evict), Skip (leave), or WaitCompleted (wait, at order 0, until it has finished).
	//
	// +kubebuilder:default=Drain
	// +optional
	Behavior DrainBehavior `json:"behavior,omitempty"`

	// Order says when: every pod of a lower order is gone before one of this order is evicted. It may be negative.
	//
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Order int32 `json:"order,omitempty"`

	// DeleteEmptyDirData allows the loss of these pods' emptyDir volumes.
	//
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`

	// DisplacedPods overrides the spec's for these pods.
	//
	// +optional
	DisplacedPods DisplacedPods `json:"displacedPods,omitempty"`
}

// NodeRetirementStatus is how far the retirement has come, and what blocks it.
type NodeRetirementStatus struct {
	// ObservedGeneration is the generation that this status describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus reads them. Progress has the stage, and
	// Abandoned the last error of each stage that was given up.
	//
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ClusterID pins the Node's cluster, by the UID of its namespace kube-system.
	//
	// +optional
	ClusterID string `json:"clusterID,omitempty"`

	// NodeUID pins the Node.
	//
	// +optional
	NodeUID types.UID `json:"nodeUID,omitempty"`

	// ProviderID is the Node's spec.providerID.
	//
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// ControlPlane says that the Node is labelled as part of the control plane.
	//
	// +optional
	ControlPlane bool `json:"controlPlane,omitempty"`

	// Machine is the Cluster API Machine, or other owner, that manages the Node, if one does.
	//
	// +optional
	Machine string `json:"machine,omitempty"`

	// InfrastructureUID pins the object that spec.infrastructureRef names.
	//
	// +optional
	InfrastructureUID types.UID `json:"infrastructureUID,omitempty"`

	// InfrastructureDeleted says that its deletion was asked for. From then on, cancelling does not uncordon.
	//
	// +optional
	InfrastructureDeleted bool `json:"infrastructureDeleted,omitempty"`

	// Node is Found, NotFound, Replaced (by another of its name, which is not touched), Deleted, or Left (it
	// was to be deleted, and was given up).
	//
	// +optional
	Node NodeState `json:"node,omitempty"`

	// Drain is Queued, Draining, Drained, Incomplete (given up) or Skipped.
	//
	// +optional
	Drain DrainState `json:"drain,omitempty"`

	// DrainStartTime is when the drain got its turn.
	//
	// +optional
	DrainStartTime *metav1.Time `json:"drainStartTime,omitempty"`

	// RemainingPods is how many pods have yet to go, whether or not BlockingPods has room for them.
	//
	// +optional
	RemainingPods int `json:"remainingPods,omitempty"`

	// BlockingPods are the pods that the drain is waiting for, the most urgent first.
	//
	// +kubebuilder:validation:MaxItems=250
	// +listType=atomic
	// +optional
	BlockingPods []BlockingPod `json:"blockingPods,omitempty"`

	// Displaced are the workloads whose pods the drain evicts, and must see again elsewhere.
	//
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Displaced []DisplacedWorkload `json:"displaced,omitempty"`

	// BlockingVolumes are the volumes that are still attached.
	//
	// +kubebuilder:validation:MaxItems=250
	// +listType=atomic
	// +optional
	BlockingVolumes []string `json:"blockingVolumes,omitempty"`
}

// DisplacedWorkload is the controller of evicted pods.
type DisplacedWorkload struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`

	// Scheduled is how many of its pods had a Node before the drain.
	Scheduled int32 `json:"scheduled"`

	// Ready is how many were ready, if the drain waits for that.
	//
	// +optional
	Ready int32 `json:"ready,omitempty"`
}

// BlockingPod says why one pod is still on the Node.
type BlockingPod struct {
	// Pod is the pod, as namespace/name.
	Pod string `json:"pod"`

	// Reason is the kind of obstacle, such as DisruptionBudget.
	Reason string `json:"reason"`

	// DisruptionBudgets are the PodDisruptionBudgets that select the pod, if its eviction was refused.
	//
	// +listType=atomic
	// +optional
	DisruptionBudgets []string `json:"disruptionBudgets,omitempty"`

	// Cause says what is wrong, in the API server's words where it refused.
	Cause string `json:"cause"`
}

// NodeRetirementList is a list of NodeRetirements.
//
// +kubebuilder:object:root=true
type NodeRetirementList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeRetirement `json:"items"`
}
