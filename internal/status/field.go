package status

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TextField returns a function that reads a string by its JSON names, of which the last may be a map's key. An absent one is empty.
func TextField[T client.Object](names []string) (func(T) string, error) {
	untyped := func(obj *unstructured.Unstructured) string {
		text, _, _ := unstructured.NestedString(obj.Object, names...)
		return text
	}
	if read, is := any(untyped).(func(T) string); is {
		return read, nil
	}
	value := func(obj T, path []int) reflect.Value {
		v, _ := reflect.ValueOf(obj).Elem().FieldByIndexErr(path) // behind a nil pointer it is absent
		return reflect.Indirect(v)
	}
	root, last := reflect.TypeFor[T](), len(names)-1
	if path, t := findField(root, names...); path != nil && indirect(t).Kind() == reflect.String {
		return func(obj T) string {
			if v := value(obj, path); v.IsValid() {
				return v.String()
			}
			return ""
		}, nil
	}
	if path, t := findField(root, names[:last]...); path != nil && t == reflect.TypeFor[map[string]string]() {
		return func(obj T) string {
			var entries map[string]string
			if v := value(obj, path); v.IsValid() {
				entries, _ = reflect.TypeAssert[map[string]string](v)
			}
			return entries[names[last]]
		}, nil
	}
	return nil, fmt.Errorf("%v has no string at %q: give the names that its JSON has, as in spec.className", root, strings.Join(names, "."))
}
