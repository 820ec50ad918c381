package belaytest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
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

// identity is the path of a fact that tells apart things of one name. It is never compared between runs.
const identity = "#"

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

// list returns the run's objects of some resources.
func (tr *Trial) list(ctx context.Context, resources []schema.GroupVersionResource) (map[created]*unstructured.Unstructured, error) {
	objects := map[created]*unstructured.Unstructured{}
	var mu sync.Mutex
	var group errgroup.Group
	for _, resource := range resources {
		group.Go(func() error {
			namespace := ""
			if tr.isNamespaced(resource) {
				namespace = tr.Namespace
			}
			list, err := tr.search.admin.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return client.IgnoreNotFound(err) // its CRD is gone
			}
			mu.Lock()
			defer mu.Unlock()
			for i, item := range list.Items {
				if namespace != "" || item.GetLabels()[labelTrial] == tr.Namespace || strings.Contains(item.GetName(), tr.Namespace) {
					objects[created{resource, client.ObjectKeyFromObject(&item)}] = &list.Items[i]
				}
			}
			return nil
		})
	}
	return objects, group.Wait()
}

// snapshot reads the state. Unless told to read all, a run that has a state to aim for reads only what it knows to have changed.
func (tr *Trial) snapshot(all bool) state {
	resources := tr.resources()
	tr.change(func() {
		resources = slices.DeleteFunc(resources, func(r schema.GroupVersionResource) bool { return !all && !tr.careful && !tr.touched[r.Resource] })
		clear(tr.touched)
	})
	objects, err := tr.list(tr.ctx, resources)
	tr.Must(err)
	for o, obj := range tr.objects {
		if !slices.Contains(resources, o.resource) {
			objects[o] = obj
		}
	}
	tr.objects = maps.Clone(objects)
	tr.collectGarbage(objects)
	var generated []string
	for _, obj := range objects {
		if prefix := obj.GetGenerateName(); prefix != "" {
			generated = append(generated, obj.GetName(), prefix+"*")
		}
	}
	names := strings.NewReplacer(generated...)

	s := state{}
	for o, obj := range objects {
		tr.addFacts(s, tr.objectName(o.resource.Resource, obj), obj, func(text string) string { return tr.anonymous(names.Replace(text)) })
	}
	for _, entry := range tr.ledger() {
		name := tr.name(ledgerPrefix + names.Replace(entry))
		s[fact{object: name}]++
		s[fact{name, identity, entry}]++
	}
	return s
}

func (tr *Trial) objectName(resource string, obj *unstructured.Unstructured) string {
	if prefix := obj.GetGenerateName(); prefix != "" && !locked(tr, func() bool { return tr.isCreated(resource, obj.GetName()) }) {
		return tr.anonymous(resource + "/" + prefix + "*")
	}
	return tr.name(resource + "/" + obj.GetName())
}

func (r *record) isCreated(resource, name string) bool {
	return slices.ContainsFunc(r.created, func(o created) bool { return o.resource.Resource == resource && o.key.Name == name })
}

func (tr *Trial) addFacts(s state, name string, obj *unstructured.Unstructured, clean func(string) string) {
	s[fact{object: name}]++
	s[fact{name, identity, string(obj.GetUID())}]++
	flatten("", obj.Object, func(path string, value any) {
		switch path {
		case "metadata.resourceVersion", "metadata.generation", "metadata.name":
		case "status.conditions[" + status.Progress + "].message":
			// Which waits Belay met on the way depends on timing. How far the steps have come does not.
			for _, record := range engine.ReadRecords([]metav1.Condition{{Type: status.Progress, Message: fmt.Sprint(value)}}) {
				s[fact{name, path, fmt.Sprintf("finished %q, in %q", slices.Sorted(slices.Values(record.Finished)), record.Step)}]++
			}
		default:
			if strings.HasSuffix(path, ".observedGeneration") {
				value = map[bool]string{true: "current", false: "stale"}[value == any(obj.GetGeneration())]
			}
			s[fact{name, tr.search.masks.apply(clean(path)), clean(fmt.Sprint(value))}]++
		}
	})
}

// collectGarbage plays the garbage collector, so that a run neither needs it nor waits for it.
// Only a finalizer makes it delete at once. Other garbage is left out of the state, and deleted before the next step.
func (tr *Trial) collectGarbage(objects map[created]*unstructured.Unstructured) {
	gone := locked(tr, func() map[types.UID]bool { return maps.Clone(tr.uids) })
	tr.change(func() {
		for _, obj := range objects {
			tr.uids[obj.GetUID()] = true
			delete(gone, obj.GetUID())
		}
	})
	tr.garbage = nil
	for before := -1; before != len(objects); {
		before = len(objects)
		for o, obj := range objects {
			owners := obj.GetOwnerReferences()
			if len(owners) == 0 || slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !gone[owner.UID] }) {
				continue
			}
			// No controller runs here to take Kubernetes' own finalizers off, such as a volume's protection.
			if !slices.ContainsFunc(obj.GetFinalizers(), func(name string) bool { return !strings.HasPrefix(name, "kubernetes.io/") }) {
				tr.garbage, gone[obj.GetUID()] = append(tr.garbage, o), true
				delete(objects, o)
			} else if obj.GetDeletionTimestamp() == nil {
				tr.expectEvent(o.resource.Resource)
				tr.Must(tr.remove(tr.ctx, o))
			}
		}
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

func (s state) where(keep func(fact) bool) state {
	part := maps.Clone(s)
	maps.DeleteFunc(part, func(f fact, _ int) bool { return !keep(f) })
	return part
}

func (s state) statusOf(object string) state {
	return s.where(func(f fact) bool {
		// A new spec or a deletion makes an old status stale, which tells nobody why.
		return f.object == object && inStatus(f.path) && !strings.HasSuffix(f.path, ".observedGeneration")
	})
}

var verdict = regexp.MustCompile(`^status\.(conditions\[.*\]\.status|phase|state|ready)$`)

// verdicts is the part of a state that says whether things are well.
func (s state) verdicts() state {
	return s.where(func(f fact) bool { return verdict.MatchString(f.path) })
}

var readyPods = regexp.MustCompile(`^(deployments|statefulsets|daemonsets)/\S+ status\.(readyReplicas|numberReady) [1-9]`)

// readyWorkloads returns the names of those that have a ready pod.
func (s state) readyWorkloads() []string {
	names := map[string]bool{}
	for f := range s {
		if readyPods.MatchString(f.object + " " + f.path + " " + f.value) {
			names[f.object] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

var (
	explanation = regexp.MustCompile(`(?i)message|reason|error|wait|block`)
	phrase      = regexp.MustCompile(`(?i)\pL \pL|waiting.|missing|notfound`)
)

// explains reports whether a status has words on why it is as it is, and not just a phase.
func (s state) explains() bool {
	return len(s.where(func(f fact) bool {
		return f.value != "" && explanation.MatchString(f.path) || phrase.MatchString(f.value)
	})) > 0
}

func (s state) mentions(text *regexp.Regexp) bool {
	for f := range s {
		if text.MatchString(f.value) {
			return true
		}
	}
	return false
}

var ipPattern = regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`)

// withoutAddresses allows for a pool that gives out the next address when a thing is made again.
func (s state) withoutAddresses() state {
	rest := state{}
	for f, n := range s {
		if f.path != identity {
			f.value = ipPattern.ReplaceAllString(f.value, "IP")
		}
		rest[f] += n
	}
	return rest
}
