package track

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay/internal/clock"
)

// Cluster holds the feeds and polls of one cluster, for all the controllers that read it.
type Cluster struct {
	cluster  cluster.Cluster
	metadata func() (metadata.Interface, error)

	start sync.Once
	ctx   context.Context //nolint:containedctx // Feeds outlive the pass that starts them.
	clock clock.Clock

	mu      sync.RWMutex
	feeds   map[feedKey]*feed
	running map[schema.GroupKind]int
	indexes map[schema.GroupVersionKind]map[string]client.IndexerFunc // the inner maps are never changed

	polls   index
	polling chan struct{}
}

// NewCluster returns a Cluster that is usable after Start.
func NewCluster(c cluster.Cluster) *Cluster {
	return &Cluster{
		cluster: c,
		metadata: sync.OnceValues(func() (metadata.Interface, error) {
			return metadata.NewForConfigAndClient(c.GetConfig(), c.GetHTTPClient())
		}),
		feeds:   map[feedKey]*feed{},
		running: map[schema.GroupKind]int{},
		indexes: map[schema.GroupVersionKind]map[string]client.IndexerFunc{},
		polls:   index{stops: map[*bucket]func(){}},
		polling: make(chan struct{}, maxPollsInFlight),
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
		context.AfterFunc(ctx, func() {
			shared.CompareAndDelete(c.cluster.GetCache(), c)
			// No event will come any more, so whoever relies on one must look elsewhere.
			c.polls.wakeAll()
			for _, f := range c.feedsWhere(func(*feed) bool { return true }) {
				f.interests.wakeAll()
			}
		})
	})
}

// Index adds a field index to a kind, now or when its informer starts.
func (c *Cluster) Index(obj client.Object, field string, values client.IndexerFunc) error {
	k, err := c.kindOf(obj)
	if err != nil {
		return err
	}
	c.mu.Lock()
	all := map[string]client.IndexerFunc{field: values}
	maps.Copy(all, c.indexes[k.gvk])
	c.indexes[k.gvk] = all
	c.mu.Unlock()
	return c.feed(feedKey{kind: k}).addIndex(field, values)
}

func (c *Cluster) indexesOf(gvk schema.GroupVersionKind) map[string]client.IndexerFunc {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.indexes[gvk]
}

func (c *Cluster) feed(key feedKey) *feed {
	c.mu.RLock()
	f := c.feeds[key]
	c.mu.RUnlock()
	if f != nil {
		return f
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if f = c.feeds[key]; f == nil {
		f = &feed{feedKey: key, cluster: c, managerScope: scopeOf(c.cluster.GetCache(), key.gvk, true)}
		c.feeds[key] = f
	}
	return f
}

func (c *Cluster) feedsWhere(test func(*feed) bool) []*feed {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var feeds []*feed
	for _, f := range c.feeds {
		if test(f) {
			feeds = append(feeds, f)
		}
	}
	return feeds
}

func (c *Cluster) runningFeeds(kind schema.GroupKind) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.running[kind]
}
