package status

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Access reaches the status of a kind that has no base type or generated code.
// The fields are found by their JSON names, once.
type Access[T client.Object] struct {
	// status returns it in a form to encode and compare, and is nil if the kind has none.
	status  func(T) any
	move    func(dst, src T)
	decode  func(data []byte, into T) error
	observe func(obj T, generation int64)
	get     func(T) []metav1.Condition
	set     func(T, []metav1.Condition)
}

// NewAccess inspects T, which must be a pointer to a struct. Get and set may be nil.
func NewAccess[T client.Object](get func(T) []metav1.Condition, set func(T, []metav1.Condition)) *Access[T] {
	if a, untyped := any(unstructuredAccess()).(*Access[T]); untyped {
		if get != nil {
			a.get, a.set = get, set
		}
		return a
	}
	a := &Access[T]{get: get, set: set}
	root := reflect.TypeFor[T]()
	if path, _ := findField(root, "status"); path != nil {
		a.status = func(obj T) any { return reach(obj, path).Addr().Interface() }
		a.move = func(dst, src T) { reach(dst, path).Set(reach(src, path)) }
		a.decode = func(data []byte, into T) error {
			reach(into, path).SetZero()
			return json.Unmarshal(data, a.status(into))
		}
	}
	if path, t := findField(root, "status", "observedGeneration"); path != nil && indirect(t).Kind() == reflect.Int64 {
		a.observe = func(obj T, generation int64) { deref(reach(obj, path)).SetInt(generation) }
	}
	conditionsType := reflect.TypeFor[[]metav1.Condition]()
	if path, t := findField(root, "status", "conditions"); get == nil && path != nil && t.ConvertibleTo(conditionsType) {
		a.get = func(obj T) []metav1.Condition {
			v, err := reflect.ValueOf(obj).Elem().FieldByIndexErr(path)
			if err != nil {
				return nil // the status is a nil pointer
			}
			conditions, _ := reflect.TypeAssert[[]metav1.Condition](v.Convert(conditionsType))
			return conditions
		}
		a.set = func(obj T, conditions []metav1.Condition) {
			reach(obj, path).Set(reflect.ValueOf(conditions).Convert(t))
		}
	}
	return a
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func findField(t reflect.Type, names ...string) (path []int, found reflect.Type) {
	for _, name := range names {
		if indirect(t).Kind() != reflect.Struct {
			return nil, nil
		}
		fields := reflect.VisibleFields(indirect(t))
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return tag == name
		})
		if i < 0 {
			return nil, nil
		}
		path, t = append(path, fields[i].Index...), fields[i].Type
	}
	return path, t
}

// reach returns a field for writing, filling in nil pointers on the way.
func reach(obj client.Object, path []int) reflect.Value {
	v := reflect.ValueOf(obj)
	for _, i := range path {
		v = deref(v).Field(i)
	}
	return v
}

func deref(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return reflect.Indirect(v)
}

// HasConditions reports whether the kind has somewhere to store conditions.
func (a *Access[T]) HasConditions() bool { return a.get != nil && a.status != nil }

// HasObservedGeneration reports whether the kind has status.observedGeneration.
func (a *Access[T]) HasObservedGeneration() bool { return a.observe != nil }

// Conditions returns a copy of obj's conditions.
func (a *Access[T]) Conditions(obj T) []metav1.Condition {
	if a.get == nil {
		return nil
	}
	return slices.Clone(a.get(obj))
}

// SetConditions replaces obj's conditions, if they differ.
func (a *Access[T]) SetConditions(obj T, conditions []metav1.Condition) {
	if a.get != nil && !slices.Equal(a.get(obj), conditions) {
		a.set(obj, slices.Clone(conditions))
	}
}

// SetObservedGeneration sets status.observedGeneration, if the kind has it.
func (a *Access[T]) SetObservedGeneration(obj T, generation int64) {
	if a.observe != nil {
		a.observe(obj, generation)
	}
}

// Move gives dst the status of src, which must not be used afterwards.
func (a *Access[T]) Move(dst, src T) {
	if a.status != nil {
		a.move(dst, src)
	}
}

// Clone is a typed deep copy.
func Clone[T client.Object](obj T) T { return obj.DeepCopyObject().(T) } //nolint:forcetypeassert // A copy has its original's type.

// Patch returns a merge patch, locked to base's version, that gives base the
// status of obj. It returns nil if there is no difference.
//
// A patch, unlike an update, spares the fields that T or a cache's transform
// leaves out. But a zero that is not omitted looks unchanged even where the
// server has no value at all, so whole sends those too.
func (a *Access[T]) Patch(base, obj T, whole bool) ([]byte, error) {
	if a.Same(base, obj) {
		return nil, nil
	}
	trees, err := a.trees(base, obj)
	if err != nil {
		return nil, err
	}
	if reflect.DeepEqual(trees[0], trees[1]) {
		return nil, nil
	}
	return json.Marshal(tree{
		"metadata": Lock{ResourceVersion: base.GetResourceVersion()},
		"status":   diff(trees[0], trees[1], whole),
	})
}

// Rebase makes in onto's status the changes that lead from base to ours.
func (a *Access[T]) Rebase(base, ours, onto T) error {
	if a.Same(base, ours) {
		return nil
	}
	trees, err := a.trees(base, ours, onto)
	if err != nil || reflect.DeepEqual(trees[0], trees[1]) {
		return err
	}
	data, err := json.Marshal(merge(trees[0], trees[1], trees[2]))
	if err != nil {
		return err
	}
	return a.decode(data, onto)
}

// Same reports, with no encoding, whether two objects plainly have the same status.
func (a *Access[T]) Same(x, y T) bool {
	return a.status == nil || reflect.DeepEqual(a.status(x), a.status(y))
}

func (a *Access[T]) trees(objs ...T) ([]tree, error) {
	trees := make([]tree, len(objs))
	for i, obj := range objs {
		data, err := json.Marshal(a.status(obj))
		if err != nil {
			return nil, fmt.Errorf("encoding the status: %w", err)
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&trees[i]); err != nil {
			return nil, fmt.Errorf("the status is not an object: %w", err)
		}
	}
	return trees, nil
}
