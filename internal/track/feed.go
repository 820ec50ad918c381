package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// probeTimeout leaves time to report a failed probe within 5 s.
const probeTimeout = 4 * time.Second

var errCachingOff = errors.New("the manager's client does not cache this kind")

type feedKey struct {
	kind
	// A slim feed is an informer of our own, for metadata alone. Any other uses the manager's.
	slim      bool
	namespace string // of a slim feed; empty means all
}

// feed turns the events of one informer into wake-ups.
type feed struct {
	feedKey
	cluster      *Cluster
	managerScope scope

	// wanted says that a controller asked for this informer, whether or not reads are cached.
	wanted atomic.Bool
	ready  atomic.Bool

	mu          sync.Mutex
	attempt     *attempt
	informer    cache.Informer
	indexes     map[string]client.IndexerFunc // not yet added to the informer
	subscribers atomic.Pointer[[]func(*Event)]

	// These are set before ready.
	resource   schema.GroupResource
	namespaced bool
	scope      scope
	readLive   bool
	store      toolscache.Indexer // nil for the manager's informers of several namespaces

	interests index
	fetches   singleflight.Group
}

// attempt is one try at starting a feed.
type attempt struct {
	done chan struct{}
	err  error
}

// open returns nil once the feed delivers events, or else why it last failed to start.
func (f *feed) open(ctx context.Context) error {
	if f.ready.Load() {
		return f.cluster.ctx.Err()
	}
	return f.try(ctx, false)
}

// reopen is open with a new attempt if the last one failed.
func (f *feed) reopen(ctx context.Context) error { return f.try(ctx, true) }

func (f *feed) try(ctx context.Context, again bool) error {
	f.mu.Lock()
	a := f.attempt
	if a == nil || again && a.err != nil {
		a = &attempt{done: make(chan struct{})}
		f.attempt = a
		go func() {
			defer close(a.done)
			err := f.start(f.cluster.ctx)
			f.mu.Lock()
			defer f.mu.Unlock()
			a.err = err
			f.ready.Store(err == nil)
		}()
	}
	f.mu.Unlock()
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return fmt.Errorf("starting to watch %s: %w", f.gvk.GroupKind(), ctx.Err())
	}
}

func (f *feed) start(ctx context.Context) error {
	mapping, err := f.cluster.cluster.GetRESTMapper().RESTMapping(f.gvk.GroupKind(), f.gvk.Version)
	if meta.IsNoMatchError(err) {
		return &missingKindError{f.gvk, err}
	} else if err != nil {
		return err
	}
	api, err := f.cluster.metadata()
	if err != nil {
		return err
	}
	resource := api.Resource(mapping.Resource)

	f.resource = mapping.Resource.GroupResource()
	f.namespaced = mapping.Scope.Name() == meta.RESTScopeNameNamespace
	if !f.slim {
		f.scope = scopeOf(f.cluster.cluster.GetCache(), f.gvk, f.namespaced)
	}
	namespaces := f.scope.namespaces
	if namespaces == nil {
		namespaces = []string{f.key(client.ObjectKey{Namespace: f.namespace}).Namespace}
	}
	for _, namespace := range namespaces {
		if err := probe(ctx, resource.Namespace(namespace)); apierrors.IsNotFound(err) {
			// The mapper still remembers a CRD that is gone.
			return &missingKindError{f.gvk, &meta.NoKindMatchError{GroupKind: f.gvk.GroupKind()}}
		} else if err != nil {
			return err
		}
	}

	var informer cache.Informer
	if f.slim {
		informer, err = runSlimInformer(ctx, resource.Namespace(namespaces[0]))
	} else {
		informer, err = f.managerInformer(ctx, namespaces[0])
	}
	if err != nil {
		return err
	}
	if single, ok := informer.(toolscache.SharedIndexInformer); ok {
		f.store = single.GetIndexer()
	}
	if err := f.adopt(ctx, informer); err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(f)
	if err != nil {
		return err
	}
	f.cluster.mu.Lock()
	f.cluster.running[f.gvk.GroupKind()]++
	f.cluster.mu.Unlock()
	return synced(ctx, registration)
}

