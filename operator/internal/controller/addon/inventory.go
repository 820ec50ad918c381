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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// maxInventory keeps the Addon well within what etcd stores.
const maxInventory = 2 * maxObjects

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

// enter puts the members in the inventory, beside what it has.
func (p *pass) enter(members []*member) {
	entries := entriesByID(p.addon.Status.Inventory)
	for _, m := range members {
		entries[idOf(m.entry)] = m.entry
	}
	p.addon.Status.Inventory = sorted(entries)
}

// record stores what is about to be applied, so that no crash can leave an object that nothing lists.
func (p *pass) record(ctx context.Context, r v1alpha1.AddonRelease, members []*member) error {
	status := &p.addon.Status
	before := status.Inventory
	if p.enter(members); len(status.Inventory) > maxInventory {
		status.Inventory = before
		return belay.Stall(v1alpha1.ReasonPackageTooLarge, "the inventory would pass %d objects: go back to %s and set spec.prune", maxInventory, status.Attempted.Version)
	}
	if len(status.Inventory) == len(before) && status.Attempted == r {
		return nil
	}
	status.Attempted = r
	return p.c.Checkpoint(ctx)
}

// lookUp returns an entry's object, or nil.
func lookUp(ctx context.Context, c belay.Client, e v1alpha1.InventoryEntry) (*unstructured.Unstructured, error) {
	obj := blank(schema.FromAPIVersionAndKind(e.APIVersion, e.Kind), e.Namespace, e.Name)
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// lookUpOld is lookUp for an entry whose version, or whole kind, may be gone.
func lookUpOld(ctx context.Context, c belay.Client, e v1alpha1.InventoryEntry) (*unstructured.Unstructured, error) {
	obj, err := lookUp(ctx, c, e)
	if !meta.IsNoMatchError(err) {
		return obj, err
	}
	mappings, err := c.RESTMapper().RESTMappings(idOf(e).kind)
	for _, mapping := range mappings {
		e.APIVersion = mapping.GroupVersionKind.GroupVersion().String()
		if obj, err = lookUp(ctx, c, e); !meta.IsNoMatchError(err) {
			return obj, err
		}
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return nil, err
}

// prune deals with what has left the package. Without spec.prune that stays listed for as long as it is ours.
func (p *pass) prune(ctx context.Context, members []*member) error {
	stale := entriesByID(p.addon.Status.Inventory)
	for _, m := range members {
		delete(stale, idOf(m.entry))
	}
	return remove(ctx, p.c, p.addon, sorted(stale), p.addon.Spec.Prune)
}

// remove takes off the inventory those of the entries that are gone or spared. If asked to
// delete, it deletes the others, and lets each stage go before it begins the next.
func remove(ctx context.Context, c belay.Client, a *addon, entries []v1alpha1.InventoryEntry, deleting bool) error {
	if len(entries) == 0 {
		return nil
	}
	inventory := entriesByID(a.Status.Inventory)
	defer func() { a.Status.Inventory = sorted(inventory) }()
	members := make([]*member, len(entries))
	for i, e := range entries {
		members[i] = &member{entry: e}
	}
	for _, stage := range slices.Backward(inStages(members)) {
		errs := belay.InParallel(ctx, parallelism, stage, func(m *member) (err error) {
			if m.live, err = lookUpOld(ctx, c, m.entry); m.live == nil || spared(m.live, a.Name) {
				m.live = nil
			} else if deleting {
				m.live, err = nil, deleteOne(ctx, c, m.live)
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

// spared reports whether an Addon must not delete obj.
func spared(obj *unstructured.Unstructured, addon string) bool {
	kind, choice := kindOf(obj), obj.GetAnnotations()[v1alpha1.AddonPruneAnnotation]
	holdsData := kind == kindCRD || kind == kindNamespace || kind == kindClaim
	return obj.GetLabels()[v1alpha1.AddonLabel] != addon || ignored(obj) || choice == "false" || holdsData && choice != "true"
}

// deleteOne returns nil once obj is gone.
func deleteOne(ctx context.Context, c belay.Client, obj *unstructured.Unstructured) error {
	ref := belay.Ref(c, obj)
	if obj.GetDeletionTimestamp() == nil {
		// Only the very version that was found not to be spared.
		same := client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
		err := c.Delete(ctx, obj, same, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err == nil {
			err = c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		}
		if err != nil {
			return client.IgnoreNotFound(fmt.Errorf("deleting %s: %w", ref, err))
		}
	}
	return belay.Wait(v1alpha1.ReasonDeletingObjects, "waiting for %s to go: it has the finalizers %v", ref, obj.GetFinalizers())
}
