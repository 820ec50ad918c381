package belay

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/lease"
	"github.com/belay-k8s/belay/internal/loop"
	"github.com/belay-k8s/belay/internal/track"
)

// Cluster is a cluster other than the manager's, whose objects wake a pass all the same.
type Cluster struct{ tracked *track.Cluster }

// Connect returns a Cluster that lives until ctx ends, and then wakes every
// object that read from it. Kinds are watched as they are first read. While the
// cluster does not answer, reads and writes fail, at the latest when their context ends.
func Connect(ctx context.Context, config *rest.Config, opts ...cluster.Option) (*Cluster, error) {
	var callers *lease.Fence // nil stands for the one in each request's context
	fenceClients := func(o *cluster.Options) {
		o.HTTPClient, o.Client.HTTPClient = callers.Client(o.HTTPClient), callers.Client(o.Client.HTTPClient)
	}
	remote, err := cluster.New(callers.Config(config), append(slices.Clip(opts), fenceClients, boundDiscovery)...)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	go func() {
		if err := remote.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "The cache of a remote cluster stopped", "host", config.Host)
		}
	}()
	tracked := track.NewCluster(remote)
	tracked.Start(ctx)
	return &Cluster{tracked}, nil
}

// discoveryTimeout ends a request for discovery, which takes no context and holds the mapper's lock.
const discoveryTimeout = 30 * time.Second

func boundDiscovery(o *cluster.Options) {
	newMapper := o.MapperProvider
	if newMapper == nil {
		newMapper = apiutil.NewDynamicRESTMapper
	}
	o.MapperProvider = func(config *rest.Config, httpClient *http.Client) (meta.RESTMapper, error) {
		limited := *httpClient
		limited.Timeout = cmp.Or(limited.Timeout, discoveryTimeout)
		mapper, err := newMapper(config, &limited)
		return track.Bounded(mapper), err
	}
}

// Index is [Builder.Index] for this cluster.
func (cl *Cluster) Index(obj client.Object, field string, values client.IndexerFunc) error {
	return cl.tracked.Index(obj, field, values)
}

// Client returns the client of a pass, turned to this cluster. Give it the very
// Client that the pass received.
func (cl *Cluster) Client(c Client) Client {
	pass, ok := c.(*loop.Client)
	if !ok {
		panic(fmt.Sprintf("belay: Cluster.Client needs the Client that the pass received, not a %T", c))
	}
	return pass.In(cl.tracked)
}
