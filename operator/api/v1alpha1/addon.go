package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func init() { register(&Addon{}, &AddonList{}) }

// Labels and annotations on the objects of a package.
const (
	// AddonLabel marks an object with the name of its Addon. Set it on an existing object to hand that over.
	AddonLabel = "belay.dev/addon"
	// AddonPruneAnnotation is "true" to let a CRD, Namespace, volume or claim be deleted, and "false" to spare any object.
	AddonPruneAnnotation = "belay.dev/prune"
	// AddonIgnoreAnnotation, with any value, keeps a live object from being applied or deleted.
	AddonIgnoreAnnotation = "addons.k8s.io/ignore"
	// AddonApproveAnnotation, on an Addon, lets the pending release with that ID be applied.
	AddonApproveAnnotation = "belay.dev/approve"
	// AddonMinOperatorVersionAnnotation, in a manifest, is the oldest operator that may apply the package.
	AddonMinOperatorVersionAnnotation = "addons.k8s.io/min-operator-version"
)

// AddonPreflightPassed is the condition that is True while all an Addon's checks pass.
const AddonPreflightPassed = "PreflightPassed"

// Reasons on an Addon.
const (
	ReasonPreflightFailed   = "PreflightFailed"
	ReasonInvalidCheck      = "InvalidCheck"
	ReasonDependencyCycle   = "DependencyCycle"
	ReasonInvalidSource     = "InvalidSource"
	ReasonInvalidHTTPSecret = "InvalidSecret"
	ReasonPackageNotFound   = "PackageNotFound"
	ReasonInvalidChannel    = "InvalidChannel"
	ReasonDowngrade         = "Downgrade"
	ReasonPackageTooLarge   = "TooLarge"
	ReasonInvalidManifest   = "InvalidManifest"
	ReasonEmptyManifest     = "EmptyManifest"
	ReasonInvalidPatch      = "InvalidPatch"
	ReasonVersionMismatch   = "VersionMismatch"
	ReasonOwnedByOther      = "OwnedByOther"
	ReasonObjectRejected    = "ObjectRejected"
	ReasonObjectNotReady    = "ObjectNotReady"
	ReasonObjectFailed      = "ObjectFailed"
	ReasonDeletingObjects   = "DeletingObjects"
	ReasonChecksumMismatch  = "ChecksumMismatch"
	ReasonAwaitingApproval  = "AwaitingApproval"
	ReasonContentChanged    = "ContentChanged"
	ReasonPortHeld          = "PortHeld"
)

// AddonDeletionPolicy says what becomes of an Addon's objects when it is deleted.
//
// +kubebuilder:validation:Enum=Orphan;Delete
type AddonDeletionPolicy string

// The values of AddonDeletionPolicy.
const (
	AddonOrphan AddonDeletionPolicy = "Orphan"
	AddonDelete AddonDeletionPolicy = "Delete"
)

// FailureResponse is what a failed check leads to.
//
// +kubebuilder:validation:Enum=Stall;Wait;Retry
type FailureResponse string

// The values of FailureResponse.
const (
	OnFailureStall FailureResponse = "Stall"
	OnFailureWait  FailureResponse = "Wait"
	OnFailureRetry FailureResponse = "Retry"
)

// CheckState is how a check stands.
type CheckState string

// The values of CheckState.
const (
	CheckPassed   CheckState = "Passed"
	CheckWaiting  CheckState = "Waiting"
	CheckRetrying CheckState = "Retrying"
	CheckStalled  CheckState = "Stalled"
	CheckSkipped  CheckState = "Skipped"
)

// Addon installs a manifest, a kustomization or a chart once its preflight checks pass, and keeps it so.
// Whoever writes one chooses the rights that it is applied with, so let only administrators do that.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters, since it becomes a label"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Package",type=string,JSONPath=`.status.attempted.package`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Addon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec AddonSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status AddonStatus `json:"status,omitzero"`
}

