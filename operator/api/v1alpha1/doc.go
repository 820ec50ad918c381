// Package v1alpha1 holds the kinds of belay-operator, one to a file.
//
// +kubebuilder:object:generate=true
// +groupName=belay.dev
package v1alpha1