// synced waits until a handler has been given every object that was there.
func synced(ctx context.Context, handler toolscache.ResourceEventHandlerRegistration) error {
	return wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(context.Context) (bool, error) { return handler.HasSynced(), nil })
}

// probe does what an informer would, since one that fails in the manager's
// cache blocks every later source and stops the manager.
func probe(ctx context.Context, resource metadata.ResourceInterface) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	list, err := resource.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	watch, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return err
	}
	watch.Stop()
	return nil
}

func (f *feed) managerInformer(ctx context.Context, namespace string) (cache.Informer, error) {
	// A cache answers a cancelled read, and a live client gives it up without a request.
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	err := f.cluster.cluster.GetClient().Get(cancelled, client.ObjectKey{Namespace: cmp.Or(namespace, "default"), Name: "probe"}, f.cluster.newObject(f.kind))
	f.readLive = errors.Is(err, context.Canceled)
	if strict := errors.As(err, new(*cache.ErrResourceNotCached)); (f.readLive || strict) && !f.wanted.Load() {
		return nil, errCachingOff
	}
	return f.cluster.cluster.GetCache().GetInformer(ctx, f.cluster.newObject(f.kind), cache.BlockUntilSynced(false))
}

func runSlimInformer(ctx context.Context, resource metadata.ResourceInterface) (cache.Informer, error) {
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, opts)
		},
		WatchFuncWithContext: resource.Watch,
	}, &metav1.PartialObjectMetadata{}, 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	err := informer.SetTransform(func(in any) (any, error) {
		if obj, ok := in.(*metav1.PartialObjectMetadata); ok {
			// kubectl's annotation holds the whole object, a Secret's data included.
			obj.Annotations, obj.ManagedFields = nil, nil
		}
		return in, nil
	})
	if err == nil {
		go informer.RunWithContext(ctx)
	}
	return informer, err
}

// addIndex adds an index to the informer, now or when there is one.
func (f *feed) addIndex(field string, values client.IndexerFunc) error {
	f.wanted.Store(true)
	f.mu.Lock()
	if f.indexes == nil {
		f.indexes = map[string]client.IndexerFunc{}
	}
	f.indexes[field] = values
	informer := f.informer
	f.mu.Unlock()
	if informer == nil {
		return nil
	}
	return f.adopt(f.cluster.ctx, informer)
}

// adopt gives the informer the indexes that waited for it.
func (f *feed) adopt(ctx context.Context, informer cache.Informer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.informer = informer
	for field, values := range f.indexes {
		err := f.cluster.cluster.GetCache().IndexField(ctx, f.cluster.newObject(f.kind), field, values)
		// Two controllers may each declare the index that they share.
		if err != nil && !strings.Contains(err.Error(), "indexer conflict") {
			return fmt.Errorf("indexing %s by %s: %w", f.gvk.GroupKind(), field, err)
		}
		delete(f.indexes, field)
	}
	return nil
}

// indexer returns what computes a field's values, if that can be known.
func (f *feed) indexer(field string) client.IndexerFunc {
	if values := f.cluster.indexesOf(f.gvk)[field]; values != nil && !f.slim {
		return values
	}
	if !f.ready.Load() || f.store == nil {
		return nil
	}
	// The index was added through the manager, which prefixes each value with the namespace.
	prefixed := f.store.GetIndexers()["field:"+field]
	if prefixed == nil {
		return nil
	}
	return func(obj client.Object) []string {
		values, _ := prefixed(obj)
		for i, value := range values {
			_, values[i], _ = strings.Cut(value, "/")
		}
		return values
	}
}

// key drops the namespace of a cluster-scoped object, as the server does.
func (f *feed) key(key client.ObjectKey) client.ObjectKey {
	if !f.namespaced {
		key.Namespace = ""
	}
	return key
}

type missingKindError struct {
	gvk   schema.GroupVersionKind
	cause error
}

func (e *missingKindError) Unwrap() error { return e.cause }

func (e *missingKindError) Error() string {
	return fmt.Sprintf("the cluster has no kind %s in %s: install its CRD", e.gvk.Kind, e.gvk.GroupVersion())
}

// Denied reports whether err is for want of a permission or a CRD, which takes a person to supply.
func Denied(err error) bool { return apierrors.IsForbidden(err) || meta.IsNoMatchError(err) }
