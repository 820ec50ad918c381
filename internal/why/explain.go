package why

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/belay-k8s/belay/internal/status"
)

// Limits on one answer.
const (
	maxDepth = 12
	// maxFollowed bounds the causes that are read for one object, and maxShown those that are printed.
	maxFollowed, maxShown = 50, 8
)

var (
	namespaces  = schema.GroupResource{Resource: "namespaces"}
	pods        = schema.GroupResource{Resource: "pods"}
	apiServices = schema.GroupResource{Group: "apiregistration.k8s.io", Resource: "apiservices"}
)

// An Explainer answers questions about one cluster at one moment.
type Explainer struct {
	*cluster
	now      time.Time
	findings map[status.Ref]*Finding
}

// New returns an Explainer for the cluster that config and served describe.
func New(config *rest.Config, served discovery.DiscoveryInterface, now time.Time) (*Explainer, error) {
	c, err := newCluster(config, served)
	return &Explainer{cluster: c, now: now, findings: map[status.Ref]*Finding{}}, err
}

// Answer is the tree from one object down to its root causes.
type Answer struct {
	*Finding
	// Gaps says what could not be read, and so may be missing.
	Gaps []string `json:"gaps,omitempty"`
}

// Why explains one object, which must exist and be readable.
func (e *Explainer) Why(ctx context.Context, name status.Ref) (Answer, error) {
	if _, err := e.get(ctx, name); err != nil {
		return Answer{}, err
	}
	root := e.tree(ctx, e.explain(ctx, name, 0), map[status.Ref]bool{})
	return Answer{root, e.gaps()}, ctx.Err()
}

// explain returns an object's finding. Findings are shared, so they may form a cycle.
func (e *Explainer) explain(ctx context.Context, name status.Ref, depth int) *Finding {
	if f := e.findings[name]; f != nil {
		return f
	}
	obj, err := e.get(ctx, name)
	f := &Finding{Object: name.String(), name: name, State: NotFound}
	if err == nil {
		f = assess(name, obj, e.now)
	} else if !apierrors.IsNotFound(err) {
		f.State, f.Message = Unreadable, Printable(err.Error())
	}
	f.Object, e.findings[name] = Printable(f.Object), f
	if err != nil || f.State.well() || depth >= maxDepth {
		return f
	}

	follow := func(names []status.Ref, guess bool, keep func(*Finding) bool) {
		if names = slices.DeleteFunc(names, func(n status.Ref) bool { return n == name }); len(names) > maxFollowed {
			names, f.Omitted = names[:maxFollowed], f.Omitted+len(names)-maxFollowed
		}
		e.fetch(ctx, names)
		for _, n := range names {
			cause := e.explain(ctx, n, depth+1)
			if keep(cause) && !slices.ContainsFunc(f.Causes, func(c *Finding) bool { return c.name == n }) {
				f.Causes = append(f.Causes, &Finding{name: n, Guess: guess})
			}
		}
	}
	always, unwell := func(*Finding) bool { return true }, func(c *Finding) bool { return !c.State.well() }
	terminating := !f.TerminatingSince.IsZero()

	follow(e.named(f.Message), false, always)
	switch {
	case name.Resource == namespaces && terminating:
		follow(e.unavailableServices(ctx), false, always)
		follow(e.remaining(ctx, name.Key.Name), false, always)
		e.dropIndirect(f)
	case terminating && slices.Contains(obj.GetFinalizers(), metav1.FinalizerDeleteDependents):
		follow(e.dependantsOf(ctx, obj), false, always)
	case len(f.Causes) == 0 && f.State != Paused:
		follow(e.hinted(f.Message, obj.GetNamespace()), true, unwell)
		// Belay says what it waits for, so there is nothing to guess.
		if len(f.Causes) == 0 && !f.byBelay {
			follow(e.dependantsOf(ctx, obj), true, unwell)
			f.Omitted = 0
		}
	}
	return f
}

// named returns the objects that a message refers to in Belay's syntax.
func (e *Explainer) named(message string) []status.Ref {
	return slices.DeleteFunc(status.FindRefs(message), func(name status.Ref) bool {
		r, served := e.resources[name.Resource]
		return !served || r.namespaced != (name.Key.Namespace != "")
	})
}

var quoted = regexp.MustCompile(`\b([A-Za-z][A-Za-z0-9.]*) \\?"(?:([a-z0-9-]+)/)?([a-z0-9][a-z0-9.-]*)\\?"`)

