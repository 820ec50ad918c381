package generationfilter

import (
	"example.com/api"
	"generationfilter/helper"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

var generation = predicate.GenerationChangedPredicate{}

func shared(more bool) {
	b := builder.ControllerManagedBy().For(&api.Widget{}).Owns(&corev1.Pod{})
	if more {
		b = b.Owns(&corev1.Secret{}) // want "a Secret's generation never changes"
	}
	b.WatchesRawSource(source.TypedKind(nil, &corev1.Secret{}, nil))
	b.WithEventFilter(generation)

	builder.ControllerManagedBy().Owns(&corev1.Secret{})
}

func own(c controller.Controller) {
	b := builder.ControllerManagedBy().For(&api.Widget{}, builder.WithPredicates(generation))
	b.Watches(&corev1.ConfigMap{}, nil, builder.WithPredicates(helper.Edits())) // want "a ConfigMap's generation"
	b.Owns(&corev1.Secret{}, builder.WithPredicates(predicate.Or(generation, predicate.ResourceVersionChangedPredicate{})))
	b.Owns(&corev1.Secret{}, builder.WithPredicates(predicate.LabelChangedPredicate{}))

	_ = c.Watch(&source.Kind{Type: &corev1.Secret{}}, nil, predicate.And(generation)) // want "a Secret's generation"
	_ = c.Watch(source.TypedKind(nil, &corev1.Secret{}, nil, generation))             // want "a Secret's generation"
}
