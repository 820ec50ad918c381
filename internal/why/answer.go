package why

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/belay-k8s/belay/internal/status"
)

// Answer is the tree from one object down to its root causes.
type Answer struct {
	*Finding
	// RootCause is the first of the root causes in the tree. An object that is well has none.
	RootCause *Finding `json:"rootCause,omitempty"`
	// HoldsUp names the objects that wait for it, the outermost first.
	HoldsUp []string `json:"holdsUp,omitempty"`
	// Gaps says what could not be read, and so may be missing.
	Gaps []string `json:"gaps,omitempty"`

	// roots are the root causes, as nodes of the tree. Of those that are alike, it has the first.
	roots []*Finding
	held  []status.Ref
}

// Works reports whether the object is known to do what it is there for.
func (a Answer) Works() bool { return a.State.well() && !a.Unsure }

// HasFailed reports whether the object has stopped trying, so that waiting is of no use.
func (a Answer) HasFailed() bool { return a.State == Stalled || a.ended && a.name.Resource == pods }

// Absent is the answer for an object that does not exist.
func Absent(name status.Ref) Answer { return Answer{Finding: newFinding(name, NotFound)} }

// maxDetailed bounds the root causes for which more is read.
const maxDetailed = 3

// Why explains one object, which must exist and be readable.
func (e *Explainer) Why(ctx context.Context, name status.Ref) (Answer, error) {
	if _, err := e.get(ctx, name); err != nil {
		return Answer{}, err
	}
	var a Answer
	top := e.explain(ctx, name)
	if top.State == Ready && slices.Contains(workloads, name.Resource) {
		e.betweenCrashes(ctx, top)
	}
	a.Finding = e.grow(ctx, &a, link{to: top}, nil, map[*Finding]bool{})
	for _, root := range a.roots[:min(len(a.roots), maxDetailed)] {
		e.noteWarnings(ctx, root)
		e.readLog(ctx, root)
	}
	if len(a.roots) > 0 {
		a.RootCause = a.roots[0].alone()
		a.RootCause.Guess = a.guessed(a.roots[0])
		a.held = slices.Concat(e.waitingFor(ctx, top), heldBy(top, a.roots[0], map[*Finding]bool{}))
		for _, name := range a.held {
			a.HoldsUp = append(a.HoldsUp, Printable(name.String()))
		}
	}
	a.Gaps = e.gaps()
	return a, ctx.Err()
}

// grow copies the shared findings into a tree in which each object is explained once.
func (e *Explainer) grow(ctx context.Context, a *Answer, l link, path []*Finding, seen map[*Finding]bool) *Finding {
	f := l.to
	if seen[f] {
		return &Finding{Object: f.Object, State: f.State, Guess: l.guess, Repeated: true, name: f.name, blamed: f.blamed}
	}
	seen[f] = true
	node := new(Finding)
	*node = *f
	node.Guess, path = l.guess, append(path, f)
	e.noteDeletion(ctx, node)
	if f.troubled() && !slices.ContainsFunc(f.links, func(l link) bool { return l.to.troubled() && !slices.Contains(path, l.to) }) {
		first := !slices.ContainsFunc(a.roots, func(root *Finding) bool { return root.causeKey() == f.causeKey() })
		if node.Advice = e.advice(ctx, f, path[:len(path)-1], first && len(a.roots) < maxDetailed); first {
			a.roots = append(a.roots, node)
		}
	} else if f.State == Unreadable || f.Unsure && len(path) == 1 {
		node.Advice = e.advice(ctx, f, nil, false)
	}
	for _, cause := range f.links {
		node.Causes = append(node.Causes, e.grow(ctx, a, cause, slices.Clip(path), seen))
	}
	return node
}

// guessed reports whether a guess lies on the way from f down to a node.
func (f *Finding) guessed(node *Finding) bool {
	var search func(at *Finding, guess bool) bool
	search = func(at *Finding, guess bool) bool {
		guess = guess || at.Guess
		return at == node && guess || slices.ContainsFunc(at.Causes, func(c *Finding) bool { return search(c, guess) })
	}
	return search(f, false)
}

// heldBy returns the objects from f down that lead to a root cause.
func heldBy(f, root *Finding, leads map[*Finding]bool) (held []status.Ref) {
	if _, seen := leads[f]; seen {
		return nil
	}
	if leads[f] = f.causeKey() == root.causeKey(); leads[f] {
		return nil
	}
	for _, l := range f.links {
		held = append(held, heldBy(l.to, root, leads)...)
		leads[f] = leads[f] || leads[l.to]
	}
	if !leads[f] {
		return nil
	}
	return append([]status.Ref{f.name}, held...)
}

