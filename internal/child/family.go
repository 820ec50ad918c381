package child

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/track"
)

// Family is the children of one object, during one pass. Its owner's record says only where there are any:
// they are found there by their label, so one is pruned even if the pass that made it never ended.
type Family struct {
	set Set
	// store puts a record on the owner at once, with the finalizer if hold says so.
	store func(ctx context.Context, record state.Children, hold bool) error

	mu sync.Mutex
	// stored is the record on the owner, and record what it is to become.
	stored, record state.Children
	held           bool
	declared       map[member]bool
	known          *Known
	// unsure says that a declaration failed before it was known what it declares, so nothing can be pruned.
	unsure bool
	// forms are objects in the form in which each kind was read, and jobs the names given to RunJob.
	forms map[schema.GroupKind]client.Object
	jobs  []string
}

// Known is what a process remembers of an owner's children between passes. It lets most passes prune from the cache.
type Known struct {
	// members are the hashes of those that were declared since the last prune, or by it.
	members []uint64
	swept   bool
}

var memberSeed = maphash.MakeSeed()

type member struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

// Owner is what a Family needs to know of its owner.
type Owner struct {
	Object client.Object
	Kind   schema.GroupVersionKind
	// Controller names it, and Former are the names that it has had.
	Controller string
	Former     []string
	// Stored is the record on the object, and Record what the controller has made of it since.
	Stored, Record state.Children
	Known          *Known
	Store          func(ctx context.Context, record state.Children, hold bool) error
}

// NewFamily returns a Family in which nothing has been declared yet.
func NewFamily(o Owner) *Family {
	return &Family{
		set: Set{
			Manager: o.Controller, Former: o.Former, ownerNamespace: o.Object.GetNamespace(),
			// By name, so that an owner which is made anew, or restored, finds what it had kept.
			Label: track.OwnerLabel, Value: digestOf(o.Kind.GroupKind().String(), o.Object.GetNamespace(), o.Object.GetName()),
			// BlockOwnerDeletion is left out, since some clusters let only those set it who may update the owner's finalizers.
			owner: &metav1.OwnerReference{APIVersion: o.Kind.GroupVersion().String(), Kind: o.Kind.Kind, Name: o.Object.GetName(), UID: o.Object.GetUID(), Controller: ptr.To(true)},
		},
		known: o.Known, store: o.Store, stored: o.Stored, record: o.Record, held: slices.Contains(o.Object.GetFinalizers(), o.Controller),
		declared: map[member]bool{}, forms: map[schema.GroupKind]client.Object{},
	}
}

// Record returns what the owner must remember.
func (f *Family) Record() state.Children {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.record
}

// A place is where an owner has children: apps/v1/Deployment in its own namespace, or else with @ and another, none or *.
type place struct {
	gvk       schema.GroupVersionKind
	namespace string
	elsewhere bool
}

const (
	anyNamespace = "*"
	// maxNamespaces is how many are listed for one kind. Any further ones are looked for in all.
	maxNamespaces = 16
)

func (p place) String() string {
	text := p.gvk.GroupVersion().String() + "/" + p.gvk.Kind
	if p.elsewhere {
		text += "@" + p.namespace
	}
	return text
}

func (f *Family) parsePlace(text string) (p place) {
	if text, p.namespace, p.elsewhere = strings.Cut(text, "@"); !p.elsewhere {
		p.namespace = f.set.ownerNamespace
	}
	i := strings.LastIndex(text, "/")
	p.gvk = schema.FromAPIVersionAndKind(text[:max(i, 0)], text[i+1:])
	return p
}

// Outlive reports whether an object has children that the garbage collector would not delete with it.
func Outlive(owner client.Object, record state.Children) bool {
	return owner.GetNamespace() != "" && slices.ContainsFunc(record.Places, func(place string) bool { return strings.Contains(place, "@") })
}

// Declare applies a child. One that is declared in a step is not pruned, since that step will not run again.
func (f *Family) Declare(ctx context.Context, c Client, step string, obj client.Object, o Options) error {
	ch, err := f.enter(ctx, c, step, obj, o)
	if err != nil {
		return err
	}
	return ch.ensure(ctx)
}

// enter reads a child, and notes it before anything is made.
func (f *Family) enter(ctx context.Context, c Client, step string, obj client.Object, o Options) (*Child, error) {
	set := f.set
	set.step = step
	ch, err := set.read(ctx, c, obj, o)

	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.unsure = true
		return nil, err
	}
	gvk := ch.want.GroupVersionKind()
	m := member{gvk.GroupKind(), client.ObjectKeyFromObject(ch.want)}
	if hash := maphash.Comparable(memberSeed, m); !slices.Contains(f.known.members, hash) {
		f.known.members = append(f.known.members, hash)
	}
	f.declared[m], f.forms[gvk.GroupKind()] = true, obj
	if ch.spared() {
		return ch, nil
	}
	p := place{gvk, ch.want.GetNamespace(), ch.want.GetNamespace() != f.set.ownerNamespace}
	if !slices.Contains(f.record.Places, p.String()) {
		if p.elsewhere && len(slices.DeleteFunc(slices.Clone(f.record.Places), func(text string) bool { return f.parsePlace(text).gvk != gvk })) >= maxNamespaces {
			p.namespace = anyNamespace
		}
		f.record.Places = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(f.record.Places), p.String()))))
	}
	// A new place is stored before a child is made there, so that a crash cannot hide the child. An owner's first
	// children skip that write if the garbage collector will delete them with it.
	hold := !ch.collected()
	if noted := slices.Contains(f.stored.Places, p.String()); hold && (!noted || !f.held) || !noted && len(f.stored.Places) > 0 && ch.live == nil {
		return ch, f.storeRecord(ctx, hold)
	}
	return ch, nil
}

