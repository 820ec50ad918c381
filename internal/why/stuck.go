package why

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/belay-k8s/belay/internal/status"
)

// Survey is all that is stuck, grouped by root cause.
type Survey struct {
	Groups []Group `json:"groups"`
	// Gaps says what could not be read, and so may be missing.
	Gaps []string `json:"gaps,omitempty"`
}

// Group is a root cause, and the stuck objects that lead to it.
type Group struct {
	Cause   *Finding   `json:"cause"`
	Objects []*Finding `json:"objects"`

	harm int
	// alike counts the objects that are this root cause, and held has the others.
	alike int
	held  []*Finding
}

// Patience is how long something must have lasted to count as stuck. What has stalled or is overdue counts at once.
type Patience struct {
	Trouble, Deletion time.Duration
}

// Stuck finds all that is in trouble in a namespace or, with "", everywhere. The most harmful group comes first.
func (e *Explainer) Stuck(ctx context.Context, namespace string, patience Patience) (Survey, error) {
	e.everywhere = namespace == ""
	e.survey(ctx, namespace, true, anyResource)
	names := slices.Collect(maps.Keys(e.objects))
	if namespace != "" {
		name := ref(namespaces, "", namespace)
		if _, err := e.get(ctx, name); apierrors.IsNotFound(err) { // or a slip of the finger would read as good news
			return Survey{}, err
		}
		names = append(names, name)
	}
	// An inert object was read as metadata, and can be stuck only if it is being deleted.
	names = slices.DeleteFunc(names, func(name status.Ref) bool {
		obj := e.objects[name].obj
		return obj == nil || obj.Content == nil && obj.meta.GetDeletionTimestamp() == nil
	})
	groups := map[causeKey]*Group{}
	for _, f := range e.explainAll(ctx, sortRefs(names)) {
		if !e.isStuck(ctx, f, patience) {
			continue
		}
		for _, way := range e.waysToRoots(ctx, f, patience) {
			root := way.root()
			group := groups[root.causeKey()]
			if group == nil {
				group = &Group{Cause: root.alone()}
				group.Cause.Guess, group.Cause.Advice = true, e.advice(ctx, root, way.path[:len(way.path)-1], len(groups) < maxFollowed)
				e.noteDeletion(ctx, group.Cause)
				groups[root.causeKey()] = group
			}
			group.Cause.Guess = group.Cause.Guess && way.guess
			group.Objects, group.harm = append(group.Objects, f.alone()), group.harm+harm(f)
			if f.causeKey() == root.causeKey() {
				group.alike++
			} else {
				group.held = append(group.held, f)
			}
		}
	}

	survey := Survey{Groups: []Group{}, Gaps: e.gaps()}
	for _, group := range groups {
		slices.SortStableFunc(group.held, func(a, b *Finding) int { return harm(b) - harm(a) })
		survey.Groups = append(survey.Groups, *group)
	}
	slices.SortFunc(survey.Groups, func(a, b Group) int {
		return cmp.Or(b.harm-a.harm, strings.Compare(a.Cause.Object, b.Cause.Object), strings.Compare(a.Cause.Message, b.Cause.Message))
	})
	return survey, ctx.Err()
}

func (e *Explainer) isStuck(ctx context.Context, f *Finding, patience Patience) bool {
	switch {
	case f.State == Overdue, f.State == Stalled && !f.ended:
		return true
	case f.terminating():
		return e.now.Sub(f.TerminatingSince) >= patience.Deletion && (f.name.Resource != pods || !f.idle)
	case slices.Contains(workloads, f.name.Resource) && f.explained() && f.links[0].to.idle && f.links[0].to.terminating(): // it waits for a pod that has time left to end
		return false
	case !f.troubled() || f.idle || f.spare || f.ended && e.madeGood(ctx, f):
		return false
	}
	return f.State == Stalled || e.now.Sub(began(f, maxDepth)) >= patience.Trouble
}

// madeGood reports whether a failed attempt is history: its owner works, is at work, or has a later attempt to show.
func (e *Explainer) madeGood(ctx context.Context, f *Finding) bool {
	for _, obj := range e.ownersOf(ctx, f.obj) {
		owner := e.explain(ctx, obj.name)
		if owner.State == Ready || owner.idle || owner.explained() && !slices.ContainsFunc(owner.links, func(l link) bool { return l.to == f }) {
			return true
		}
		f = owner
	}
	return false
}

// began returns when an object's trouble began: by its own word, or else by its causes', or else when it last changed.
func began(f *Finding, depth int) time.Time {
	at := cmp.Or(f.failingSince, f.TerminatingSince, f.Since)
	for _, l := range f.links {
		// A crash loop resets the clocks of its owners too.
		if l.to.troubled() && l.to.obj != nil && !l.to.blamed && depth > 0 && (f.Since.IsZero() || f.name.Resource == deployments) {
			if since := began(l.to, depth-1); at.IsZero() || since.Before(at) {
				at = since
			}
			break
		}
	}
	if at.IsZero() {
		return f.obj.lastWritten()
	}
	if at.Before(f.obj.created()) && f.Since.IsZero() {
		return f.obj.created()
	}
	return at
}

// harm weighs one stuck object.
func harm(f *Finding) int {
	switch r := f.name.Resource; {
	case r == nodes || r == apiServices || r == mutatingHooks || r == validatingHooks: // which others rely on without naming them
		return 1000
	case slices.Contains(workloads, r) && f.obj.Number("status.availableReplicas", f.obj.Number("status.numberAvailable", 0)) == 0,
		r == services && f.explained(), r.Resource == "ingresses":
		return 20
	case r == replicaSets:
		return 0
	case r == pods || r == services:
		return 1
	}
	return 5
}

// A way leads from an object down to one of its root causes.
type way struct {
	path  []*Finding
	guess bool
}

func (w way) root() *Finding { return w.path[len(w.path)-1] }

// firstWay goes on by the first cause that is in trouble, for as long as there is one. In a cycle, every member ends at the same one.
func firstWay(path ...*Finding) way {
	w := way{path: slices.Clip(path)}
	for f := w.root(); f.explained(); w.path = append(w.path, f) {
		w.guess, f = w.guess || f.links[0].guess, f.links[0].to
		if start := slices.Index(w.path, f); start >= 0 {
			w.path = append(w.path, slices.MinFunc(w.path[start:], func(a, b *Finding) int { return compareRefs(a.name, b.name) }))
			break
		}
	}
	return w
}

// waysToRoots returns a way to each of an object's root causes, since to mend only the first would not free it.
// Beyond the first, it leaves out guesses and what has only just begun.
func (e *Explainer) waysToRoots(ctx context.Context, f *Finding, patience Patience) []way {
	ways, seen := []way{firstWay(f)}, map[*Finding]bool{f: true}
	var visit func(path []*Finding)
	visit = func(path []*Finding) {
		for _, l := range path[len(path)-1].links {
			if cause := l.to; !seen[cause] && !l.guess && cause.troubled() && !cause.ended {
				seen[cause] = true
				below := append(slices.Clip(path), cause)
				w := firstWay(below...)
				if root := w.root(); !w.guess && !slices.ContainsFunc(ways, func(other way) bool { return other.root().causeKey() == root.causeKey() }) &&
					(root.obj == nil || root.blamed && !root.idle || e.isStuck(ctx, root, patience)) {
					ways = append(ways, w)
				}
				visit(below)
			}
		}
	}
	visit([]*Finding{f})
	return ways
}