// waitingFor returns the owners of an object that are in trouble too, and the pods that need a claim.
func (e *Explainer) waitingFor(ctx context.Context, f *Finding) (names []status.Ref) {
	for _, owner := range slices.Backward(e.ownersOf(ctx, f.obj)) {
		if !assess(owner, e.now).State.well() {
			names = append(names, owner.name)
		}
	}
	if f.name.Resource == claims && !f.terminating() && f.obj.Text("status.phase") != "Bound" {
		names = append(names, namesOf(e.usersOf(ctx, f.obj))...)
	}
	return names
}

// ownersOf returns an object's controller, that one's controller, and so on.
func (e *Explainer) ownersOf(ctx context.Context, obj *object) (owners []*object) {
	for obj != nil && len(owners) < maxDepth {
		owner := metav1.GetControllerOfNoCopy(obj.meta)
		if owner == nil {
			break
		}
		if obj, _ = e.owner(ctx, obj, *owner); obj != nil {
			owners = append(owners, obj)
		}
	}
	return owners
}

// owner reads an owner, and reports whether it is known to be gone.
func (e *Explainer) owner(ctx context.Context, of *object, owner metav1.OwnerReference) (obj *object, gone bool) {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	r, served := e.byKind(kind)
	if !served {
		return nil, !e.isDown(kind.Group)
	}
	obj, err := e.get(ctx, r.ref(of.namespace(), owner.Name))
	if err != nil || obj.meta.GetUID() != owner.UID {
		return nil, err == nil || apierrors.IsNotFound(err)
	}
	return obj, false
}

const maxWarnings = 2

// innermost returns the end of a chain of errors, or all of it if the end is too short to be known by.
func innermost(message string) string {
	if i := strings.LastIndex(message, ": "); i >= 0 && len(message)-i > minWidth {
		return message[i+2:]
	}
	return message
}

// noteWarnings adds the recent warnings that say something new.
func (e *Explainer) noteWarnings(ctx context.Context, f *Finding) {
	// The rule for pods has picked from their events already.
	if f.obj == nil || f.blamed || f.name.Resource == pods && !f.terminating() {
		return
	}
	reasons := []string{f.Reason}
	for _, w := range e.warningsOf(ctx, f.obj) {
		said := oneLine(w.message)
		if len(reasons) <= maxWarnings && !w.at.Before(f.Since) && !strings.Contains(f.Message, innermost(said)) && !slices.Contains(reasons[1:], w.reason) &&
			(w.reason != f.Reason || !f.byBelay && vague(f.Message)) {
			reasons = append(reasons, w.reason)
			f.note("warning %s ago: %s: %s", age(e.now, w.at), w.reason, said)
		}
	}
}

const (
	// logTime keeps a kubelet that does not answer from holding up the rest.
	logTime  = 2 * time.Second
	logBytes = 64 << 10
)

// readLog reads the last lines of the container that has crashed.
func (e *Explainer) readLog(ctx context.Context, f *Finding) {
	if f.logOf == nil || e.LogLines <= 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, logTime)
	defer cancel()
	options := *f.logOf
	options.TailLines, options.LimitBytes = &e.LogLines, ptr.To[int64](logBytes)
	text, err := e.source.log(ctx, f.name.Key, &options)
	if e.couldNot("get", "logs", err); err != nil || strings.HasPrefix(string(text), "unable to retrieve container logs") { // the kubelet's words, with status 200
		return
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, " \r\n"); line != "" {
			f.log = append(f.log, Printable(strings.ReplaceAll(line, "\t", "  ")))
		}
	}
}

// A causeKey is the same for root causes that one fix would mend.
type causeKey struct {
	name  status.Ref
	words string
}

func (f *Finding) causeKey() causeKey {
	kind := status.Ref{Resource: f.name.Resource}
	switch {
	case f.likeness != "":
		return causeKey{kind, f.likeness}
	case f.obj != nil && !f.blamed && rules[f.kind()] == nil && !vague(f.Message):
		// Objects of one kind and namespace that fail in the very same, particular words.
		kind.Key.Namespace = f.name.Key.Namespace
		return causeKey{kind, f.Message}
	case f.blamed:
		return causeKey{f.name, cmp.Or(f.remedy, f.Message)}
	}
	return causeKey{name: f.name}
}
