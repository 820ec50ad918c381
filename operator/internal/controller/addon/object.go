package addon

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file reads objects of any kind.

var (
	kindSecret     = schema.GroupKind{Kind: "Secret"}
	kindNamespace  = schema.GroupKind{Kind: "Namespace"}
	kindJob        = schema.GroupKind{Group: "batch", Kind: "Job"}
	kindCRD        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	kindAPIService = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

func kindOf(obj *unstructured.Unstructured) schema.GroupKind {
	return obj.GroupVersionKind().GroupKind()
}

// withOwnMetadata returns a copy that shares everything below its top fields and those of its metadata.
func withOwnMetadata(obj *unstructured.Unstructured) *unstructured.Unstructured {
	fields := maps.Clone(obj.Object)
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = maps.Clone(metadata)
	return &unstructured.Unstructured{Object: fields}
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// copyAt returns dst, changed to have what src has at the path of a JSON pointer, if dst has anything there.
func copyAt(dst, src any, path []string) any {
	if len(path) == 0 {
		return src
	}
	switch key := unescapePointer.Replace(path[0]); dst := dst.(type) {
	case map[string]any:
		fields, _ := src.(map[string]any)
		if _, declared := dst[key]; declared {
			if dst[key] = copyAt(dst[key], fields[key], path[1:]); dst[key] == nil {
				delete(dst, key)
			}
		}
	case []any:
		items, _ := src.([]any)
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < min(len(dst), len(items)) {
			dst[i] = copyAt(dst[i], items[i], path[1:])
		}
	}
	return dst
}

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