// AddonSpec says what to install, and what must hold first.
//
// +kubebuilder:validation:XValidation:rule="has(self.__package__) || !(has(self.source.url) || has(self.source.configMap) || has(self.source.path))",message="a channel repository needs spec.package"
// +kubebuilder:validation:XValidation:rule="!has(self.version) || has(self.__package__) || has(self.source.manifest)",message="spec.version goes with spec.package or source.manifest: the other sources have a version or a ref of their own"
type AddonSpec struct {
	// Source is where the package is published.
	//
	// +required
	Source AddonSource `json:"source"`

	// Package is the name of a folder in the repository's packages/. With a git source, it selects the channel layout.
	//
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z0-9-][a-z0-9.-]*$`
	// +optional
	Package string `json:"package,omitempty"`

	// Channel is the file that lists the package's versions. The highest is installed.
	//
	// +kubebuilder:default=stable
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z]+$`
	// +optional
	Channel string `json:"channel,omitempty"`

	// Version pins the package, whatever the channel says. It is the only way to downgrade.
	// In the URL of a manifest it takes the place of {version}.
	//
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z0-9-][a-z0-9.-]*$`
	// +optional
	Version string `json:"version,omitempty"`

	// TargetNamespace is for the namespaced objects that name none.
	//
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// ServiceAccountName is an account in targetNamespace whose rights the package is applied with. The
	// Addon's Secrets and ConfigMaps must then be in that namespace. By default the operator's rights are used.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Adopt takes over the package's objects that exist already, as from kubectl apply or helm install.
	// What belongs to another Addon, or has a controller, is never taken.
	//
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// ApproveUpgrades holds every change after the first install until it is approved, as with kubectl belay approve.
	//
	// +optional
	ApproveUpgrades bool `json:"approveUpgrades,omitempty"`

	// Ignore lists fields that the package sets only when it creates their object.
	//
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Ignore []IgnoreRule `json:"ignore,omitempty"`

	// Patches are partial objects. Each is merged into the object with exactly its apiVersion, kind, name and
	// namespace, as the package has them. One that matches nothing stalls the Addon.
	//
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Patches []runtime.RawExtension `json:"patches,omitempty"`

	// Interval is how often the source is read again, and the checks that cannot be watched are repeated.
	//
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s or 10m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Prune deletes the objects that have left the package, once all the others are healthy.
	// CRDs, Namespaces, volumes, claims and ignored objects are spared.
	//
	// +optional
	Prune bool `json:"prune,omitempty"`

	// DeletionPolicy says what becomes of the objects when the Addon is deleted. Delete spares what Prune spares.
	// A change to Delete takes effect once the Addon has its finalizer.
	//
	// +kubebuilder:default=Orphan
	// +optional
	DeletionPolicy AddonDeletionPolicy `json:"deletionPolicy,omitempty"`

	// Preflight checks must all pass before anything is applied or pruned.
	//
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Preflight []PreflightCheck `json:"preflight,omitempty"`
}

// IgnoreRule leaves fields out of upgrades and of the repair of drift.
type IgnoreRule struct {
	// +kubebuilder:validation:MaxLength=63
	// +required
	Kind string `json:"kind"`

	// Name defaults to every object of the kind.
	//
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// Paths are JSON pointers, such as /spec/replicas.
	//
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^/.+`
	// +listType=atomic
	// +required
	Paths []string `json:"paths"`
}

