// Package multus reads what Multus reads and writes: a pod's request for networks, the answer that Multus
// leaves on the pod, a NetworkAttachmentDefinition's config, and the errors in sandbox events.
//
// Where Multus and the client library disagree it follows Multus, since that is what runs on the node.
// Everything here is a pure function of text that any pod's author may have written.
package multus

// Annotations of pods and NetworkAttachmentDefinitions.
const (
	NetworksAnnotation       = "k8s.v1.cni.cncf.io/networks"
	DefaultNetworkAnnotation = "v1.multus-cni.io/default-network"
	StatusAnnotation         = "k8s.v1.cni.cncf.io/network-status"
	OldStatusAnnotation      = "k8s.v1.cni.cncf.io/networks-status"
	ResourceNameAnnotation   = "k8s.v1.cni.cncf.io/resourceName"
)

// Reasons of the pod events that carry a failure's cause.
const (
	EventSandboxFailed  = "FailedCreatePodSandBox"
	EventNoNetworkFound = "NoNetworkFound"
)
