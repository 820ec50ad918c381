package belay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/belay-k8s/belay/internal/shard"
)

// A Shard says which objects one process of an operator runs. Set either Label or Ring.
type Shard struct {
	// Label is the key of a label by which people assign objects, such as example.com/shard.
	Label string
	// Ring is the name of a ControllerRing of kubernetes-controller-sharding, whose sharder
	// assigns and moves objects. It must list the kind of each of the manager's controllers.
	Ring string
	// Name is the shard's. With Label it is the label's value, and the shard with no name runs
	// the objects that lack the label. In a Ring it defaults to the host's name, which is the pod's.
	Name string
	// Kinds are those of which the manager caches only the shard's objects. Name the kinds that it reconciles,
	// unless a pass must list all the objects of one. By default everything is cached, which saves no memory.
	Kinds []client.Object
}

// NewShardManager is [NewFencedManager] for one shard of an operator. Its Belay controllers run
// only the shard's objects. An object that moves keeps its clocks and its steps, and its next
// shard starts only when the last one's pass has ended, or that shard's Lease has run out.
//
// Each shard has a Lease of its own, so leader election is turned on, and the Lease is given up when the
// manager stops: end the process then. With a Label, LeaderElectionID must be the same in all shards. The
// manager needs to patch the kinds that it reconciles, and to get, list, create and update Leases.
func NewShardManager(config *rest.Config, options manager.Options, s Shard) (manager.Manager, error) {
	member, err := s.join(config, &options)
	if err != nil {
		return nil, fmt.Errorf("setting up the shard: %w", err)
	}
	options.Cache.ByObject = maps.Collect(maps.All(options.Cache.ByObject))
	mgr := &shardManager{}
	for _, kind := range s.Kinds {
		gvk, err := narrowCache(&options.Cache, cmp.Or(options.Scheme, scheme.Scheme), kind, member.Cached)
		if err != nil {
			return nil, fmt.Errorf("setting up the shard: %w", err)
		}
		mgr.split = append(mgr.split, gvk.GroupKind())
	}
	options.LeaderElection, options.LeaderElectionReleaseOnCancel, options.LeaderElectionID = true, true, member.Lease()
	addToBase(&options, func(ctx context.Context) context.Context { return shard.Into(ctx, member) })
	if mgr.Manager, err = NewFencedManager(config, options); err != nil {
		return nil, err
	}
	member.Manager = mgr
	return mgr, nil
}

type shardManager struct {
	manager.Manager
	split []schema.GroupKind
}

// Splits reports whether a manager comes from [NewShardManager] with a kind in its Kinds, and so
// caches only some of that kind's objects. Code that must see them all can refuse such a manager.
func Splits(mgr manager.Manager, kind schema.GroupKind) bool {
	m, sharded := mgr.(*shardManager)
	return sharded && slices.Contains(m.split, kind)
}

// join returns the shard, and tells the options where its Lease is.
func (s Shard) join(config *rest.Config, options *manager.Options) (_ *shard.Shard, err error) {
	switch {
	case config == nil:
		return nil, errors.New("the config is nil")
	case (s.Label == "") == (s.Ring == ""):
		return nil, errors.New("give it either a Label or a Ring")
	case s.Label != "" && options.LeaderElectionID == "":
		return nil, errors.New("set LeaderElectionID, to the same in all shards")
	case options.LeaderElectionResourceLockInterface != nil:
		return nil, errors.New("leave out LeaderElectionResourceLockInterface, since a shard has a Lease of its own")
	case options.LeaderElectionNamespace == "":
		inPod := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{}, &clientcmd.ConfigOverrides{})
		if options.LeaderElectionNamespace, _, err = inPod.Namespace(); err != nil {
			return nil, fmt.Errorf("outside a pod, set LeaderElectionNamespace: %w", err)
		}
	}
	config = rest.CopyConfig(cmp.Or(options.LeaderElectionConfig, config))
	config.Timeout = ptr.Deref(options.RenewDeadline, defaultRenewDeadline) / 2 // one request that hangs must not cost the Lease
	api, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	leases := api.Leases(options.LeaderElectionNamespace)
	if s.Label != "" {
		return shard.ByLabel(s.Label, s.Name, options.LeaderElectionID, leases)
	}
	if s.Name == "" {
		if s.Name, err = os.Hostname(); err != nil {
			return nil, err
		}
	}
	// The sharder counts a shard only while the holder of its Lease has the Lease's own name.
	options.LeaderElectionResourceLockInterface = &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: options.LeaderElectionNamespace, Name: s.Name}, Client: api,
		LockConfig: resourcelock.ResourceLockConfig{Identity: s.Name}, Labels: labels.Merge(options.LeaderElectionLabels, labels.Set{shard.RingLabel: s.Ring}),
	}
	return shard.InRing(s.Ring, s.Name, leases)
}

// narrowCache adds a selector to whatever the options say of a kind.
func narrowCache(options *cache.Options, types *runtime.Scheme, kind client.Object, selector labels.Selector) (schema.GroupVersionKind, error) {
	gvk, err := apiutil.GVKForObject(kind, types)
	if err != nil {
		return gvk, fmt.Errorf("%T in Kinds: %w", kind, err)
	}
	for other := range options.ByObject {
		if theirs, _ := apiutil.GVKForObject(other, types); theirs == gvk { // the manager reports an unknown one
			kind = other
		}
	}
	by := options.ByObject[kind]
	for _, namespaces := range []map[string]cache.Config{by.Namespaces, options.DefaultNamespaces} {
		for name, config := range namespaces {
			if config.LabelSelector != nil {
				return gvk, fmt.Errorf("leave %T out of Kinds, since the cache has a label selector for the namespace %q", kind, name)
			}
		}
	}
	if by.Label == nil {
		by.Label = options.DefaultLabelSelector
	}
	if by.Label == nil {
		by.Label = labels.Everything()
	}
	requirements, _ := selector.Requirements()
	by.Label = by.Label.Add(requirements...)
	options.ByObject[kind] = by
	return gvk, nil
}
