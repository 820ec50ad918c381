package generationfilter

import (
	"example.com/api"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// These are the samples in docs/vet.md.

func manualWrong() {
	b := builder.ControllerManagedBy()
	b.For(&api.Widget{}).Owns(&corev1.Secret{}).WithEventFilter(predicate.GenerationChangedPredicate{}) // wrong // want "a Secret's generation"
}

func manualRight() {
	b := builder.ControllerManagedBy()
	b.For(&api.Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).Owns(&corev1.Secret{}) // right
}
