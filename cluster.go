package belay

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/loop"
	"github.com/belay-k8s/belay/internal/track"
)

// Cluster is a cluster other than the manager's, whose objects wake a pass all the same.
type Cluster struct{ tracked *track.Cluster }

// Connect returns a Cluster that lives until ctx ends, and then wakes every
// object that read from it. Kinds are watched as they are first read.
func Connect(ctx context.Context, config *rest.Config, opts ...cluster.Option) (*Cluster, error) {
	remote, err := cluster.New(config, opts...)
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
