package belaytest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file has what depends on chance: names, which are masked, and values, which cannot be compared between runs.

var (
	uidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timePattern    = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?`)
	addressPattern = regexp.MustCompile(`127\.0\.0\.1:\d+`)
)

// anonymous takes out of a text what is known to differ from run to run.
func (tr *Trial) anonymous(text string) string {
	if text = tr.placeless(text); strings.Count(text, "-") >= 4 {
		text = uidPattern.ReplaceAllString(text, "UID")
	}
	return text
}

func (tr *Trial) placeless(text string) string {
	if tr.Namespace != "" {
		text = strings.ReplaceAll(text, tr.Namespace, "NS")
	}
	if strings.Contains(text, ":") {
		text = addressPattern.ReplaceAllString(timePattern.ReplaceAllString(text, "TIME"), "ADDRESS")
	}
	return text
}

// name is anonymous for what is told apart by its text: an object, a call or the path of a field.
func (tr *Trial) name(text string) string { return tr.search.masks.apply(tr.anonymous(text)) }

func (tr *Trial) nameOf(o created) string { return tr.name(o.resource.Resource + "/" + o.key.Name) }

// masks replace the random parts of names with *.
type masks struct {
	// fixed are the names that both clean runs had.
	fixed    map[string]bool
	patterns []pattern
}

type pattern struct {
	text  string
	match *regexp.Regexp
}

func (m masks) apply(name string) string {
	for _, p := range m.patterns {
		if !m.fixed[name] && p.match.MatchString(name) {
			return p.text
		}
	}
	return name
}

func (m masks) texts() (texts []string) {
	for _, p := range m.patterns {
		texts = append(texts, p.text)
	}
	return texts
}

// texts maps the names in a run to their groups. Only names of one group can stand for the same thing.
func (tr *Trial) texts() map[string]string {
	texts := map[string]string{}
	for _, c := range tr.calls {
		if verb, _, _ := strings.Cut(c.what, " "); c.nth > 0 {
			texts[c.what] = verb + " " + c.resource.Resource + c.subresource
		}
	}
	for _, s := range tr.states {
		for f := range s {
			if texts[f.object] = f.object[:strings.IndexAny(f.object, ":/")]; f.path != "" && !strings.Contains(f.path, "conditions[") {
				texts[f.path] = texts[f.object] + " " + words.FindString(f.path)
			}
		}
	}
	return texts
}

var words = regexp.MustCompile(`[A-Za-z0-9]+|(?s:.)`)

// learnMasks pairs each name that only one clean run had with the most like one that only the other had.
func learnMasks(a, b map[string]string) masks {
	m := masks{fixed: map[string]bool{}}
	for x, group := range a {
		if _, m.fixed[x] = b[x]; m.fixed[x] {
			continue
		}
		var best []string
		for y := range b {
			if _, both := a[y]; !both && b[y] == group {
				if parts := common(x, y); len(strings.Join(parts, "")) > len(strings.Join(best, "")) {
					best = parts
				}
			}
		}
		if text := strings.Join(best, "*"); text != "" && !slices.Contains(m.texts(), text) {
			for i, part := range best {
				best[i] = regexp.QuoteMeta(part)
			}
			m.patterns = append(m.patterns, pattern{text, regexp.MustCompile("(?s)^" + strings.Join(best, ".*") + "$")})
		}
	}
	slices.SortFunc(m.patterns, func(a, b pattern) int { return cmp.Or(len(b.text)-len(a.text), strings.Compare(a.text, b.text)) })
	return m
}

// common returns the stretches of whole words that two texts share. Between each two of them the texts differ.
func common(a, b string) []string {
	x, y := words.FindAllString(a, -1), words.FindAllString(b, -1)
	if len(x) == len(y) {
		parts := []string{""}
		for i := range x {
			if x[i] == y[i] {
				parts[len(parts)-1] += x[i]
			} else if len(parts) == 1 || parts[len(parts)-1] != "" {
				parts = append(parts, "")
			}
		}
		return parts
	}
	head, tail, most := 0, 0, min(len(x), len(y))
	for head < most && x[head] == y[head] {
		head++
	}
	for head+tail < most && x[len(x)-1-tail] == y[len(y)-1-tail] {
		tail++
	}
	return []string{strings.Join(x[:head], ""), strings.Join(x[len(x)-tail:], "")}
}

// sighting is a value that the controller has stored. of tells apart the objects that share a masked name.
type sighting struct {
	step      int
	of, value string
}

// generated is what the clean runs show of values that the controller makes up, such as passwords.
// The same words in another order are no new value: that comes of walking a map.
type generated struct {
	// changes has each such field, with the steps in which a clean run changed it.
	changes map[field][]int
	// agreements has, by step, where else such a value is found.
	agreements [][]string
}

const anyStep = -1

var (
	// Counters, versions and durations differ by timing, and messages by what has just happened.
	measure   = regexp.MustCompile(`^-?([0-9.]+(ns|µs|ms|s|m|h)?)*$`)
	narrative = regexp.MustCompile(`(?i)^status\..*(conditions\[|message|reason|error|operation|request|etag|last)|^metadata\.[^al]`)
)

func learnGenerated(a, b *Trial, ignore []string) generated {
	g := generated{changes: map[field][]int{}}
	for f, seen := range a.sightings {
		if other := b.sightings[f]; len(other) == 0 || sameWords(seen[0].value, other[0].value) || ignores(ignore, f.path) {
			continue
		}
		g.changes[f] = slices.Concat(changesIn(seen), changesIn(b.sightings[f]))
	}
	for step := range min(len(a.states), len(b.states)) - 1 {
		inB := b.agreements(g, step, b.states[step+1])
		g.agreements = append(g.agreements, slices.DeleteFunc(a.agreements(g, step, a.states[step+1]), func(text string) bool { return !slices.Contains(inB, text) }))
	}
	return g
}

func changesIn(seen []sighting) (steps []int) {
	last := map[string]string{}
	for _, s := range seen {
		if old, ok := last[s.of]; ok && !sameWords(old, s.value) {
			steps = append(steps, s.step)
		}
		last[s.of] = s.value
	}
	return steps
}

// mustStay reports whether a field holds a generated value that the clean runs kept in a step.
// In status, where a controller also notes what it did last, they must have kept it throughout.
func (g generated) mustStay(f field, step int) bool {
	changes, ok := g.changes[f]
	return ok && (len(changes) == 0 || step != anyStep && !inStatus(f.path) && !slices.Contains(changes, step))
}

func inStatus(path string) bool { return strings.HasPrefix(path, "status.") }

// sight notes the texts in an object that the controller has just stored, and checks that it has kept the generated ones.
func (tr *Trial) sight(c *call, obj *unstructured.Unstructured) {
	g, name := tr.search.generated, tr.objectName(c.resource.Resource, obj)
	var overwritten []field
	tr.change(func() {
		tr.uids[obj.GetUID()] = true
		flatten("", obj.Object, func(path string, leaf any) {
			value, isText := leaf.(string)
			if !isText || strings.Contains(path, "[]") { // the items of a list have no places
				return
			}
			f := field{name, tr.name(path)}
			_, isGenerated := g.changes[f]
			if tr.plan != nil && !isGenerated || measure.MatchString(value) || narrative.MatchString(path) || strings.Contains(value, injected) {
				return
			}
			text := fact{name, path, value}.text()
			if text == value {
				text = strings.ReplaceAll(value, obj.GetName(), name)
			}
			now := sighting{c.step, obj.GetName(), tr.withoutUIDs(tr.placeless(text))}
			for _, old := range slices.Backward(tr.sightings[f]) {
				if old.of == now.of {
					if !sameWords(old.value, now.value) && (g.mustStay(f, c.step) || isGenerated && tr.resting != nil && !inStatus(path)) {
						overwritten = append(overwritten, f)
					}
					break
				}
			}
			tr.sightings[f] = append(tr.sightings[f], now)
		})
	})
	if len(overwritten) > 0 && !tr.rule().regenerates && !tr.deletesNow() {
		tr.fail("%s holds a generated value, and is overwritten with another (if it is a hash, sort what goes into it; if it is meant to change, add it to Search.Ignore)", slices.MinFunc(overwritten, field.compare))
	}
}

// withoutUIDs takes out the UIDs of the run's objects. Any other is a generated value. The caller holds the lock.
func (tr *Trial) withoutUIDs(text string) string {
	for uid := range tr.uids {
		text = strings.ReplaceAll(text, string(uid), "UID")
	}
	return text
}

// agreements says where else the generated values are found at the end of a step, as a password is in a Secret and in a database.
func (tr *Trial) agreements(g generated, step int, now state) (found []string) {
	values := map[field]string{}
	tr.change(func() {
		for f := range maps.Keys(g.changes) {
			for _, s := range tr.sightings[f] {
				if s.step <= step && now[fact{object: f.object}] == 1 {
					values[f] = s.value
				}
			}
		}
	})
	const telling = 6 // a shorter value may be found by chance
	for f, value := range values {
		if len(value) < telling {
			continue
		}
		for other, text := range values {
			if other.object != f.object && !strings.HasPrefix(f.path, "metadata.") && strings.Contains(text, value) {
				found = append(found, f.String()+" should be found in "+other.String())
			}
		}
		for entry := range now {
			if entry.path == identity && strings.HasPrefix(entry.object, ledgerPrefix) && strings.Contains(tr.placeless(entry.value), value) {
				found = append(found, f.String()+" should be found "+entry.object)
			}
		}
	}
	return found
}

func (tr *Trial) disagreements(step int, now state) []string {
	g := tr.search.generated
	if step >= len(g.agreements) || len(g.agreements[step]) == 0 {
		return nil
	}
	found := tr.agreements(g, step, now)
	return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(g.agreements[step]), func(text string) bool { return slices.Contains(found, text) })))
}
