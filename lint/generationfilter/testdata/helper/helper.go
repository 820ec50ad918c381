package helper

import (
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

func Edits() predicate.Predicate {
	return predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
}
