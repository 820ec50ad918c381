package why

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/status"
)

var (
	// waits is a message that puts the trouble down to something else.
	waits = pattern(`(?i)wait|not (yet )?(ready|available|found|healthy)|un(ready|available|healthy)|timed? ?out|deadline exceeded|health.?check|does not (exist|have)|pending|progress|degraded|replicas|failed to (get|read)`)
	lacks = pattern(`(?i)not ?found|does not exist|missing|no such|wait|(failed|unable) to (get|read|find)|(could not|cannot) (get|find)`)
)

// anyOperators links an object of any kind to its causes. It takes the best evidence that there is:
//
//  1. what its message names;
//  2. if the message has no error of its own, what it owns, and the references in its spec that the message alludes to;
//  3. if the message says nothing in particular, its other references, as a guess.
//
// Whatever else is in trouble around it becomes a note.
func (e *Explainer) anyOperators(ctx context.Context, f *Finding) {
	known := operatorOf(f.obj.resource)
	remote := known.remote != nil && known.remote(f.obj)
	if remote {
		f.note("what it deploys is in another cluster, and was not looked at")
	}
	if f.byBelay { // which says what it waits for, so there is nothing to guess
		if e.followAll(ctx, f, e.named(f.Message)); len(f.links) == 0 && !e.followRefusal(ctx, f, f.Message) {
			e.followMessage(ctx, f, nil)
		}
		return
	}
	references := e.referencesOf(f.obj)
	if !remote {
		if e.followAll(ctx, f, e.named(f.Message)); f.explained() || e.followRefusal(ctx, f, f.Message) || e.followMessage(ctx, f, references) {
			return
		}
	}
	defers := vague(f.Message) || waits().MatchString(f.Message)
	others := e.followReferences(ctx, f, references, defers)
	var parts []status.Ref
	if known.parts != nil && !remote {
		parts = known.parts(e, ctx, f)
	}
	// The dependants of a cluster-scoped object may be anywhere, which is too much to read for a note.
	if !f.explained() && (defers || f.obj.resource.namespaced) {
		parts = append(parts, e.ownedBy(ctx, f, defers)...)
	}
	e.fetch(ctx, parts)
	slices.SortStableFunc(parts, func(a, b status.Ref) int { return e.createdAt(b).Compare(e.createdAt(a)) })
	for _, part := range e.explainAll(ctx, parts) {
		switch {
		case !part.holdsItsOwner() || part == f:
		case defers && len(f.links) < maxFollowed:
			f.link(part, false)
		default:
			others = append(others, part)
		}
	}
	f.dropOldAttempts()
	if !f.explained() && vague(f.Message) && !remote {
		e.guess(ctx, f, references, others)
	}
	if !f.explained() {
		for _, other := range others[:min(len(others), maxDoubts)] {
			f.note("this may be related: %s is %s", other.name, other.State.words())
		}
	}
}

// ownedBy returns what an object owns. Pods and ReplicaSets are many, and mostly a workload's,
// so they are searched only if thorough, and if no other dependant is in trouble.
func (e *Explainer) ownedBy(ctx context.Context, f *Finding, thorough bool) []status.Ref {
	names := e.dependantsOf(ctx, f.obj, func(r resource) bool {
		return mayBeInTrouble(r) && r.GroupResource() != pods && r.GroupResource() != replicaSets
	})
	if !thorough || slices.ContainsFunc(e.explainAll(ctx, names), func(part *Finding) bool { return part.holdsItsOwner() && !part.ended }) {
		return names
	}
	return e.dependantsOf(ctx, f.obj, mayBeInTrouble)
}

// dropOldAttempts keeps only the newest failed attempt of each kind, and not even that if another object of the kind
// is in trouble now. The links must be sorted newest first.
func (f *Finding) dropOldAttempts() {
	covered := map[groupResource]bool{}
	for _, l := range f.links {
		covered[l.to.name.Resource] = covered[l.to.name.Resource] || !l.to.ended
	}
	var kept []link
	for _, l := range f.links {
		if !l.to.ended || !covered[l.to.name.Resource] {
			kept, covered[l.to.name.Resource] = append(kept, l), true
		}
	}
	f.links = kept
}

// byDependants judges an object that says nothing of itself by what it owns.
func (e *Explainer) byDependants(ctx context.Context, f *Finding) {
	for _, part := range e.explainAll(ctx, e.ownedBy(ctx, f, true)) {
		if part.holdsItsOwner() && !part.idle && !part.ended && !part.terminating() && len(f.links) < maxFollowed {
			f.link(part, false)
		}
	}
	if f.explained() {
		f.Unsure = false
		f.fault("what it owns is in trouble; of itself, %s", f.Message)
	}
}

func (f *Finding) holdsItsOwner() bool {
	return f.troubled() && !f.spare && (!f.idle || f.State == Paused || f.State == Waiting) && f.State != NotFound
}

