// Package testrig has the kind that the library's own tests reconcile.
package testrig

import (
	_ "embed"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// GroupVersion is Widget's.
var GroupVersion = schema.GroupVersion{Group: "test.belay.dev", Version: "v1"}

// Widget is a kind with nothing but what a test needs.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]string `json:"spec,omitempty"`
	Status            WidgetStatus      `json:"status,omitzero"`
}

// WidgetStatus is a Widget's status.
type WidgetStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	// ID is at most 64 characters long.
	ID     string `json:"id,omitempty"`
	Theirs string `json:"theirs,omitempty"`
	Count  int    `json:"count"`
}

// WidgetList is a list of Widgets.
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Widget `json:"items"`
}

// DeepCopy returns a copy that shares nothing with w.
func (w *Widget) DeepCopy() *Widget {
	out := *w
	w.DeepCopyInto(&out.ObjectMeta)
	out.Spec, out.Status.Conditions = maps.Clone(w.Spec), slices.Clone(w.Status.Conditions)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (w *Widget) DeepCopyObject() runtime.Object { return w.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *WidgetList) DeepCopyObject() runtime.Object {
	out := &WidgetList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopy())
	}
	return out
}

// Scheme returns a scheme with Widget and the built-in kinds.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	AddWidgets(scheme, GroupVersion)
	return scheme
}

// AddWidgets registers Widget under a group and version.
func AddWidgets(scheme *runtime.Scheme, gv schema.GroupVersion) {
	scheme.AddKnownTypes(gv, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, gv)
}

//go:embed widget.yaml
var widgetCRD []byte

// CRD returns the CRD of Widget in a group.
func CRD(group string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	utilruntime.Must(yaml.UnmarshalStrict(widgetCRD, crd))
	crd.Name, crd.Spec.Group = "widgets."+group, group
	return crd
}
