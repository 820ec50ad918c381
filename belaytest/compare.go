package belaytest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/belay-k8s/belay/internal/status"
)

// This file compares states.

// field is a place in an object, under the names that runs share.
type field struct{ object, path string }

func (f field) String() string { return f.object + " " + f.path }

func (f field) compare(other field) int {
	return cmp.Or(strings.Compare(f.object, other.object), strings.Compare(f.path, other.path))
}

var index = regexp.MustCompile(`\[\d+\]`)

// anyItem is the fact's field, in whichever item of a list.
func (f fact) anyItem() field { return field{f.object, index.ReplaceAllString(f.path, "[]")} }

// surplus has the facts that two states do not share, with how many more of each the second has.
func surplus(a, b state) state {
	more := state{}
	for f, n := range a {
		if b[f] != n {
			more[f] = b[f] - n
		}
	}
	for f, n := range b {
		if a[f] == 0 {
			more[f] = n
		}
	}
	maps.DeleteFunc(more, func(f fact, _ int) bool { return f.path == identity })
	return more
}

// varyingFields returns the fields in which two clean runs differ. They must agree on what exists.
func varyingFields(a, b []state) (map[field]bool, error) {
	varying := map[field]bool{}
	for step := range min(len(a), len(b)) {
		for f := range surplus(a[step], b[step]) {
			if f.path == "" {
				return nil, fmt.Errorf("two runs with no fault disagree on %s: one has %d and the other %d, so the controller has a race, or Search.Quiet is too short",
					f.object, a[step][f], b[step][f])
			}
			varying[field{f.object, f.path}] = true
		}
	}
	return varying, nil
}

// differences is [surplus] without what depends on chance, as the order does in which a run walked a map.
func (s *search) differences(want, got state) state {
	shuffled := reordered(want, got)
	return surplus(want, got).where(func(f fact) bool {
		return !s.varying[field{f.object, f.path}] && !ignores(s.Ignore, f.path) && !shuffled[f.anyItem()]
	})
}

// diff describes how got differs from want.
func (s *search) diff(want, got state) (lines []string) {
	for f, more := range s.differences(want, got) {
		switch exists := (fact{object: f.object}); {
		case f == exists && more < 0:
			lines = append(lines, f.object+" is missing")
		case f == exists && want[f] > 0:
			lines = append(lines, fmt.Sprintf("%s: there are %d, not %d", f.object, got[f], want[f]))
		case f == exists && got.isTerminating(f.object):
			lines = append(lines, f.object+stuck)
		case f == exists:
			lines = append(lines, f.object+" should not exist")
		case want[exists] != got[exists]: // the line above says it all
		case more < 0:
			lines = append(lines, fmt.Sprintf("%s %s - %s", f.object, f.path, status.Message(f.value, 200)))
		default:
			lines = append(lines, fmt.Sprintf("%s %s + %s", f.object, f.path, status.Message(f.value, 200)))
		}
	}
	slices.Sort(lines)
	return lines
}

func ignores(prefixes []string, path string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// token keeps a number, an address, a version or a time whole: 1.2 is not 2.1 in another order.
var token = regexp.MustCompile(`(?s)\d[\pL\d]*([-.:/]\d[\pL\d]*)+|[\pL\d]+|.`)

// sameWords reports whether two texts differ at most in their order.
func sameWords(a, b string) bool {
	sorted := func(text string) []string { return slices.Sorted(slices.Values(token.FindAllString(text, -1))) }
	return a == b || len(a) == len(b) && slices.Equal(sorted(a), sorted(b))
}

// reordered returns the fields that have the same words in two states, but in other places of a list or of a text.
func reordered(a, b state) map[field]bool {
	balance := map[field]map[string]int{}
	for f, more := range surplus(a, b) {
		at := f.anyItem()
		if balance[at] == nil {
			balance[at] = map[string]int{}
		}
		for _, word := range token.FindAllString(f.text(), -1) {
			balance[at][word] += more
		}
	}
	fields := map[field]bool{}
	for at, words := range balance {
		if len(words) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(words)), func(more int) bool { return more != 0 }) {
			fields[at] = true
		}
	}
	return fields
}

// inOrder is the state of one object in which the order of every list counts, but that of its conditions.
func inOrder(name string, obj *unstructured.Unstructured) state {
	s, items := state{}, map[string]int{}
	flatten("", obj.Object, func(path string, value any) {
		if list, isItem := strings.CutSuffix(path, "[]"); isItem {
			items[list]++
			path = fmt.Sprintf("%s[%d]", list, items[list])
		}
		s[fact{name, path, fmt.Sprint(value)}]++
	})
	return s
}

// text is the fact's value, decoded if it is a Secret's.
func (f fact) text() string {
	if decoded, err := base64.StdEncoding.DecodeString(f.value); err == nil && strings.HasPrefix(f.object, "secrets/") && strings.HasPrefix(f.path, "data.") {
		return string(decoded)
	}
	return f.value
}