// AddonSource is where a package is published.
//
// +kubebuilder:validation:ExactlyOneOf=manifest;git;oci;helm;url;configMap;path
// +kubebuilder:validation:XValidation:rule="!has(self.secretRef) || !(has(self.configMap) || has(self.path))",message="secretRef goes with url, manifest, git, oci or helm"
type AddonSource struct {
	// +optional
	Manifest *ManifestSource `json:"manifest,omitempty"`

	// +optional
	Git *GitSource `json:"git,omitempty"`

	// +optional
	OCI *OCISource `json:"oci,omitempty"`

	// +optional
	Helm *HelmSource `json:"helm,omitempty"`

	// URL is a channel repository's root on an HTTP server.
	//
	// +optional
	URL HTTPURL `json:"url,omitempty"`

	// SecretRef names a Secret with the login: "token", "username" and "password", ".dockerconfigjson",
	// "tls.crt" and "tls.key", or "ssh-privatekey" and "known_hosts". A CA goes in "ca.crt".
	//
	// +optional
	SecretRef *NamespacedName `json:"secretRef,omitempty"`

	// ConfigMap holds a channel repository. A key is a file's path with "_" for "/".
	//
	// +optional
	ConfigMap *NamespacedName `json:"configMap,omitempty"`

	// Path is the repository's directory under the operator's --addon-root; "." is the root itself.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`
}

// HTTPURL is an http or https URL with no credentials in it.
//
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@]+([/?].*)?$')",message="must be an http or https URL with no user or password: put a token in secretRef"
type HTTPURL string

// NamespacedName names an object of a known kind.
type NamespacedName struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +required
	Namespace string `json:"namespace"`

	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +required
	Name string `json:"name"`
}

// PreflightCheck is one thing that must hold.
//
// +kubebuilder:validation:ExactlyOneOf=cel;kubernetesVersion;api;object;addon;http
type PreflightCheck struct {
	// Name tells the check apart in status and messages.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +required
	Name string `json:"name"`

	// CEL must be true of the Addon. A failure stalls.
	//
	// +optional
	CEL *CELCheck `json:"cel,omitempty"`

	// KubernetesVersion is a range for the API server's version, such as ">=1.30, <1.36".
	// A failure is looked at again each interval.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// API is a kind that the cluster must serve. A failure waits.
	//
	// +optional
	API *APICheck `json:"api,omitempty"`

	// Object must exist. A failure waits.
	//
	// +optional
	Object *ObjectCheck `json:"object,omitempty"`

	// Addon names another Addon that must be Ready. A failure waits.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	Addon string `json:"addon,omitempty"`

	// HTTP asks an outside service. A failure is retried.
	//
	// +optional
	HTTP *HTTPCheck `json:"http,omitempty"`

	// OnFailure overrides what a failure of this kind of check leads to.
	//
	// +optional
	OnFailure FailureResponse `json:"onFailure,omitempty"`
}

// CELCheck validates the Addon.
type CELCheck struct {
	// Expression must be true. It has the Addon as self.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +required
	Expression string `json:"expression"`

	// Message says what is wrong when it is false.
	//
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`
}

// APICheck names a kind.
type APICheck struct {
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9.-]+/)?[a-z0-9-]+$`
	// +required
	APIVersion string `json:"apiVersion"`

	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +required
	Kind string `json:"kind"`
}

// ObjectCheck names an object.
type ObjectCheck struct {
	APICheck `json:",inline"`

	// Namespace defaults to the Addon's targetNamespace, if the kind has namespaces.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^/%]+$`
	// +required
	Name string `json:"name"`

	// Condition is the type of a condition that must be True, such as Available.
	//
	// +kubebuilder:validation:MaxLength=316
	// +optional
	Condition string `json:"condition,omitempty"`
}

// HTTPCheck is a GET that must succeed.
type HTTPCheck struct {
	// +required
	URL HTTPURL `json:"url"`

	// SecretRef names a Secret with a bearer token in "token", a CA in "ca.crt", or both.
	//
	// +optional
	SecretRef *NamespacedName `json:"secretRef,omitempty"`

	// Expect is CEL that must be true of a 2xx response. It has self, status, headers and body.
	//
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Expect string `json:"expect,omitempty"`

	// Capture maps names to CEL like Expect's, whose values are put in the check's status.
	// Each must be a string, number or boolean of at most 256 bytes.
	//
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Capture map[string]string `json:"capture,omitempty"`
}

