package upstream

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// InClusterIPPool hands out addresses in its namespace.
//
// +kubebuilder:object:root=true
type InClusterIPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   v1alpha1.IPPoolSpec `json:"spec"`
	Status PoolStatus          `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (o *InClusterIPPool) Parts() (*v1alpha1.IPPoolSpec, *PoolStatus) { return &o.Spec, &o.Status }

// InClusterIPPoolList is a list of them.
//
// +kubebuilder:object:root=true
type InClusterIPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InClusterIPPool `json:"items"`
}

// GlobalInClusterIPPool hands out addresses in every namespace.
//
// +kubebuilder:object:root=true
type GlobalInClusterIPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   v1alpha1.IPPoolSpec `json:"spec"`
	Status PoolStatus          `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (o *GlobalInClusterIPPool) Parts() (*v1alpha1.IPPoolSpec, *PoolStatus) {
	return &o.Spec, &o.Status
}

// GlobalInClusterIPPoolList is a list of them.
//
// +kubebuilder:object:root=true
type GlobalInClusterIPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalInClusterIPPool `json:"items"`
}

// InClusterPrefixPool hands out subnets in its namespace.
//
// +kubebuilder:object:root=true
type InClusterPrefixPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PrefixPoolSpec `json:"spec"`
	Status PoolStatus     `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (o *InClusterPrefixPool) Parts() (*PrefixPoolSpec, *PoolStatus) { return &o.Spec, &o.Status }

// InClusterPrefixPoolList is a list of them.
//
// +kubebuilder:object:root=true
type InClusterPrefixPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InClusterPrefixPool `json:"items"`
}

// GlobalInClusterPrefixPool hands out subnets in every namespace.
//
// +kubebuilder:object:root=true
type GlobalInClusterPrefixPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PrefixPoolSpec `json:"spec"`
	Status PoolStatus     `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (o *GlobalInClusterPrefixPool) Parts() (*PrefixPoolSpec, *PoolStatus) { return &o.Spec, &o.Status }

// GlobalInClusterPrefixPoolList is a list of them.
//
// +kubebuilder:object:root=true
type GlobalInClusterPrefixPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalInClusterPrefixPool `json:"items"`
}

// InfobloxIPPool reserves host records in a grid.
//
// +kubebuilder:object:root=true
type InfobloxIPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   v1alpha1.InfobloxIPPoolSpec `json:"spec"`
	Status v1alpha1.IPAMStatus         `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (o *InfobloxIPPool) Parts() (*v1alpha1.InfobloxIPPoolSpec, *v1alpha1.IPAMStatus) {
	return &o.Spec, &o.Status
}

// InfobloxIPPoolList is a list of them.
//
// +kubebuilder:object:root=true
type InfobloxIPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InfobloxIPPool `json:"items"`
}

// InfobloxInstance says how to reach a grid.
//
// +kubebuilder:object:root=true
type InfobloxInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   v1alpha1.InfobloxInstanceSpec `json:"spec"`
	Status v1alpha1.IPAMStatus           `json:"status,omitzero"`
}

// Parts returns the spec and the status.
func (o *InfobloxInstance) Parts() (*v1alpha1.InfobloxInstanceSpec, *v1alpha1.IPAMStatus) {
	return &o.Spec, &o.Status
}

// InfobloxInstanceList is a list of them.
//
// +kubebuilder:object:root=true
type InfobloxInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InfobloxInstance `json:"items"`
}
