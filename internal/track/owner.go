package track

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OwnerLabel says whose child an object is. Every pass lists its children by it, so
// such a List uses an index: a scan would make a namespace's passes quadratic.
const OwnerLabel = "belay.dev/owner"

var ownerIndex = toolscache.Indexers{OwnerLabel: func(obj any) ([]string, error) {
	if owner, ok := asObject(obj).GetLabels()[OwnerLabel]; ok {
		return []string{owner}, nil
	}
	return nil, nil
}}

// byOwner returns the store's own copies of the objects that a query selects, if the index can answer it.
func (s *store) byOwner(q query) (found []client.Object, ok bool) {
	owner, exact := q.filter.labels.RequiresExactMatch(OwnerLabel)
	informer := s.in(q.Namespace)
	if !exact || informer == nil || len(s.shared) > 1 && q.Namespace == "" || len(q.filter.fields) > 0 || q.Limit > 0 {
		return nil, false
	}
	all, err := informer.GetIndexer().ByIndex(OwnerLabel, owner)
	if err != nil {
		_ = informer.AddIndexers(ownerIndex) // fails if another pass has just added it
		all, err = informer.GetIndexer().ByIndex(OwnerLabel, owner)
	}
	for _, item := range all {
		found = append(found, asObject(item))
	}
	return slices.DeleteFunc(found, func(obj client.Object) bool {
		return q.Namespace != "" && obj.GetNamespace() != q.Namespace || !q.filter.labels.Matches(labels.Set(obj.GetLabels()))
	}), err == nil
}

// listCached reads a list from the manager's cache.
func (r *route) listCached(q query, list client.ObjectList, read func() error) error {
	if r.wrapped {
		return read()
	}
	found, ok := r.store.byOwner(q)
	if !ok {
		return read()
	}
	items := make([]runtime.Object, len(found))
	for i, obj := range found {
		items[i] = obj.DeepCopyObject()
		items[i].GetObjectKind().SetGroupVersionKind(r.gvk) // as the cache does
	}
	return meta.SetList(list, items)
}
