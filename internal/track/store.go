package track

import (
	"context"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// store is the informers behind a feed, from one start until it fails or ends.
type store struct {
	resource
	feed     *feed
	scope    scope
	informer cache.Informer
	// shared are the informers by namespace. A cache of an unknown shape has none.
	shared map[string]toolscache.SharedIndexInformer
	// failedAt holds the versions that they had reached when the feed last failed.
	failedAt map[string]string
}

func (s *store) in(namespace string) toolscache.SharedIndexInformer {
	if informer := s.shared[namespace]; informer != nil {
		return informer
	}
	return s.shared[""]
}

// peek returns the store's own copy of an object, or nil.
func (s *store) peek(key client.ObjectKey) client.Object {
	if informer := s.in(key.Namespace); informer != nil {
		obj, _, _ := informer.GetStore().GetByKey(toolscache.NamespacedNameAsObjectName(key).String()) // a store in memory cannot fail
		return asObject(obj)
	}
	c := s.feed.cluster
	ctx, cancel := context.WithTimeout(c.ctx, time.Second) // a cache that has synced does not wait
	defer cancel()
	if obj := c.newObject(s.kind); c.cluster.GetCache().Get(ctx, key, obj, client.UnsafeDisableDeepCopy) == nil {
		return obj
	}
	return nil
}

// sameInformers reports whether a handler on one store's informers is on the other's too.
func (s *store) sameInformers(other *store) bool {
	return other != nil && len(s.shared) > 0 && maps.Equal(s.shared, other.shared)
}

func (s *store) stopped() bool {
	for _, informer := range s.shared {
		if informer.IsStopped() {
			return true
		}
	}
	return s.informer.IsStopped()
}

func (s *store) useManagersInformer(ctx context.Context) (err error) {
	f := s.feed
	if s.informer, err = f.cluster.cluster.GetCache().GetInformer(ctx, f.cluster.newObject(s.kind), cache.BlockUntilSynced(false)); err != nil {
		return err
	}
	s.shared = sharedInformers(s.informer, s.namespaced)
	f.mu.Lock()
	f.indexable = true
	f.mu.Unlock()
	return f.addIndexes()
}

// addIndexes gives the manager's informer, if the feed has come to use it, the indexes that it lacks.
func (f *feed) addIndexes() error {
	f.mu.Lock()
	indexable := f.indexable
	f.mu.Unlock()
	if !indexable {
		return nil
	}
	c := f.cluster
	indexes, _ := c.asked(f.kind)
	for field, values := range indexes {
		if err := c.cluster.GetCache().IndexField(c.ctx, c.newObject(f.kind), field, values); err != nil && !isIndexConflict(err) {
			return fmt.Errorf("indexing %s by %s: %w", f.gvk.GroupKind(), field, err)
		}
	}
	return nil
}

// slimObject is what a slim feed keeps of an object.
type slimObject struct {
	metav1.PartialObjectMetadata
	// annotations stands for those that were dropped: kubectl's holds the whole object, a Secret's data included.
	annotations uint64
}

func slim(in any) (any, error) {
	obj, ok := in.(*metav1.PartialObjectMetadata)
	if !ok {
		return in, nil
	}
	out := &slimObject{*obj, annotationsOf(obj)}
	out.Annotations, out.ManagedFields = nil, nil
	for _, order := range []string{status.AnnotationAbandon, status.AnnotationPaused, status.AnnotationRetry} {
		if value, given := obj.Annotations[order]; given {
			metav1.SetMetaDataAnnotation(&out.ObjectMeta, order, value)
		}
	}
	return out, nil
}

// runSlimInformer runs an informer of metadata until ctx ends, and calls fail when that is not worth going on with.
func (s *store) runSlimInformer(ctx context.Context, fail func(error)) error {
	api, err := s.api(s.scope[0])
	if err != nil {
		return err
	}
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return api.List(ctx, opts)
		},
		WatchFuncWithContext: api.Watch,
	}, &metav1.PartialObjectMetadata{}, 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	// These fail only once the informer runs.
	_ = informer.SetTransform(slim)
	_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		if err = s.listError(err); Denied(err) {
			fail(err)
		} else {
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		}
	})
	s.informer, s.shared = informer, map[string]toolscache.SharedIndexInformer{"": informer}
	go informer.RunWithContext(ctx)
	return nil
}
