package status

import (
	"cmp"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Adapt returns accessors for a status.conditions of any type whose fields have
// the JSON names of metav1.Condition's, or nil if T has none. Fields that only
// that type has are kept for as long as a condition keeps its status.
func Adapt[T client.Object]() (get func(T) []metav1.Condition, set func(T, []metav1.Condition)) {
	path, list := findField(reflect.TypeFor[T](), "status", "conditions")
	if path == nil || list.Kind() != reflect.Slice || list.Elem().Kind() != reflect.Struct {
		return nil, nil
	}
	type pair struct{ ours, theirs []int }
	var shared []pair
	for _, name := range []string{"type", "status", "reason", "message", "lastTransitionTime", "observedGeneration"} {
		ours, ourType := findField(reflect.TypeFor[metav1.Condition](), name)
		if theirs, t := findField(list.Elem(), name); theirs != nil && indirect(t).Kind() == ourType.Kind() && indirect(t).ConvertibleTo(ourType) {
			shared = append(shared, pair{ours, theirs})
		} else if name != "observedGeneration" {
			return nil, nil
		}
	}

	get = func(obj T) []metav1.Condition {
		items, err := reflect.ValueOf(obj).Elem().FieldByIndexErr(path)
		if err != nil {
			return nil // the status is a nil pointer
		}
		conditions := make([]metav1.Condition, items.Len())
		for i := range conditions {
			for _, field := range shared {
				to := reflect.ValueOf(&conditions[i]).Elem().FieldByIndex(field.ours)
				if from := reflect.Indirect(items.Index(i).FieldByIndex(field.theirs)); from.IsValid() {
					to.Set(from.Convert(to.Type()))
				}
			}
			// Where the type or the server drops it, setting it again must not look like a change.
			conditions[i].ObservedGeneration = cmp.Or(conditions[i].ObservedGeneration, obj.GetGeneration())
		}
		return conditions
	}
	set = func(obj T, conditions []metav1.Condition) {
		old, items := get(obj), reflect.MakeSlice(list, len(conditions), len(conditions))
		for i, c := range conditions {
			j := slices.IndexFunc(old, func(o metav1.Condition) bool { return o.Type == c.Type && o.Status == c.Status })
			if j >= 0 {
				items.Index(i).Set(reach(obj, path).Index(j))
			}
			for _, field := range shared {
				if from := reflect.ValueOf(c).FieldByIndex(field.ours); j < 0 || old[j] != c {
					to := deref(items.Index(i).FieldByIndex(field.theirs))
					to.Set(from.Convert(to.Type()))
				}
			}
		}
		reach(obj, path).Set(items)
	}
	return get, set
}
