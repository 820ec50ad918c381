package belaytest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	engine "github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
)

// state counts the facts that hold at a moment, with whatever differs by chance taken out.
type state map[fact]int

// fact is one field of one object. With no path it is that the object exists.
type fact struct{ object, path, value string }

const ledgerPrefix = "outside: "

var chance = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?`), "TIME"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "ADDRESS"},
}

// anonymous takes out of a text what differs from run to run.
func (tr *Trial) anonymous(text string) string {
	if tr.Namespace != "" {
		text = strings.ReplaceAll(text, tr.Namespace, "NS")
	}
	for _, c := range chance {
		text = c.pattern.ReplaceAllString(text, c.with)
	}
	return text
}

func (tr *Trial) nameOf(o created) string {
	return tr.anonymous(o.resource.Resource + "/" + o.key.Name)
}

func (tr *Trial) resources() []schema.GroupVersionResource {
	return locked(tr, func() []schema.GroupVersionResource { return slices.Collect(maps.Keys(tr.written)) })
}

func (tr *Trial) isNamespaced(resource schema.GroupVersionResource) bool {
	gvk, err := tr.search.mapper.KindFor(resource)
	if err != nil {
		return false
	}
	namespaced, _ := apiutil.IsGVKNamespaced(gvk, tr.search.mapper) // KindFor has just found it
	return namespaced
}

func (tr *Trial) usesClusterScope() bool {
	return slices.ContainsFunc(tr.resources(), func(r schema.GroupVersionResource) bool { return !tr.isNamespaced(r) })
}

// list returns the run's objects of every resource that has been written.
func (tr *Trial) list(ctx context.Context) (map[created]*unstructured.Unstructured, error) {
	objects := map[created]*unstructured.Unstructured{}
	for _, resource := range tr.resources() {
		namespace := ""
		if tr.isNamespaced(resource) {
			namespace = tr.Namespace
		}
		list, err := tr.search.admin.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue // its CRD is gone
		} else if err != nil {
			return nil, err
		}
		for i, item := range list.Items {
			if namespace != "" || item.GetLabels()[labelTrial] == tr.Namespace || strings.Contains(item.GetName(), tr.Namespace) {
				objects[created{resource, client.ObjectKeyFromObject(&item)}] = &list.Items[i]
			}
		}
	}
	return objects, nil
}

func (tr *Trial) snapshot() state {
	objects, err := tr.list(tr.ctx)
	tr.Must(err)
	tr.collectGarbage(objects)
	var generated []string
	for _, obj := range objects {
		if prefix := obj.GetGenerateName(); prefix != "" {
			generated = append(generated, obj.GetName(), prefix+"*")
		}
	}
	names := strings.NewReplacer(generated...)
	clean := func(text string) string { return tr.anonymous(names.Replace(text)) }

	s := state{}
	for o, obj := range objects {
		name := clean(o.resource.Resource + "/" + o.key.Name)
		s[fact{object: name}]++
		flatten("", obj.Object, func(path string, value any) {
			switch path {
			case "metadata.resourceVersion", "metadata.generation":
			case "status.conditions[" + status.Progress + "].message":
				// Which waits Belay met on the way depends on timing. How far the steps have come does not.
				for _, record := range engine.ReadRecords([]metav1.Condition{{Type: status.Progress, Message: fmt.Sprint(value)}}) {
					s[fact{name, path, fmt.Sprintf("finished %q, in %q", record.Finished, record.Step)}]++
				}
			default:
				if strings.HasSuffix(path, ".observedGeneration") {
					value = map[bool]string{true: "current", false: "stale"}[value == any(obj.GetGeneration())]
				}
				s[fact{name, clean(path), clean(fmt.Sprint(value))}]++
			}
		})
	}
	for _, list := range tr.ledgers {
		for _, entry := range list() {
			s[fact{object: ledgerPrefix + clean(entry)}]++
		}
	}
	return s
}

// collectGarbage drops what the garbage collector would, so that a run neither needs it nor waits for it.
func (tr *Trial) collectGarbage(objects map[created]*unstructured.Unstructured) {
	listed := map[string]bool{}
	for _, resource := range tr.resources() {
		if gvk, err := tr.search.mapper.KindFor(resource); err == nil {
			listed[gvk.Kind] = true
		}
	}
	for before := -1; before != len(objects); {
		before = len(objects)
		alive := map[types.UID]bool{}
		for _, obj := range objects {
			alive[obj.GetUID()] = true
		}
		maps.DeleteFunc(objects, func(_ created, obj *unstructured.Unstructured) bool {
			owners := obj.GetOwnerReferences()
			return len(owners) > 0 && len(obj.GetFinalizers()) == 0 &&
				!slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return alive[owner.UID] || !listed[owner.Kind] })
		})
	}
}

// flatten visits the leaves. Conditions are told apart by type, and the order of a list of plain values does not count.
func flatten(path string, value any, visit func(path string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			flatten(strings.TrimPrefix(path+"."+key, "."), field, visit)
		}
	case []any:
		if path == "metadata.managedFields" {
			return
		}
		for i, item := range value {
			index := ""
			if fields, ok := item.(map[string]any); ok && strings.HasSuffix(path, "conditions") {
				index = fmt.Sprint(fields["type"])
			} else if ok {
				index = fmt.Sprint(i)
			}
			flatten(path+"["+index+"]", item, visit)
		}
	default:
		visit(path, value)
	}
}

// varyingFields returns the fields in which two clean runs differ. They must agree on what exists.
func varyingFields(a, b []state) (map[string]bool, error) {
	varying := map[string]bool{}
	for step := range min(len(a), len(b)) {
		for _, f := range slices.Concat(slices.Collect(maps.Keys(a[step])), slices.Collect(maps.Keys(b[step]))) {
			if a[step][f] == b[step][f] {
				continue
			}
			if f.path == "" {
				return nil, fmt.Errorf("two runs with no fault disagree on %s: give things names that do not depend on chance, or raise Search.Quiet", f.object)
			}
			varying[f.object+" "+f.path] = true
		}
	}
	return varying, nil
}

// diff describes how got differs from want.
func (s *search) diff(want, got state) []string {
	var lines []string
	describe := func(f fact, sign string, n, others int) {
		exists := fact{object: f.object}
		switch {
		case n <= others, s.varying[f.object+" "+f.path], slices.ContainsFunc(s.Ignore, func(p string) bool { return strings.HasPrefix(f.path, p) }):
		case f.path == "" && sign == "+" && others > 0:
			lines = append(lines, fmt.Sprintf("%s: there are %d, not %d", f.object, n, others))
		case f.path == "" && sign == "+":
			lines = append(lines, f.object+" should not exist")
		case f.path == "":
			lines = append(lines, f.object+" is missing")
		case want[exists] == got[exists]:
			lines = append(lines, fmt.Sprintf("%s %s %s %s", f.object, f.path, sign, status.Message(f.value, 200)))
		}
	}
	for f, n := range want {
		describe(f, "-", n, got[f])
	}
	for f, n := range got {
		describe(f, "+", n, want[f])
	}
	for i, line := range lines {
		if object, ok := strings.CutSuffix(line, " should not exist"); ok && got.isTerminating(object) {
			lines[i] = object + stuck
		}
	}
	slices.Sort(lines)
	return lines
}

const stuck = " is stuck terminating"

func (s state) isTerminating(object string) bool {
	return s[fact{object, "metadata.deletionTimestamp", "TIME"}] > 0
}

func (s state) terminating() []string {
	var lines []string
	for f := range s {
		if f.path == "" && s.isTerminating(f.object) {
			lines = append(lines, f.object+stuck)
		}
	}
	slices.Sort(lines)
	return lines
}

// beyond describes what exists in s and not in other, or is still terminating.
func (s state) beyond(other state) []string {
	lines := s.terminating()
	for f, n := range s {
		if f.path == "" && n > other[f] && !s.isTerminating(f.object) {
			lines = append(lines, f.object+" is left behind")
		}
	}
	slices.Sort(lines)
	return lines
}

func (s state) statusOf(object string) state {
	part := maps.Clone(s)
	maps.DeleteFunc(part, func(f fact, _ int) bool {
		// A new spec or a deletion makes an old status stale, which tells nobody why.
		return f.object != object || !strings.HasPrefix(f.path, "status.") || strings.HasSuffix(f.path, ".observedGeneration")
	})
	return part
}
