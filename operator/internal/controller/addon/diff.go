package addon

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// This file describes, field by field, how an upgrade would change an object.

const maxFields = 8

// noise are the fields that change with every write.
var noise = []string{".status", ".metadata.managedFields", ".metadata.generation", ".metadata.resourceVersion", ".metadata.annotations.belay.dev/declared"}

// differences adds the first few fields in which two values differ, with the values that may be shown.
func differences(found []string, path string, before, after any, shows func(path string) bool) []string {
	if len(found) > maxFields || slices.Contains(noise, path) || reflect.DeepEqual(before, after) {
		return found
	} else if len(found) == maxFields {
		return append(found, "...")
	}
	oldFields, wasMap := before.(map[string]any)
	newFields, isMap := after.(map[string]any)
	oldItems, _ := before.([]any)
	newItems, _ := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil):
		keys := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))))
		if path == "" { // the labels of a new version must not crowd out the rest
			keys = append(slices.DeleteFunc(keys, func(key string) bool { return key == "metadata" }), "metadata")
		}
		for _, key := range slices.Compact(keys) {
			found = differences(found, path+"."+key, oldFields[key], newFields[key], shows)
		}
	case len(oldItems) > 0 && len(oldItems) == len(newItems):
		for i := range oldItems {
			found = differences(found, fmt.Sprintf("%s[%d]", path, i), oldItems[i], newItems[i], shows)
		}
	case shows(path):
		found = append(found, fmt.Sprintf("%.120s: %s", path[1:], brief(before, after)))
	default:
		found = append(found, fmt.Sprintf("%.120s", path[1:]))
	}
	return found
}

// brief returns two values, each cut to the part in which they begin to differ.
func brief(before, after any) string {
	const lead, width = 24, 60
	var texts [2][]rune
	for i, value := range []any{before, after} {
		text, _ := json.Marshal(value) // it came from JSON
		texts[i] = []rune(string(text))
	}
	same := 0
	for same < min(len(texts[0]), len(texts[1])) && texts[0][same] == texts[1][same] {
		same++
	}
	for i, text := range texts {
		if same > lead {
			text = append([]rune("…"), text[same-lead:]...)
		}
		if texts[i] = text; len(text) > width {
			texts[i] = append(text[:width], '…')
		}
	}
	return string(texts[0]) + " -> " + string(texts[1])
}
