package addon

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file reads objects of any kind.

func blank(gvk schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// mapsAt returns the maps in one of obj's lists, uncopied.
func mapsAt(obj *unstructured.Unstructured, path ...string) (found []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	list, _ := value.([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}

// holds reports whether a condition is True of obj's present generation.
func holds(obj *unstructured.Unstructured, conditionType string) bool {
	current := func(fields any) bool {
		m, _ := fields.(map[string]any)
		observed, tells := m["observedGeneration"].(int64)
		return !tells || observed >= obj.GetGeneration()
	}
	return current(obj.Object["status"]) && slices.ContainsFunc(mapsAt(obj, "status", "conditions"), func(c map[string]any) bool {
		return c["type"] == conditionType && c["status"] == string(metav1.ConditionTrue) && current(c)
	})
}

func definedBy(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

func serves(crd *unstructured.Unstructured, gvk schema.GroupVersionKind) bool {
	return definedBy(crd) == gvk.GroupKind() && crd.GetDeletionTimestamp() == nil && holds(crd, "Established") &&
		slices.ContainsFunc(mapsAt(crd, "spec", "versions"), func(v map[string]any) bool { return v["name"] == gvk.Version && v["served"] == true })
}