// guess finds a cause for an object whose message says nothing in particular.
func (e *Explainer) guess(ctx context.Context, f *Finding, references []reference, others []*Finding) {
	if said := e.warned(ctx, f.obj); !vague(said) && !f.obj.resource.inert() {
		// An operator may keep an error out of the status, and put it in an event.
		f.say("%s%s", joinIf(f.Message != "", f.Message, ": "), said)
		if e.followRefusal(ctx, f, said) || e.followMessage(ctx, f, references) || !waits().MatchString(said) {
			return
		}
	}
	for _, other := range others {
		// A Secret that is missing may be one that the object is to write.
		if other.name.Resource != secrets || slices.ContainsFunc(references, func(r reference) bool { return r.name == other.name && r.keyed }) {
			f.link(other, true)
		}
	}
}

// followMessage links f to the objects in trouble that its message names, and reports whether there are any.
func (e *Explainer) followMessage(ctx context.Context, f *Finding, references []reference) bool {
	// An object that is named in an error, as in "Deployment/prod/web is invalid", is not its cause.
	if f.obj.partial() || !waits().MatchString(f.Message) && !lacks().MatchString(f.Message) {
		return false
	}
	mentions := e.mentions(f.obj, f.Message, references)
	for _, m := range mentions {
		// In a chain of errors, what is missing at the end is why the rest could not be made.
		inner := func(other mention) bool {
			return other.exact && other.at > m.at && other.name.Resource != m.name.Resource && e.absent(ctx, other.name)
		}
		switch cause := e.explain(ctx, m.name); {
		case cause.State == NotFound && (!lacks().MatchString(f.Message) || !m.exact || slices.ContainsFunc(mentions, inner)):
		case cause.troubled():
			f.link(cause, !m.exact)
		case cause.State == Unreadable && m.exact:
			f.link(cause, false)
		}
	}
	return f.explained()
}

// followReferences links f to the references in trouble that its message speaks of, in that order. It returns the others in trouble.
func (e *Explainer) followReferences(ctx context.Context, f *Finding, references []reference, defers bool) (others []*Finding) {
	said := strings.ToLower(f.Message)
	position := func(r reference) int {
		at := len(said)
		for _, word := range r.words {
			if i := strings.Index(said, word); i >= 0 && word != "" {
				at = min(at, i)
			}
		}
		return at
	}
	references = slices.DeleteFunc(slices.Clone(references), func(r reference) bool {
		return slices.ContainsFunc(f.obj.meta.GetOwnerReferences(), func(o metav1.OwnerReference) bool {
			return o.Name == r.name.Key.Name && o.Kind == e.resources[r.name.Resource].kind
		})
	})
	slices.SortStableFunc(references, func(a, b reference) int { return cmp.Compare(position(a), position(b)) })
	var names []status.Ref
	for _, r := range references {
		names = append(names, r.name)
	}
	var byName, byWord []link
	// A Secret that it writes is missing because of it.
	output := ref(secrets, f.obj.namespace(), operatorOf(f.obj.resource).secretOf(f.obj))
	for i, cause := range e.explainAll(ctx, names) {
		name := cause.name.Key.Name
		switch {
		case !cause.troubled() || cause.name == output:
		case name != f.name.Key.Name && slices.Contains(strings.FieldsFunc(f.Message, endsName), name) && (cause.State != NotFound || lacks().MatchString(said)):
			byName = append(byName, link{cause, false})
		case defers && position(references[i]) < len(said):
			byWord = append(byWord, link{cause, cause.State == NotFound && cause.name.Resource == secrets})
		default:
			others = append(others, cause)
		}
	}
	if len(byName) > 0 {
		byWord = nil
	}
	for _, l := range append(byName, byWord...) {
		f.link(l.to, l.guess)
	}
	return others
}

func endsName(r rune) bool { return strings.ContainsRune(` "'\/,:;()[]`, r) }

// missing explains an object that does not exist: by its kind, or by what should have made it.
func (e *Explainer) missing(ctx context.Context, f *Finding) {
	if _, served := e.resources[f.name.Resource]; !served {
		f.say("the cluster does not serve %s", f.name.Resource)
		f.advise("install the operator that has that kind, or correct the kind where it is used")
		return
	}
	if f.name.Resource != secrets {
		return
	}
	for _, known := range operators {
		if known.secret == nil {
			continue
		}
		if r, served := e.byKind(known.groupKind()); served {
			all, _ := e.all(ctx, r.GroupResource(), f.name.Key.Namespace)
			for _, maker := range all {
				if known.secretOf(maker) == f.name.Key.Name && e.follow(ctx, f, maker.name) {
					f.say("%s is to make it", maker.name)
				}
			}
		}
	}
}
