package status

import (
	"encoding/json"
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

// merge is a three-way merge in which ours wins where both changed. Lists merge by their items.
func merge(base, ours, theirs tree) tree {
	merged := tree{}
	maps.Copy(merged, theirs)
	for key, value := range diff(base, ours, false) {
		was, _ := base[key].(tree)
		is, isTree := ours[key].(tree)
		other, otherTree := theirs[key].(tree)
		items, isList := ours[key].([]any)
		others, _ := theirs[key].([]any)
		before, wasList := base[key].([]any)
		switch {
		case (isList || wasList && value == nil) && !reflect.DeepEqual(base[key], theirs[key]):
			value = mergeLists(before, items, others)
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

// itemKeys are the fields by which API lists usually tell their items apart.
var itemKeys = []string{"type", "name", "uid", "id", "key"}

// identity returns what tells the items of these lists apart: the first of the usual
// fields that does so within each list, or else an item's whole value.
func identity(lists ...[]any) func(item any) string {
	encode := func(v any) string {
		data, _ := json.Marshal(v) //nolint:errchkjson // It was decoded from JSON.
		return string(data)
	}
	for _, key := range itemKeys {
		id := func(item any) string {
			fields, _ := item.(tree)
			return encode(fields[key])
		}
		if !slices.ContainsFunc(lists, func(list []any) bool {
			found := byIdentity(list, id)
			return len(found) < len(list) || found[encode(nil)] != nil
		}) {
			return id
		}
	}
	return encode
}

func byIdentity(list []any, id func(any) string) map[string]any {
	found := make(map[string]any, len(list))
	for _, item := range list {
		found[id(item)] = item
	}
	return found
}

// mergeLists makes in theirs the additions, changes and removals that lead from base to ours.
func mergeLists(base, ours, theirs []any) any {
	id := identity(base, ours, theirs)
	was, is, other := byIdentity(base, id), byIdentity(ours, id), byIdentity(theirs, id)
	var merged []any
	for _, item := range theirs {
		before, inBase := was[id(item)]
		switch now, kept := is[id(item)]; {
		case kept && !reflect.DeepEqual(before, now):
			merged = append(merged, now)
		case kept || !inBase:
			merged = append(merged, item)
		}
	}
	for _, item := range ours {
		if _, there := other[id(item)]; !there && !reflect.DeepEqual(was[id(item)], item) {
			merged = append(merged, item)
		}
	}
	if len(merged) == 0 {
		return nil
	}
	return merged
}
