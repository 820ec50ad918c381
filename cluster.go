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
	"github.com/belay-k8s/belay/internal/track"
)

// Cluster is a connection to a cluster other than the manager's. What a pass reads there wakes its object, as in the
// manager's own cluster. Package remote makes such connections from kubeconfig Secrets.
type Cluster struct {
	plain   cluster.Cluster
	tracked *track.Cluster
}

// Connect returns a Cluster that lives until ctx ends. Then every object that read from it is woken, and its sockets
// close, though a write that is under way gets up to 3 s to finish.
//
// Connect makes no request: kinds are watched as they are first read. While the cluster does not answer, reads and
// writes fail, at the latest when their context ends.
func Connect(ctx context.Context, config *rest.Config, opts ...cluster.Option) (*Cluster, error) {
	var callers *lease.Fence // nil stands for the one in each request's context
	fenceClients := func(o *cluster.Options) {
		o.HTTPClient, o.Client.HTTPClient = callers.Client(o.HTTPClient), callers.Client(o.Client.HTTPClient)
	}
	config = rest.CopyConfig(config)
	if config.Transport == nil {
		closeSocketsAfter(ctx, config)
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
	return &Cluster{remote, tracked}, nil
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

// Client returns a client for this cluster that tracks its reads and writes for the pass. c must be the Client that
// the pass received, and not a wrapper around it.
func (cl *Cluster) Client(c Client) Client { return passOf(c, "Cluster.Client").In(cl.tracked) }

// REST returns what a client of another type needs to share this cluster's sockets, as
// in NewForConfigAndClient(cl.REST()). What is read that way wakes nothing.
func (cl *Cluster) REST() (*rest.Config, *http.Client) {
	return cl.plain.GetConfig(), cl.plain.GetHTTPClient()
}
