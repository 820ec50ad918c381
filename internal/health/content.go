package health

import (
	"strings"
	"time"
)

// Content is an object of any kind, or a part of one. Paths are fields joined by dots.
// What is absent, or of another type, reads as empty.
type Content map[string]any

// At returns the value at a path.
func (o Content) At(path string) any {
	var value any = map[string]any(o)
	for field := range strings.SplitSeq(path, ".") {
		fields, _ := value.(map[string]any)
		value = fields[field]
	}
	return value
}

// Text returns the string at a path.
func (o Content) Text(path string) string {
	text, _ := o.At(path).(string)
	return text
}

// Number returns the integer at a path.
func (o Content) Number(path string, otherwise int64) int64 {
	if n, ok := o.At(path).(int64); ok {
		return n
	}
	return otherwise
}

// Time returns the timestamp at a path.
func (o Content) Time(path string) time.Time {
	at, _ := time.Parse(time.RFC3339, o.Text(path))
	return at.UTC()
}

// Part returns the fields at a path.
func (o Content) Part(path string) Content {
	fields, _ := o.At(path).(map[string]any)
	return fields
}

// Items returns the list of parts at a path.
func (o Content) Items(path string) []Content {
	items, _ := o.At(path).([]any)
	var parts []Content
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			parts = append(parts, fields)
		}
	}
	return parts
}
