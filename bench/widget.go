package main

import (
	"errors"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/testrig"
)

// Widget is what every style reconciles. It gets a finalizer, waits for the
// object in spec.needs if there is one, fails if spec.fail is set, and is otherwise Ready.
type Widget struct {
	testrig.Widget `json:",inline"`
}

// WidgetList is a list of Widgets.
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Widget `json:"items"`
}

const finalizer = "test.belay.dev/bench"

func (w *Widget) clone() *Widget { return &Widget{*w.DeepCopy()} }

// DeepCopyObject implements runtime.Object.
func (w *Widget) DeepCopyObject() runtime.Object { return w.clone() }

// DeepCopyObject implements runtime.Object.
func (l *WidgetList) DeepCopyObject() runtime.Object {
	out := &WidgetList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].clone())
	}
	return out
}

// GetConditions is for Flux.
func (w *Widget) GetConditions() []metav1.Condition { return w.Status.Conditions }

// SetConditions is for Flux.
func (w *Widget) SetConditions(conditions []metav1.Condition) { w.Status.Conditions = conditions }

// dependency returns what the widget waits for, with just its name, or nil.
func (w *Widget) dependency() client.Object {
	switch name := w.Spec["needs"]; {
	case name == "":
		return nil
	case w.Spec["kind"] == "ServiceAccount":
		return &corev1.ServiceAccount{ObjectMeta: named(name)}
	default:
		return &corev1.Secret{ObjectMeta: named(name)}
	}
}

// provision is the outside work, which takes no time.
func (w *Widget) provision() error {
	switch w.Spec["fail"] {
	case "":
		return nil
	case "changing":
		return fmt.Errorf("the cloud refused request %d", rand.Int64()) //nolint:gosec // Any changing text will do.
	}
	return errors.New("the cloud refused")
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	scheme.AddKnownTypes(testrig.GroupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, testrig.GroupVersion)
	return scheme
}
