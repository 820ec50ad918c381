package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

func init() {
	register(&InfobloxInstance{}, &InfobloxInstanceList{}, &InfobloxIPPool{}, &InfobloxIPPoolList{})
}

// Reasons on an InfobloxInstance and an InfobloxIPPool.
const (
	ReasonInvalidInstance      = "InvalidInstance"
	ReasonAuthenticationFailed = "AuthenticationFailed"
	ReasonNetworkViewNotFound  = "NetworkViewNotFound"
	ReasonDNSViewNotFound      = "DNSViewNotFound"
)

// InfobloxInstance says how to reach an Infoblox grid.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=belay
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.spec.host`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type InfobloxInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec InfobloxInstanceSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status IPAMStatus `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (i *InfobloxInstance) Parts() (*InfobloxInstanceSpec, *IPAMStatus) { return &i.Spec, &i.Status }

// InfobloxInstanceSpec is a grid's address and login.
type InfobloxInstanceSpec struct {
	// Host is the grid master's name or address, with no scheme or port.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9][-A-Za-z0-9.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$`
	// +required
	Host string `json:"host"`

	// Port is WAPI's HTTPS port.
	//
	// +kubebuilder:default="443"
	// +kubebuilder:validation:Pattern=`^[0-9]{1,5}$`
	// +optional
	Port string `json:"port,omitempty"`

	// WAPIVersion is a version such as 2.12.
	//
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+){1,2}$`
	// +kubebuilder:validation:MaxLength=16
	// +required
	WAPIVersion string `json:"wapiVersion"`

	// CredentialsSecretRef names a Secret in the operator's namespace, with the keys username and
	// password, or clientCert and clientKey. Its key ca.crt, if there is one, is trusted for this grid.
	//
	// +required
	CredentialsSecretRef InfobloxReference `json:"credentialsSecretRef"`

	// DefaultNetworkView is for pools that name none. Defaults to "default".
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	DefaultNetworkView string `json:"defaultNetworkView,omitempty"`

	// DefaultDNSView is for pools that name none. Defaults to the network view's own.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	DefaultDNSView string `json:"defaultDNSView,omitempty"`

	// DisableTLSVerification lets anyone on the path read the login. Prefer ca.crt or customCAPath.
	//
	// +optional
	DisableTLSVerification bool `json:"disableTLSVerification,omitempty"`

	// CustomCAPath is a PEM file in the operator's container, trusted in place of the system's authorities. It is not
	// read if verification is off.
	//
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	CustomCAPath string `json:"customCAPath,omitempty"`
}

// InfobloxReference names an object whose kind and namespace are fixed.
type InfobloxReference struct {
	// Name is the object's name.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +required
	Name string `json:"name"`
}

// InfobloxIPPool reserves a host record in a grid for each Cluster API IPAddressClaim of its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=belay
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Instance",type=string,JSONPath=`.spec.instance.name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type InfobloxIPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec InfobloxIPPoolSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status IPAMStatus `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (p *InfobloxIPPool) Parts() (*InfobloxIPPoolSpec, *IPAMStatus) { return &p.Spec, &p.Status }

// InfobloxIPPoolSpec says where in a grid addresses come from.
type InfobloxIPPoolSpec struct {
	// Instance names the InfobloxInstance.
	//
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="instance cannot be changed, since the pool's records are there"
	// +required
	Instance InfobloxReference `json:"instance"`

	// Subnets are networks of the grid, tried in order.
	//
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +required
	Subnets []InfobloxSubnet `json:"subnets"`

	// NetworkView holds the subnets. Defaults to the instance's.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	NetworkView string `json:"networkView,omitempty"`

	// DNSView holds the zone. Defaults to the instance's.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	DNSView string `json:"dnsView,omitempty"`

	// DNSZone, if set, gets a name for each address.
	//
	// +kubebuilder:validation:MaxLength=253
	// +optional
	DNSZone string `json:"dnsZone,omitempty"`
}

// InfobloxSubnet is one network of a grid.
type InfobloxSubnet struct {
	// CIDR is the network, such as 10.0.0.0/24.
	//
	// +kubebuilder:validation:MaxLength=49
	// +required
	CIDR string `json:"cidr"`

	// Gateway is published with each address, and never handed out.
	//
	// +kubebuilder:validation:MaxLength=45
	// +optional
	Gateway string `json:"gateway,omitempty"`
}

// InfobloxInstanceList is a list of InfobloxInstances.
//
// +kubebuilder:object:root=true
type InfobloxInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InfobloxInstance `json:"items"`
}

// InfobloxIPPoolList is a list of InfobloxIPPools.
//
// +kubebuilder:object:root=true
type InfobloxIPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InfobloxIPPool `json:"items"`
}
