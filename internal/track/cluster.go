package track

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay/internal/clock"
)

const (
	// linger is how long a feed outlives its last reader, in case another comes.
	linger = 45 * time.Second
	// maxStrayFeeds bounds the feeds for single namespaces that only objects name, not the manager's options.
	maxStrayFeeds = 64
)

// Cluster holds the feeds and polls of one cluster, for all the controllers that read it.
type Cluster struct {
	cluster  cluster.Cluster
	mapper   *mapper
	metadata func() (metadata.Interface, error)
	policies sync.Map // kind to *policy

	start sync.Once
	ctx   context.Context //nolint:containedctx // Feeds outlive the pass that starts them.
	clock clock.Clock

	mu     sync.RWMutex
	feeds  map[schema.GroupKind][]*feed // the slices are never changed
	strays int
	// subscribed and indexes are what controllers have asked of the manager's cache.
	subscribed map[kind]bool
	indexes    map[kind]map[string]client.IndexerFunc // the inner maps are never changed

	polls   index
	polling chan struct{}
}

// NewCluster returns a Cluster that is usable after Start.
func NewCluster(c cluster.Cluster) *Cluster {
	return &Cluster{
		cluster: c,
		mapper:  &mapper{RESTMapper: c.GetRESTMapper()},
		metadata: sync.OnceValues(func() (metadata.Interface, error) {
			return metadata.NewForConfigAndClient(c.GetConfig(), c.GetHTTPClient())
		}),
		feeds:      map[schema.GroupKind][]*feed{},
		subscribed: map[kind]bool{},
		indexes:    map[kind]map[string]client.IndexerFunc{},
		polls:      index{stops: map[*bucket]func(){}},
		polling:    make(chan struct{}, maxPollsInFlight),
	}
}

var shared sync.Map // cache.Cache to *Cluster

// Shared returns the one Cluster of a manager.
func Shared(c cluster.Cluster) *Cluster {
	tracked, _ := shared.LoadOrStore(c.GetCache(), NewCluster(c))
	return tracked.(*Cluster) //nolint:forcetypeassert // Nothing else is stored.
}

// Start ties the Cluster to ctx. Only the first call counts.
func (c *Cluster) Start(ctx context.Context) {
	c.start.Do(func() {
		c.ctx, c.clock = ctx, clock.From(ctx)
		go func() {
			wait.UntilWithContext(ctx, func(context.Context) { c.tidy() }, time.Second)
			shared.CompareAndDelete(c.cluster.GetCache(), c)
			wakeAll(c.polls.all(func() {})) // as each feed does when it ends
		}()
	})
}

// tidy ends the feeds that nobody has needed for a while.
func (c *Cluster) tidy() {
	now := c.clock.Now()
	var ended []*feed
	c.mu.Lock()
	for gk, feeds := range c.feeds {
		c.feeds[gk] = slices.DeleteFunc(slices.Clone(feeds), func(f *feed) bool {
			if f.idleFor(now) < linger {
				return false
			}
			if ended = append(ended, f); f.stray {
				c.strays--
			}
			return true
		})
		if len(c.feeds[gk]) == 0 {
			delete(c.feeds, gk)
		}
	}
	c.mu.Unlock()
	for _, f := range ended {
		f.end()
	}
}

// feed returns the feed of a key, which starts when it is first opened. It returns nil if a new one would exceed
// maxStrayFeeds.
func (c *Cluster) feed(key feedKey) *feed {
	if f := c.existing(key); f != nil {
		return f
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	gk := key.gvk.GroupKind()
	if f := find(c.feeds[gk], key); f != nil {
		return f
	}
	if key.stray && c.strays == maxStrayFeeds {
		return nil
	} else if key.stray {
		c.strays++
	}
	f := newFeed(c, key)
	c.feeds[gk] = append(slices.Clip(c.feeds[gk]), f)
	return f
}

func (c *Cluster) existing(key feedKey) *feed { return find(c.feedsOf(key.gvk.GroupKind()), key) }

func find(feeds []*feed, key feedKey) *feed {
	if i := slices.IndexFunc(feeds, func(f *feed) bool { return f.feedKey == key }); i >= 0 {
		return feeds[i]
	}
	return nil
}

func (c *Cluster) feedsOf(gk schema.GroupKind) []*feed {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.feeds[gk]
}

// policy returns how the manager's client reads a kind.
func (c *Cluster) policy(k kind, namespaced bool) *policy {
	found, known := c.policies.Load(k)
	if !known {
		p := policyOf(c.cluster.GetClient(), c.cluster.GetCache(), k, namespaced)
		found, _ = c.policies.LoadOrStore(k, &p)
	}
	return found.(*policy) //nolint:forcetypeassert // Nothing else is stored.
}

// Index adds a field index to a kind, now or when its informer starts.
func (c *Cluster) Index(obj client.Object, field string, values client.IndexerFunc) error {
	k, err := c.kindOf(obj)
	if err != nil {
		return err
	}
	c.mu.Lock()
	all := map[string]client.IndexerFunc{field: values}
	maps.Copy(all, c.indexes[k])
	c.indexes[k] = all
	c.mu.Unlock()
	if !sameFunc(all[field], values) {
		return fmt.Errorf("%s has an index of that name with another function: pass the same function, or choose another name", k.gvk.GroupKind())
	}
	if f := c.existing(feedKey{kind: k}); f != nil {
		return f.addIndexes()
	}
	return nil
}

// asked returns a kind's indexes, and whether a controller has asked for the manager's informer of it.
func (c *Cluster) asked(k kind) (indexes map[string]client.IndexerFunc, informer bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.indexes[k], c.subscribed[k] || c.indexes[k] != nil
}