// hinted returns the objects that a message seems to name, as in: secret "login" not found.
func (e *Explainer) hinted(message, namespace string) []status.Ref {
	var names []status.Ref
	for _, m := range quoted.FindAllStringSubmatch(message, -1) {
		word := schema.ParseGroupResource(strings.ToLower(m[1]))
		var found []status.Ref
		for _, r := range e.resources {
			in := cmp.Or(m[2], namespace)
			if (word.Resource == r.Resource || strings.EqualFold(word.Resource, r.kind)) && (word.Group == "" || word.Group == r.Group) && (in != "" || !r.namespaced) {
				found = append(found, r.ref(in, m[3]))
			}
		}
		if len(found) > 0 { // the shortest is the core group's, if that has the kind
			names = append(names, slices.MinFunc(sortRefs(found), func(a, b status.Ref) int { return len(a.Resource.Group) - len(b.Resource.Group) }))
		}
	}
	return names
}

func (e *Explainer) dependantsOf(ctx context.Context, obj *object) []status.Ref {
	e.survey(ctx, obj.GetNamespace(), false)
	return sortRefs(slices.Clone(e.dependants[obj.GetUID()]))
}

// remaining returns what a terminating namespace still holds, first those with finalizers.
func (e *Explainer) remaining(ctx context.Context, namespace string) []status.Ref {
	e.survey(ctx, namespace, false)
	var held, others []status.Ref
	for name, r := range e.objects {
		if name.Key.Namespace == namespace && r.obj != nil && len(r.obj.GetFinalizers()) > 0 {
			held = append(held, name)
		} else if name.Key.Namespace == namespace && r.obj != nil {
			others = append(others, name)
		}
	}
	return append(sortRefs(held), sortRefs(others)...)
}

// dropIndirect keeps, of what remains in a namespace, only what is not the cause of something else there.
func (e *Explainer) dropIndirect(f *Finding) {
	for i := len(f.Causes) - 1; i >= 0; i-- {
		reached := map[status.Ref]bool{f.name: true}
		var visit func(causes []*Finding)
		visit = func(causes []*Finding) {
			for _, c := range causes {
				if !reached[c.name] {
					reached[c.name] = true
					visit(e.findings[c.name].Causes)
				}
			}
		}
		if visit(slices.Concat(f.Causes[:i], f.Causes[i+1:])); reached[f.Causes[i].name] {
			f.Causes = slices.Delete(f.Causes, i, i+1)
		}
	}
}

// unavailableServices returns the API services whose absence keeps any namespace from being emptied.
func (e *Explainer) unavailableServices(ctx context.Context) []status.Ref {
	r := e.resources[apiServices]
	all, err := e.list(ctx, r, "", true, metav1.ListOptions{})
	if err != nil {
		e.couldNotList(r, err)
	}
	var names []status.Ref
	for _, obj := range all {
		if meta.IsStatusConditionFalse(conditionsOf(obj), "Available") {
			names = append(names, r.ref("", obj.GetName()))
		}
	}
	return names
}

// tree copies the shared findings into a tree in which each object is explained once.
func (e *Explainer) tree(ctx context.Context, edge *Finding, seen map[status.Ref]bool) *Finding {
	f := *e.findings[edge.name]
	f.Guess, f.Notes = edge.Guess, slices.Clone(f.Notes)
	if seen[f.name] {
		return &Finding{Object: f.Object, State: f.State, Guess: f.Guess, Repeated: true, name: f.name}
	}
	seen[f.name] = true
	e.annotate(ctx, &f)

	causes := slices.Clone(f.Causes)
	slices.SortStableFunc(causes, func(a, b *Finding) int { return rank(e.findings[a.name]) - rank(e.findings[b.name]) })
	f.Causes, f.Omitted = nil, f.Omitted+max(len(causes)-maxShown, 0)
	for _, cause := range causes[:min(len(causes), maxShown)] {
		f.Causes = append(f.Causes, e.tree(ctx, cause, seen))
	}
	// Advice goes where the trail ends.
	if !f.State.well() && !slices.ContainsFunc(f.Causes, func(c *Finding) bool { return rank(c) == 0 && !c.Repeated }) {
		f.advise()
	}
	return &f
}

// rank puts first what is known to be in trouble.
func rank(f *Finding) int {
	switch {
	case f.State.well():
		return 2
	case f.State == Unreadable:
		return 1
	}
	return 0
}
