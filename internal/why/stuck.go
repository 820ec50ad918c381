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
}

// Stuck finds what is stalled, overdue, or terminating for longer than patience,
// in a namespace or, with "", everywhere. The largest group comes first.
func (e *Explainer) Stuck(ctx context.Context, namespace string, patience time.Duration) (Survey, error) {
	e.survey(ctx, namespace, true)
	names := slices.Collect(maps.Keys(e.objects))
	if namespace != "" {
		name := e.resources[namespaces].ref("", namespace)
		if _, err := e.get(ctx, name); apierrors.IsNotFound(err) { // or a slip of the finger would read as good news
			return Survey{}, err
		}
		names = append(names, name)
	}
	// Objects that fail by themselves, but in the very same words, have one cause too.
	type causeKey struct {
		name  status.Ref
		words string
	}
	groups := map[causeKey]*Group{}
	for _, name := range sortRefs(names) {
		// Only what is stuck is followed further.
		if known := e.objects[name].obj; known != nil && !e.isStuck(assess(name, known, e.now), patience) {
			continue
		}
		f := e.explain(ctx, name, 0)
		if !e.isStuck(f, patience) {
			continue
		}
		cause := e.rootCause(f)
		key := causeKey{name: cause.name}
		if cause.Message != "" {
			key = causeKey{status.Ref{Resource: cause.name.Resource}, cause.Message}
		}
		if groups[key] == nil {
			cause.Notes = slices.Clone(cause.Notes)
			e.noteFinalizers(cause)
			cause.advise()
			groups[key] = &Group{Cause: cause}
		}
		groups[key].Objects = append(groups[key].Objects, f.alone())
	}

	survey := Survey{Groups: []Group{}, Gaps: e.gaps()}
	for _, group := range groups {
		survey.Groups = append(survey.Groups, *group)
	}
	slices.SortFunc(survey.Groups, func(a, b Group) int {
		return cmp.Or(len(b.Objects)-len(a.Objects), strings.Compare(a.Cause.Object, b.Cause.Object))
	})
	return survey, ctx.Err()
}

func (e *Explainer) isStuck(f *Finding, patience time.Duration) bool {
	return f.State == Stalled || f.State == Overdue || !f.TerminatingSince.IsZero() && e.now.Sub(f.TerminatingSince) >= patience
}

// rootCause follows the first cause that is in trouble, for as long as there is one. In a cycle, every member gives the same one.
func (e *Explainer) rootCause(f *Finding) *Finding {
	guess := false
	for path := []*Finding{f}; ; path = append(path, f) {
		i := slices.IndexFunc(f.Causes, func(c *Finding) bool { return rank(e.findings[c.name]) == 0 })
		if i < 0 {
			break
		}
		guess, f = guess || f.Causes[i].Guess, e.findings[f.Causes[i].name]
		if start := slices.Index(path, f); start >= 0 {
			f = slices.MinFunc(path[start:], func(a, b *Finding) int { return strings.Compare(a.Object, b.Object) })
			break
		}
	}
	cause := f.alone()
	cause.Guess = guess
	return cause
}

func (f *Finding) alone() *Finding {
	alone := *f
	alone.Causes, alone.Omitted = nil, 0
	return &alone
}
