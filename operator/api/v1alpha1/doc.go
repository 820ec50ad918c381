// Package v1alpha1 holds the kinds of belay-operator.
//
// +kubebuilder:object:generate=true
// +groupName=belay.dev
package v1alpha1
