package status

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

type untyped = *unstructured.Unstructured

func unstructuredAccess() *Access[untyped] {
	return &Access[untyped]{
		status: func(obj untyped) any { return statusOf(obj) },
		move:   func(dst, src untyped) { dst.Object["status"] = statusOf(src) },
		decode: func(data []byte, into untyped) error {
			into.Object["status"] = nil
			fields := statusOf(into)
			return utiljson.Unmarshal(data, &fields)
		},
		observe: func(obj untyped, generation int64) { statusOf(obj)["observedGeneration"] = generation },
		get:     conditionsOf,
		set:     setConditions,
	}
}

// statusOf gives an object an empty status if it has none, as a typed one has.
func statusOf(obj untyped) tree {
	fields, _ := obj.Object["status"].(tree)
	if fields == nil {
		fields = tree{}
		obj.Object["status"] = fields
	}
	return fields
}

func conditionsOf(obj untyped) []metav1.Condition {
	items, _ := statusOf(obj)["conditions"].([]any)
	conditions := make([]metav1.Condition, len(items))
	for i, item := range items {
		fields, _ := item.(tree)
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &conditions[i]) // one of another shape is not ours, and is kept as it is
		// Where the schema drops it, setting it again must not look like a change.
		conditions[i].ObservedGeneration = cmp.Or(conditions[i].ObservedGeneration, obj.GetGeneration())
	}
	return conditions
}

func setConditions(obj untyped, conditions []metav1.Condition) {
	stored, _ := statusOf(obj)["conditions"].([]any)
	old, items := conditionsOf(obj), make([]any, len(conditions))
	for i, c := range conditions {
		if j := slices.Index(old, c); j >= 0 {
			items[i] = stored[j]
		} else {
			items[i], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&c) // a Condition always converts
		}
	}
	statusOf(obj)["conditions"] = items
}
