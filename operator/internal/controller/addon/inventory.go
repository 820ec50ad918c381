package addon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

// maxInventory keeps the Addon well within what etcd stores.
const maxInventory = 2 * render.MaxObjects

// An id leaves out the version, so that an object that moves to a new one is not pruned.
type id struct {
	kind            schema.GroupKind
	namespace, name string
}

func idOf(e v1alpha1.InventoryEntry) id {
	return id{schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).GroupKind(), e.Namespace, e.Name}
}

func entriesByID(inventory []v1alpha1.InventoryEntry) map[id]v1alpha1.InventoryEntry {
	entries := make(map[id]v1alpha1.InventoryEntry, len(inventory))
	for _, e := range inventory {
		entries[idOf(e)] = e
	}
	return entries
}

func sorted(entries map[id]v1alpha1.InventoryEntry) []v1alpha1.InventoryEntry {
	return slices.SortedFunc(maps.Values(entries), func(a, b v1alpha1.InventoryEntry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
	})
}

// entryOf returns a member's entry in the status, or nil.
func (p *pass) entryOf(m *member) *v1alpha1.InventoryEntry {
	inventory := p.addon.Status.Inventory
	if i := slices.IndexFunc(inventory, func(e v1alpha1.InventoryEntry) bool { return e.Name == m.entry.Name && idOf(e) == idOf(m.entry) }); i >= 0 {
		return &inventory[i]
	}
	return nil
}

// record stores what is about to be applied, so that no crash can leave an object that nothing lists.
func (p *pass) record(ctx context.Context, plan *plan) error {
	status := &p.addon.Status
	entries := entriesByID(status.Inventory)
	for _, m := range slices.Concat(plan.hooks, plan.members) {
		m.entry.Ran = entries[idOf(m.entry)].Ran
		entries[idOf(m.entry)] = m.entry
	}
	if len(entries) > maxInventory {
		return belay.Stall(v1alpha1.ReasonPackageTooLarge, "the inventory would pass %d objects: go back to %s and set spec.prune", maxInventory, status.Attempted.Version)
	}
	grown, last := len(entries) > len(status.Inventory), status.Attempted
	if status.Inventory, status.Attempted = sorted(entries), plan.AddonRelease; last.ID != plan.ID {
		status.HooksDone = 0
	}
	// After a crash, new values alone would lead to the same release again.
	if !grown && last.Digest == plan.Digest && (last.ID == plan.ID || len(plan.hooks) == 0) {
		return nil
	}
	return p.c.Checkpoint(ctx)
}

// stale returns what has left the package, other than hooks.
func (p *pass) stale(plan *plan) []v1alpha1.InventoryEntry {
	return slices.DeleteFunc(p.unlisted(plan), func(e v1alpha1.InventoryEntry) bool { return e.Hook })
}

func (p *pass) unlisted(plan *plan) []v1alpha1.InventoryEntry {
	entries := entriesByID(p.addon.Status.Inventory)
	for _, m := range slices.Concat(plan.hooks, plan.members) {
		delete(entries, idOf(m.entry))
	}
	for _, m := range plan.later {
		maps.DeleteFunc(entries, func(e id, _ v1alpha1.InventoryEntry) bool {
			return e.kind == kindOf(m.Unstructured) && e.name == m.GetName()
		})
	}
	return sorted(entries)
}

// lookUp returns an entry's object, or nil.
func lookUp(ctx context.Context, c belay.Client, e v1alpha1.InventoryEntry, opts ...client.GetOption) (*unstructured.Unstructured, error) {
	obj := blank(schema.FromAPIVersionAndKind(e.APIVersion, e.Kind), e.Namespace, e.Name)
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj, opts...); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// lookUpOld is lookUp for an entry whose version, or whole kind, may be gone. A version that is
// no longer served gives the same answer as an object that is missing, so the others are asked too.
func (p *pass) lookUpOld(ctx context.Context, e v1alpha1.InventoryEntry) (*unstructured.Unstructured, error) {
	obj, err := lookUp(ctx, p.as, e)
	if obj == nil && err == nil { // its entry is about to go, and the cache may not yet show what a restore has brought back
		obj, err = lookUp(ctx, p.as, e, belay.Live())
	}
	if obj != nil || err != nil && !meta.IsNoMatchError(err) || err == nil && clientgoscheme.Scheme.IsGroupRegistered(idOf(e).kind.Group) {
		return obj, err
	}
	var group metav1.APIGroup
	if err := p.discovery.RESTClient().Get().AbsPath("/apis", idOf(e).kind.Group).Do(ctx).Into(&group); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for _, served := range group.Versions {
		e.APIVersion = served.GroupVersion
		if obj, err := lookUp(ctx, p.as, e, belay.Live()); obj != nil || err != nil && !meta.IsNoMatchError(err) {
			return obj, err
		}
	}
	return nil, nil
}

