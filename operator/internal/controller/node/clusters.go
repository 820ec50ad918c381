package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/remote"
)

// clusters are where the Nodes are.
type clusters struct {
	remote *remote.Clusters
	// own is the operator's cluster. That has a connection like any other, because the
	// manager's cache may be limited to some namespaces, and a drain must see every pod.
	own    *belay.Memo[*rest.Config, *belay.Cluster]
	config *rest.Config
	ownID  atomic.Pointer[types.UID]
}

func newClusters(config *rest.Config) *clusters {
	config = rest.CopyConfig(config)
	config.QPS = -1
	return &clusters{remote: remote.New("clusters", remote.Options{Connect: connect}), own: belay.NewMemo(connect), config: config}
}

// A site is a pass's view of the Node's cluster.
type site struct {
	belay.Client
	connection *belay.Cluster
}

// visit returns a function that runs f in the Node's cluster.
func (cs *clusters) visit(f func(context.Context, site, *retirement) error) belay.Func[*retirement] {
	return func(ctx context.Context, c belay.Client, ret *retirement) error {
		enter := func(ctx context.Context, s site, id types.UID, err error) error {
			if err != nil {
				return fmt.Errorf("identifying the Node's cluster: %w", err)
			}
			// In another cluster the Node would be missing, and that would pass for success.
			if pinned := ret.Status.ClusterID; pinned != string(id) && ret.Status.NodeUID != "" {
				config, _ := s.connection.REST()
				return belay.Stall("ClusterChanged", "%s is %w in which %s was found: its kube-system has the UID %s, not %s", config.Host, errOtherCluster, nodeRef(ret), id, pinned)
			}
			ret.Status.ClusterID = string(id)
			return f(ctx, s, ret)
		}
		if ref := ret.Spec.KubeconfigSecretRef; ref != nil {
			return cs.remote.Visit(ctx, c, remote.Secret{Namespace: ref.Namespace, Name: ref.Name, Key: ref.Key}, func(ctx context.Context, far remote.Cluster) error {
				id, err := far.ID()
				return enter(ctx, site{far.Client, far.Connection}, id, err)
			})
		}
		connection, err := cs.own.Get(ctx, c, cs.config)
		if err != nil {
			return err
		}
		s := site{connection.Client(c), connection}
		id, err := cs.identifyOwn(ctx, s)
		return enter(ctx, s, id, err)
	}
}

func (cs *clusters) identifyOwn(ctx context.Context, s site) (types.UID, error) {
	if id := cs.ownID.Load(); id != nil {
		return *id, nil
	}
	var system corev1.Namespace
	err := s.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system, belay.Live(), belay.Untracked())
	if err == nil {
		cs.ownID.Store(&system.UID)
	}
	return system.UID, err
}

var errOtherCluster = errors.New("not the cluster")

// lacksAccess reports whether the fault is in our credentials, and so says nothing of the Node or its cluster.
func lacksAccess(err error) bool { return remote.LacksAccess(err) || errors.Is(err, errOtherCluster) }
