package track

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay/internal/clock"
)

// world is a server, an informer and one watcher, of which a test moves each by hand.
type world struct {
	cluster.Cluster
	kind    kind
	feed    *feed
	client  *Client
	watcher *Watcher
	woken   atomic.Bool

	// history is every state that the server has had, and the last is today's. Versions are never given out twice.
	history  []objects
	revision int
	reads    int
	// The informer holds history[stored], and has yet to tell its handler of pending. A broken watch needs a relist.
	stored  int
	broken  bool
	indexer toolscache.Indexer
	pending []*Event
}

type objects map[string]client.Object

var schemeOnly = fake.NewFakeClient()

// newWorld has ServiceAccounts in the manager's cache, or Secrets on a slim feed.
func newWorld(ctx context.Context, slim bool) *world {
	w := &world{kind: kind{gvk: corev1.SchemeGroupVersion.WithKind("ServiceAccount")}, history: []objects{{}}}
	key := feedKey{kind: w.kind}
	if slim {
		w.kind.gvk.Kind = "Secret"
		key = feedKey{kind: w.kind.metadata(), slim: true}
	}
	c := NewCluster(w)
	c.ctx, c.clock = ctx, clock.From(ctx)
	for f := range forms {
		c.policies.Store(kind{w.kind.gvk, f}, &policy{cached: f != untyped, scope: wholeCluster})
	}
	informer := toolscache.NewSharedIndexInformer(nil, nil, 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	w.feed, w.indexer = c.feed(key), informer.GetIndexer()
	w.feed.publish(&store{
		resource: resource{kind: key.kind, namespaced: true}, feed: w.feed, scope: wholeCluster,
		shared: map[string]toolscache.SharedIndexInformer{"": informer},
	}, nil)
	w.watcher = NewWatcher(func(Cause) { w.woken.Store(true) })
	w.client = c.Client(w.watcher, false)
	return w
}

func (w *world) GetScheme() *runtime.Scheme     { return scheme.Scheme }
func (w *world) GetRESTMapper() meta.RESTMapper { return staticMapper }
func (w *world) GetCache() cache.Cache          { return nil }
func (w *world) GetClient() client.Client       { return api{schemeOnly, w, true} }
func (w *world) GetAPIReader() client.Reader    { return api{schemeOnly, w, false} }

func (w *world) now() objects { return w.history[len(w.history)-1] }

func (w *world) object(name string) client.Object {
	obj := w.client.cluster.newObject(w.kind)
	obj.SetNamespace("ns")
	obj.SetName(name)
	return obj
}

// commit stores an object, or with nil deletes it.
func (w *world) commit(name string, obj client.Object) {
	next := maps.Clone(w.now())
	if w.revision++; obj == nil {
		delete(next, name)
	} else {
		obj.SetResourceVersion(fmt.Sprint(w.revision))
		if obj.SetUID(types.UID(fmt.Sprint(w.revision))); next[name] != nil {
			obj.SetUID(next[name].GetUID())
		}
		next[name] = asObject(obj.DeepCopyObject())
	}
	w.history = append(w.history, next)
}

// restore takes the server back to an earlier state, with its old versions.
func (w *world) restore(to int) { w.history, w.broken = append(w.history, w.history[to]), true }

// advance brings the informer one change on, or by a relist to the present.
func (w *world) advance(relist bool) {
	next := min(w.stored+1, len(w.history)-1)
	if relist = relist || w.broken; relist {
		next = len(w.history) - 1
	}
	for _, name := range names {
		old, _, _ := w.indexer.GetByKey("ns/" + name)
		before, after := asObject(old), w.history[next][name]
		if after != nil && w.feed.slim {
			slimmed, _ := slim(meta.AsPartialObjectMetadata(after))
			after = asObject(slimmed)
		}
		switch {
		case versionIn(before) == versionIn(after):
		case after == nil:
			_ = w.indexer.Delete(before)
			w.pending = append(w.pending, &Event{After: before, Gone: true, StateUnknown: relist, feed: w.feed})
		default:
			_ = w.indexer.Update(after)
			w.pending = append(w.pending, &Event{Before: before, After: after, feed: w.feed})
		}
	}
	w.stored, w.broken = next, false
}

func (w *world) deliver() {
	if len(w.pending) > 0 {
		w.feed.dispatch(w.pending[0])
		w.pending = w.pending[1:]
	}
}

func (w *world) catchUp() {
	for w.stored < len(w.history)-1 || len(w.pending) > 0 {
		w.advance(false)
		w.deliver()
	}
}

var names = []string{"a", "b"}

// api is the manager's client, which reads the informer, or its API reader.
type api struct {
	client.Client
	w      *world
	cached bool
}

func (a api) view() objects {
	if a.cached {
		return a.w.history[a.w.stored]
	}
	a.w.reads++
	return a.w.now()
}

func (a api) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	found := a.view()[key.Name]
	if found == nil {
		return apierrors.NewNotFound(corev1.Resource("things"), key.Name)
	}
	CopyInto(obj, found)
	return nil
}

func (a api) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	var items []runtime.Object
	view := a.view()
	for _, name := range slices.Sorted(maps.Keys(view)) {
		items = append(items, view[name].DeepCopyObject())
	}
	return meta.SetList(list, items)
}

func (a api) Create(_ context.Context, obj client.Object, _ ...client.CreateOption) error {
	if a.w.now()[obj.GetName()] != nil {
		return apierrors.NewAlreadyExists(corev1.Resource("things"), obj.GetName())
	}
	a.w.commit(obj.GetName(), obj)
	return nil
}

// Update is locked if obj has a version. Like the real one, it stores nothing if nothing changes.
func (a api) Update(_ context.Context, obj client.Object, _ ...client.UpdateOption) error {
	switch current := a.w.now()[obj.GetName()]; {
	case current == nil:
		return apierrors.NewNotFound(corev1.Resource("things"), obj.GetName())
	case obj.GetResourceVersion() != "" && obj.GetResourceVersion() != current.GetResourceVersion():
		return apierrors.NewConflict(corev1.Resource("things"), obj.GetName(), errors.New("changed"))
	case maps.Equal(obj.GetAnnotations(), current.GetAnnotations()):
		CopyInto(obj, current)
	default:
		a.w.commit(obj.GetName(), obj)
	}
	return nil
}

func (a api) Delete(_ context.Context, obj client.Object, _ ...client.DeleteOption) error {
	if a.w.now()[obj.GetName()] == nil {
		return apierrors.NewNotFound(corev1.Resource("things"), obj.GetName())
	}
	a.w.commit(obj.GetName(), nil)
	return nil
}
