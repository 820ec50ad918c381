package status

import (
	"maps"
	"reflect"
	"slices"
)

// tree is a decoded JSON object.
type tree = map[string]any

// diff returns the merge patch from one tree to another; if whole, with the unchanged fields too.
func diff(from, to tree, whole bool) tree {
	patch := tree{}
	for key := range from {
		if _, kept := to[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range to {
		if !whole && reflect.DeepEqual(from[key], value) {
			continue
		}
		was, wasTree := from[key].(tree)
		if is, isTree := value.(tree); wasTree && isTree {
			value = diff(was, is, whole)
		}
		patch[key] = value
	}
	return patch
}

// merge is a three-way merge in which ours wins where both changed. Conditions
// merge by type; any other list is one value.
func merge(base, ours, theirs tree) tree {
	merged := tree{}
	maps.Copy(merged, theirs)
	for key, value := range diff(base, ours, false) {
		was, _ := base[key].(tree)
		is, isTree := ours[key].(tree)
		other, otherTree := theirs[key].(tree)
		switch {
		case key == "conditions":
			value = mergeConditions(base[key], ours[key], theirs[key])
		case otherTree && (isTree || value == nil):
			if value = merge(was, is, other); !isTree && len(value.(tree)) == 0 { //nolint:forcetypeassert // Just assigned.
				value = nil
			}
		default:
			value = ours[key]
		}
		if merged[key] = value; value == nil {
			delete(merged, key)
		}
	}
	return merged
}

func mergeConditions(base, ours, theirs any) any {
	list := func(v any) []any {
		items, _ := v.([]any)
		return items
	}
	typeOf := func(condition any) string {
		fields, _ := condition.(tree)
		name, _ := fields["type"].(string)
		return name
	}
	indexIn := func(items []any, like any) int {
		return slices.IndexFunc(items, func(c any) bool { return typeOf(c) == typeOf(like) })
	}
	if ours != nil && list(ours) == nil || slices.ContainsFunc(list(ours), func(c any) bool { return typeOf(c) == "" }) {
		return ours // something else of that name
	}

	merged := slices.DeleteFunc(slices.Clone(list(theirs)), func(c any) bool {
		return indexIn(list(base), c) >= 0 && indexIn(list(ours), c) < 0
	})
	for _, c := range list(ours) {
		if i := indexIn(list(base), c); i >= 0 && reflect.DeepEqual(list(base)[i], c) {
			continue
		}
		if i := indexIn(merged, c); i >= 0 {
			merged[i] = c
		} else {
			merged = append(merged, c)
		}
	}
	if len(merged) == 0 {
		return nil
	}
	return merged
}