// prune deals with what has left the package. What it does not delete stays listed for as long as it is ours.
func (p *pass) prune(ctx context.Context, plan *plan) error {
	err := p.remove(ctx, p.unlisted(plan), func(e v1alpha1.InventoryEntry) string {
		// A chart may leave out what its lookup finds, and a restart renders it again.
		if e.Hook || !p.addon.Spec.Prune || p.addon.Status.Pruned == plan.ID {
			return ""
		}
		return fmt.Sprintf("%s does not have it", plan)
	})
	if err == nil && p.addon.Spec.Prune {
		p.addon.Status.Pruned = plan.ID
	}
	return err
}

// remove deletes the objects for which why gives a reason, and waits for each stage to go before it begins the next.
// An entry leaves the inventory once its object is gone, or is one that we never delete.
func (p *pass) remove(ctx context.Context, entries []v1alpha1.InventoryEntry, why func(v1alpha1.InventoryEntry) string) error {
	if len(entries) == 0 {
		return nil
	}
	inventory := entriesByID(p.addon.Status.Inventory)
	defer func() { p.addon.Status.Inventory = sorted(inventory) }()
	members := make([]*member, len(entries))
	for i, e := range entries {
		members[i] = &member{entry: e}
	}
	for _, stage := range slices.Backward(inStages(members)) {
		errs := belay.InParallel(ctx, parallelism, stage, func(m *member) (err error) {
			if m.live, err = p.lookUpOld(ctx, m.entry); m.live == nil || !p.removes(m.live) {
				m.live = nil
			} else if why(m.entry) != "" {
				m.live, err = nil, p.deleteOne(ctx, m.live, why(m.entry))
			}
			return err
		})
		for i, m := range stage {
			if m.live == nil && errs[i] == nil {
				delete(inventory, idOf(m.entry))
			}
		}
		if err := some(errs); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) removes(obj *unstructured.Unstructured) bool {
	return !ignored(obj) && p.set.Removes(obj)
}

// deleteOne returns nil once obj is gone, or if it must stay for another Addon.
func (p *pass) deleteOne(ctx context.Context, obj *unstructured.Unstructured, why string) error {
	if shared, err := p.holdsOthers(ctx, obj); shared || err != nil {
		return err
	}
	if err := p.set.Delete(ctx, p.as, obj.DeepCopy(), why); err != nil {
		return err
	}
	if err := p.as.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return client.IgnoreNotFound(err)
	}
	return belay.Wait(v1alpha1.ReasonDeletingObjects, "waiting for %s to go: it has the finalizers %v", belay.Ref(p.c, obj), obj.GetFinalizers())
}

// holdsOthers reports whether deleting a Namespace or a CRD would take something of another Addon with it.
func (p *pass) holdsOthers(ctx context.Context, obj *unstructured.Unstructured) (bool, error) {
	isNamespace := kindOf(obj) == kindNamespace
	if !isNamespace && kindOf(obj) != kindCRD {
		return false, nil
	}
	var all v1alpha1.AddonList
	err := p.c.List(ctx, &all, belay.Live(), belay.Untracked())
	return slices.ContainsFunc(all.Items, func(other addon) bool {
		return other.UID != p.addon.UID && slices.ContainsFunc(other.Status.Inventory, func(e v1alpha1.InventoryEntry) bool {
			return idOf(e) == id{kindOf(obj), "", obj.GetName()} || isNamespace && e.Namespace == obj.GetName() || idOf(e).kind == definedBy(obj)
		})
	}), err
}
