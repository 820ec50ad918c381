// Package api is the kind that the test data reconciles.
package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Widget struct {
	metav1.ObjectMeta
	Status WidgetStatus
}

type WidgetStatus struct {
	Tries          int
	Phase, Message string
	Synced         *metav1.Time
	Conditions     []metav1.Condition
}

func (w *Widget) DeepCopy() *Widget   { c := *w; return &c }
func (w *Widget) DeepCopyObject() any { return w.DeepCopy() }

type Gadget struct {
	metav1.ObjectMeta
	Status WidgetStatus
}

func (*Gadget) DeepCopyObject() any { return nil }