func (f *Family) storeRecord(ctx context.Context, hold bool) error {
	if err := f.store(ctx, f.record, hold); err != nil {
		return err
	}
	f.stored, f.held = f.record, f.held || hold
	return nil
}

// Prune deletes the children that the pass has not declared.
func (f *Family) Prune(ctx context.Context, c Client) error {
	if f.unsure {
		return nil
	}
	f.record.Jobs = maps.Clone(f.record.Jobs)
	maps.DeleteFunc(f.record.Jobs, func(name, _ string) bool { return !slices.Contains(f.jobs, name) })
	// If all that this process has made is still declared, the cache need not have caught up with that.
	nothingDropped := len(f.known.members) == len(f.declared)
	// Looking past a cache's selector costs a request, so only the first prune does, and one that has work to do.
	freshness := track.Options{Lagging: nothingDropped, Input: !nothingDropped || !f.known.swept}
	err := f.sweep(ctx, c, "it is no longer declared", freshness, func(p place, obj client.Object) bool {
		manager, _, step := declaration(obj)
		return manager != "" && step == "" && !f.declared[member{p.gvk.GroupKind(), client.ObjectKeyFromObject(obj)}]
	})
	if f.known.swept = err == nil; err == nil {
		f.known.members = f.known.members[:0]
		for m := range f.declared {
			f.known.members = append(f.known.members, maphash.Comparable(memberSeed, m))
		}
	}
	return err
}

// Disband deletes the children that the garbage collector would leave behind.
func (f *Family) Disband(ctx context.Context, c Client) error {
	f.record.Places = slices.DeleteFunc(slices.Clone(f.record.Places), func(text string) bool { return !f.parsePlace(text).elsewhere })
	return f.sweep(ctx, c, "its owner is being deleted", track.Options{Input: true}, func(_ place, obj client.Object) bool { return obj.GetNamespace() != f.set.ownerNamespace })
}

// sweep deletes the children that are doomed, and forgets the places where none is left.
func (f *Family) sweep(ctx context.Context, c Client, why string, freshness track.Options, doomed func(place, client.Object) bool) error {
	var errs []error
	f.record.Places = slices.DeleteFunc(slices.Clone(f.record.Places), func(text string) bool {
		p := f.parsePlace(text)
		found, err := f.list(ctx, c, p, freshness)
		stays := func(obj client.Object) bool { return !doomed(p, obj) && f.set.Removes(obj) }
		inUse := slices.ContainsFunc(found, stays)
		for m := range f.declared { // a Job may be gone between two runs, and a list may lag
			inUse = inUse || m.kind == p.gvk.GroupKind() && (m.key.Namespace == p.namespace || p.namespace == anyNamespace)
		}
		if !inUse && err == nil {
			// Nobody will look here again, and the cache may not yet show what a restore or another leader has put here.
			found, err = f.list(ctx, c, p, track.Options{Live: true})
			inUse = slices.ContainsFunc(found, stays)
		}
		for _, obj := range found {
			if doomed(p, obj) {
				err = errors.Join(err, f.set.Delete(ctx, c, obj, why))
			}
		}
		errs = append(errs, err)
		return err == nil && !inUse
	})
	return errors.Join(errs...)
}

func (f *Family) list(ctx context.Context, c Client, p place, freshness track.Options) (found []client.Object, _ error) {
	var list client.ObjectList = &unstructured.UnstructuredList{}
	opts := []client.ListOption{client.InNamespace(strings.TrimPrefix(p.namespace, anyNamespace)), client.MatchingLabels{f.set.Label: f.set.Value},
		freshness, track.Options{WakeIf: func(_, _ client.Object) bool { return false }}}
	if like := f.forms[p.gvk.GroupKind()]; like != nil {
		p.gvk, _ = c.GroupVersionKindFor(like) // it has been read
		if _, untyped := blank(c, like, p.gvk).(runtime.Unstructured); !untyped {
			typed, _ := c.Scheme().New(p.gvk.GroupVersion().WithKind(p.gvk.Kind + "List"))
			list, _ = typed.(client.ObjectList)
		}
	} else if mapping, err := c.RESTMapper().RESTMapping(p.gvk.GroupKind()); meta.IsNoMatchError(err) {
		return nil, nil // its CRD has gone, and all its objects with it
	} else if err != nil {
		return nil, err
	} else {
		p.gvk = mapping.GroupVersionKind // the version that we made them in may no longer be served
	}
	list.GetObjectKind().SetGroupVersionKind(p.gvk.GroupVersion().WithKind(p.gvk.Kind + "List"))
	if err := c.List(ctx, list, opts...); err != nil {
		return nil, fmt.Errorf("looking for children to prune: %w", err)
	}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		obj, _ := item.(client.Object)
		obj.GetObjectKind().SetGroupVersionKind(p.gvk)
		found = append(found, obj)
		return nil
	})
	return found, err
}
