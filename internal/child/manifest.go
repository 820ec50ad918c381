package child

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tree is a decoded JSON object.
type tree = map[string]any

// Config is an apply configuration in the form of an object.
type Config struct {
	unstructured.Unstructured
	Err error
}

// manifestOf returns the fields that a declared object claims, in a tree of their own.
func manifestOf(c client.Client, obj client.Object) (*unstructured.Unstructured, error) {
	m := &unstructured.Unstructured{}
	if config, ok := obj.(*Config); ok && config.Err != nil {
		return nil, config.Err
	} else if u, ok := obj.(runtime.Unstructured); ok {
		// Through JSON, since one that is written by hand has ints and slices of strings.
		data, err := json.Marshal(u.UnstructuredContent())
		if err == nil {
			err = m.UnmarshalJSON(data)
		}
		if err != nil {
			return nil, fmt.Errorf("declaring %q: it needs an apiVersion and a kind, and values that JSON has", obj.GetName())
		}
	} else {
		gvk, err := c.GroupVersionKindFor(obj)
		if err != nil {
			return nil, fmt.Errorf("%w: add the package of %T to the manager's scheme with its AddToScheme", err, obj)
		}
		if m.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(obj); err != nil {
			return nil, err
		}
		dropZeros(reflect.ValueOf(obj), m.Object)
		m.SetGroupVersionKind(gvk)
	}

	delete(m.Object, "status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(m.Object, "metadata", name)
	}
	// The server moves stringData into data, so it would not notice a change to what we own.
	if text, ok := m.Object["stringData"].(tree); ok && isSecret(m) {
		data, _ := m.Object["data"].(tree)
		if data == nil {
			data = tree{}
		}
		for key, value := range text {
			if data[key] = value; reflect.TypeOf(value) == reflect.TypeFor[string]() { // anything else is for the server to refuse
				data[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
			}
		}
		m.Object["data"] = data
		delete(m.Object, "stringData")
	}
	return m, nil
}

func isSecret(m *unstructured.Unstructured) bool {
	return m.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Secret"}
}

// dropZeros removes from encoded the fields of v that hold their zero value. A pointer to one is no zero, and nor is an item of a list or a map.
func dropZeros(v reflect.Value, encoded any) {
	v = reflect.Indirect(v)
	switch encoded := encoded.(type) {
	case []any:
		for i := 0; v.Kind() == reflect.Slice && v.Len() == len(encoded) && i < v.Len(); i++ {
			dropZeros(v.Index(i), encoded[i])
		}
	case tree:
		if v.Kind() == reflect.Map && v.Type().Elem().Kind() != reflect.String {
			for key, value := range v.Seq2() {
				dropZeros(value, encoded[key.String()])
			}
		} else if v.Kind() == reflect.Struct {
			for name, index := range fieldsOf(v.Type()) {
				if value, there := encoded[name]; !there {
					continue
				} else if field, err := v.FieldByIndexErr(index); err != nil || field.IsZero() {
					delete(encoded, name)
				} else {
					dropZeros(field, value)
				}
			}
		}
	}
}

var fieldCache sync.Map

// fieldsOf returns the places of a struct's fields by their JSON names, with those of the structs that it inlines.
func fieldsOf(t reflect.Type) map[string][]int {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string][]int) //nolint:forcetypeassert // Nothing else is stored.
	}
	fields := map[string][]int{}
	for i := range t.NumField() {
		f := t.Field(i)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct {
			for inner, index := range fieldsOf(f.Type) {
				fields[inner] = append([]int{i}, index...)
			}
		} else if name != "" {
			fields[name] = f.Index
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func digestOf(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // all of it came from JSON
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// blank returns an empty object in the form in which a child is read: the author's, so that it shares their informer.
func blank(c client.Client, like client.Object, gvk schema.GroupVersionKind) client.Object {
	if _, untyped := like.(*unstructured.Unstructured); !untyped {
		if typed, err := c.Scheme().New(gvk); err == nil {
			return typed.(client.Object) //nolint:forcetypeassert // The kind is an object's.
		}
	}
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	return u
}

// treeOf returns an object's content, which the caller must not change.
func treeOf(obj client.Object) tree {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // it was decoded from JSON
	return content
}

// fill makes dst the object src, whatever their forms.
func fill(dst, src client.Object) error {
	if u, ok := dst.(runtime.Unstructured); ok {
		u.SetUnstructuredContent(treeOf(src))
	} else if to := reflect.ValueOf(dst).Elem(); reflect.TypeOf(dst) == reflect.TypeOf(src) {
		to.Set(reflect.ValueOf(src).Elem())
	} else {
		to.SetZero()
		return runtime.DefaultUnstructuredConverter.FromUnstructured(treeOf(src), dst)
	}
	dst.GetObjectKind().SetGroupVersionKind(src.GetObjectKind().GroupVersionKind())
	return nil
}