// AddonStatus is what has been checked and installed.
type AddonStatus struct {
	// ObservedGeneration is the generation that this status describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus reads them, and PreflightPassed.
	//
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Preflight has each check's last result.
	//
	// +listType=atomic
	// +optional
	Preflight []CheckResult `json:"preflight,omitempty"`

	// Version is the last version that was applied in full and found healthy.
	//
	// +optional
	Version string `json:"version,omitempty"`

	// Attempted is the last release that began to be applied. A channel may not go below it.
	//
	// +optional
	Attempted AddonRelease `json:"attempted,omitzero"`

	// Pending is a release that is held back, for approval or because the API server would refuse it.
	//
	// +optional
	Pending *PendingRelease `json:"pending,omitempty"`

	// Pruned is the last release that was pruned for. What a later render of it lacks is kept.
	//
	// +optional
	Pruned string `json:"pruned,omitempty"`

	// HooksDone counts the steps of the attempted release's hooks that have ended.
	//
	// +optional
	HooksDone int32 `json:"hooksDone,omitempty"`

	// Inventory lists every object that the Addon may have made. An entry is stored before its object is applied.
	//
	// +listType=atomic
	// +optional
	Inventory []InventoryEntry `json:"inventory,omitempty"`
}

// AddonRelease is one version of a package.
type AddonRelease struct {
	Package string `json:"package"`
	Version string `json:"version"`

	// Digest is the commit, or the SHA-256 of what was downloaded.
	//
	// +optional
	Digest string `json:"digest,omitempty"`

	// Size is the package's, in bytes, where its source cannot prove that it is whole.
	//
	// +optional
	Size int64 `json:"size,omitempty"`

	// ID changes with the digest, and with the values, the patches and the target namespace.
	//
	// +optional
	ID string `json:"id,omitempty"`

	// Revision is 1 for the install, and rises with each upgrade.
	//
	// +optional
	Revision int64 `json:"revision,omitempty"`
}

// PendingRelease is a release, and what it would do.
type PendingRelease struct {
	AddonRelease `json:",inline"`

	// Changes has at most 500 objects, with deletions first.
	//
	// +listType=atomic
	// +optional
	Changes []ObjectChange `json:"changes,omitempty"`

	// More counts the objects that Changes has no room for.
	//
	// +optional
	More int64 `json:"more,omitempty"`
}

// ObjectChange is what a release would do to one object.
type ObjectChange struct {
	// Action is create, change, delete, keep (for an object that has left the package) or run (for a Job or a hook).
	Action string `json:"action"`
	Object string `json:"object"`

	// Fields are the first few that would change, as in "spec.replicas: 1 -> 2".
	//
	// +listType=atomic
	// +optional
	Fields []string `json:"fields,omitempty"`
}

// CheckResult is how one check went.
type CheckResult struct {
	Name string `json:"name"`

	// State is Passed, Waiting, Retrying, Stalled or Skipped.
	State CheckState `json:"state"`

	// Message says why the check has not passed.
	//
	// +optional
	Message string `json:"message,omitempty"`

	// Captured has the values that an http check took from its response.
	//
	// +optional
	Captured map[string]string `json:"captured,omitempty"`
}

// InventoryEntry is one object of an Addon.
type InventoryEntry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`

	// Hook is set for a chart's hook, which is not pruned.
	//
	// +optional
	Hook bool `json:"hook,omitempty"`

	// Ran is the content for which a Job has last succeeded.
	//
	// +optional
	Ran string `json:"ran,omitempty"`

	// Ignored is set for an object that is left as it is: one annotated addons.k8s.io/ignore, or someone else's Namespace.
	//
	// +optional
	Ignored bool `json:"ignored,omitempty"`
}

// AddonList is a list of Addons.
//
// +kubebuilder:object:root=true
type AddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Addon `json:"items"`
}
