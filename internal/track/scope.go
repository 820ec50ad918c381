package track

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// scope is the part of a kind that a cache holds.
type scope struct {
	namespaces []string // nil means all
	filtered   bool     // by a selector, so a miss proves nothing and a change may go unseen
}

func (s scope) covers(namespace string) bool {
	return s.namespaces == nil || namespace == "" || slices.Contains(s.namespaces, namespace)
}

// scopeOf reads a cache's options back from it. A manager offers no way to ask,
// and making authors repeat them would let the two disagree. It only looks; a
// cache of a shape it does not know counts as filtered, which is slower but right.
func scopeOf(c cache.Cache, gvk schema.GroupVersionKind, namespaced bool) scope {
	v := reflect.ValueOf(c)
	if byKind := field(v, "caches"); byKind.Kind() == reflect.Map && byKind.Type().Key() == reflect.TypeOf(gvk) {
		if own := byKind.MapIndex(reflect.ValueOf(gvk)); own.IsValid() {
			v = own
		} else {
			v = field(v, "defaultCache")
		}
	}
	byNamespace := field(v, "namespaceToCache")
	switch {
	case byNamespace.Kind() != reflect.Map:
		return scope{filtered: hasSelector(v)}
	case !namespaced:
		return scope{filtered: hasSelector(field(v, "clusterCache"))}
	}
	var s scope
	for namespace, inner := range byNamespace.Seq2() {
		s.namespaces = append(s.namespaces, namespace.String())
		s.filtered = s.filtered || hasSelector(inner)
	}
	slices.Sort(s.namespaces)
	if slices.Contains(s.namespaces, cache.AllNamespaces) {
		s.namespaces = nil
	}
	return s
}

func hasSelector(informerCache reflect.Value) bool {
	selector := field(field(informerCache, "Informers"), "selector")
	return !selectsAll(field(selector, "Label")) || !selectsAll(field(selector, "Field"))
}

func selectsAll(selector reflect.Value) bool {
	if selector.Kind() != reflect.Interface {
		return false
	}
	return selector.IsNil() || selector.Elem().Kind() == reflect.Slice && selector.Elem().Len() == 0
}

// field returns the zero Value unless v leads to a struct that itself declares the field.
func field(v reflect.Value, name string) reflect.Value {
	for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if f, ok := v.Type().FieldByName(name); ok && len(f.Index) == 1 {
		return v.Field(f.Index[0])
	}
	return reflect.Value{}
}
