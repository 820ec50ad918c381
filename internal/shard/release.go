package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	releaseWorkers = 8
	// busyRetry is how soon an object that is still in a pass is looked at again.
	busyRetry = 50 * time.Millisecond
	// strayInterval is how often a ring is searched for cluster-scoped objects with no live shard.
	strayInterval = 15 * time.Second
	// maxLag is longer than a cache that has fallen behind is believed.
	maxLag = 5 * time.Minute
)

// A place is a kind in one namespace, or in all.
type place struct {
	kind      schema.GroupKind
	namespace string
}

// Serve lets go of a kind's objects as they are assigned elsewhere, until ctx ends. Each controller
// of the kind calls it, with a function that reports whether it is running an object or may yet start to.
func (s *Shard) Serve(ctx context.Context, kind schema.GroupVersionKind, namespaces []string, uses func(client.ObjectKey) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == nil {
		s.users = map[schema.GroupKind][]func(client.ObjectKey) bool{}
	}
	s.users[kind.GroupKind()] = append(s.users[kind.GroupKind()], uses)
	go func() {
		select {
		case <-ctx.Done():
			return
		case <-s.Manager.Elected():
		}
		// The controller itself reports a kind that is missing.
		_ = wait.PollUntilContextCancel(ctx, LookEvery, true, func(context.Context) (bool, error) { return s.start(ctx, kind, namespaces) == nil, nil })
	}()
}

// part reports whether an object may be let go now. A visit that begins too late to be seen here finds that [Shard.MayHaveLetGo].
func (s *Shard) part(kind schema.GroupKind, obj client.Object) bool {
	s.parting.Set(obj.GetUID(), nil, maxLag)
	s.mu.Lock()
	users := s.users[kind]
	s.mu.Unlock()
	return !slices.ContainsFunc(users, func(uses func(client.ObjectKey) bool) bool { return uses(client.ObjectKeyFromObject(obj)) })
}

func (s *Shard) start(ctx context.Context, kind schema.GroupVersionKind, namespaces []string) error {
	mapping, err := s.Manager.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	api, err := metadata.NewForConfigAndClient(s.Manager.GetConfig(), s.Manager.GetHTTPClient())
	if err != nil {
		return err
	}
	clusterScoped := mapping.Scope.Name() == meta.RESTScopeNameRoot
	if clusterScoped {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		if _, served := s.served.LoadOrStore(place{kind.GroupKind(), namespace}, nil); served {
			continue // for another controller
		}
		if clusterScoped && s.ring != "" {
			go wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
				if err := s.freeStrays(ctx, kind, api.Resource(mapping.Resource)); err != nil && ctx.Err() == nil {
					log.FromContext(ctx).Error(err, "Could not free the objects of shards that have gone; will try again")
				}
			}, strayInterval, 0.5, true)
		}
		only := func(options *metav1.ListOptions) { options.LabelSelector = s.leaving.String() }
		s.release(ctx, kind, metadatainformer.NewFilteredMetadataInformer(api, mapping.Resource, namespace, 0, nil, only).Informer())
	}
	return nil
}

// release lets go of each object that an informer shows, once no controller uses it.
func (s *Shard) release(ctx context.Context, kind schema.GroupVersionKind, leaving toolscache.SharedIndexInformer) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](busyRetry, time.Minute))
	context.AfterFunc(ctx, queue.ShutDown)
	add := func(obj any) {
		key, _ := toolscache.MetaNamespaceKeyFunc(obj) // fails only for what is no object
		queue.Add(key)
	}
	_, _ = leaving.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, obj any) { add(obj) }}) // fails only once it has stopped
	go leaving.RunWithContext(ctx)

	handle := func(key string) {
		defer queue.Done(key)
		found, _, _ := leaving.GetStore().GetByKey(key)
		switch obj, there := found.(*metav1.PartialObjectMetadata); {
		case !there:
			queue.Forget(key)
		case !s.part(kind.GroupKind(), obj):
			queue.AddAfter(key, busyRetry)
		default:
			if err := s.letGo(ctx, kind, obj); err == nil {
				queue.Forget(key)
			} else if ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Could not hand an object to its next shard; will try again", "object", key)
				queue.AddRateLimited(key)
			}
		}
	}
	for range releaseWorkers {
		go func() {
			for key, stop := queue.Get(); !stop; key, stop = queue.Get() {
				handle(key)
			}
		}()
	}
}

// freeStrays has the sharder's webhook assign anew the objects that no live shard holds.
// The sharder's own search for those passes over a kind that has no namespaces.
func (s *Shard) freeStrays(ctx context.Context, kind schema.GroupVersionKind, api metadata.ResourceInterface) error {
	members, err := s.peers.members(ctx, s.ring)
	if err != nil || len(members) == 0 {
		return err
	}
	strays, err := api.List(ctx, metav1.ListOptions{LabelSelector: fmt.Sprintf("%s notin (%s)", s.held, strings.Join(members, ","))})
	if err != nil || len(strays.Items) == 0 {
		return err
	}
	// One that has joined since may hold some of them.
	if members, err = s.peers.members(ctx, s.ring); err != nil {
		return err
	}
	for i := range strays.Items {
		if obj := &strays.Items[i]; !slices.Contains(members, obj.Labels[s.held]) {
			err = errors.Join(err, s.letGo(ctx, kind, obj))
		}
	}
	return err
}
