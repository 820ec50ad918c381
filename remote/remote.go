// Package remote lets a pass work in a cluster whose kubeconfig is in a Secret:
//
//	clusters := remote.New("workloads", remote.Options{})
//	...
//	return clusters.Visit(ctx, c, remote.Secret{Namespace: obj.Namespace, Name: obj.Spec.Kubeconfig},
//		func(ctx context.Context, far remote.Cluster) error {
//			return far.Need(ctx, key, &node) // a change to it wakes the object
//		})
//
// A missing Secret is a wait, and a new kubeconfig makes a new connection. Objects with the same kubeconfig
// share one, which closes when none needs it. A cluster that is down holds up only its own objects.
//
// Only a kubeconfig that is complete in itself is accepted. One with an exec plugin or a file path would
// have the operator run a program, or send its own files, for whoever can write the Secret.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
)

// ReasonInvalidKubeconfig is the stall for a Secret that holds no kubeconfig that can be used.
const ReasonInvalidKubeconfig = "InvalidKubeconfig"

// greetingTimeout is how long a cluster may take over one small read before it counts as down.
const greetingTimeout = 5 * time.Second

// Secret says where a kubeconfig is.
type Secret struct {
	Namespace, Name string
	// Key defaults to "value", which is Cluster API's.
	Key string
}

// Options configure [Clusters].
type Options struct {
	// MaxVisits is how many passes may work in one cluster at a time. It limits how many workers a dead cluster can
	// hold up. Defaults to 4.
	MaxVisits int
	// Connect makes a connection that lasts for life. Set it to add indexes or
	// options for the cache. Defaults to [belay.Connect] with the manager's scheme.
	Connect func(life context.Context, config *rest.Config) (*belay.Cluster, error)
}

// Clusters has a connection for each kubeconfig in use.
type Clusters struct {
	budget      *budget.Budget
	connections *belay.Memo[origin, *belay.Cluster]
}

type origin struct {
	kubeconfig string
	scheme     *runtime.Scheme
}

// New returns Clusters with no connection yet. The name is that of their budget, in which each cluster is an endpoint.
func New(name string, opts Options) *Clusters {
	return &Clusters{
		budget: budget.New(name, budget.Options{Classify: classify, MaxInFlight: cmp.Or(opts.MaxVisits, 4)}),
		connections: belay.NewMemo(func(life context.Context, from origin) (*belay.Cluster, error) {
			config, err := parseKubeconfig([]byte(from.kubeconfig))
			if err != nil {
				return nil, belay.Stall(ReasonInvalidKubeconfig, "it is refused, as %w", err)
			}
			config.QPS = -1 // client-go's limiter sleeps; the API server's priority and fairness does this better
			if opts.Connect != nil {
				return opts.Connect(life, config)
			}
			return belay.Connect(life, config, func(o *cluster.Options) { o.Scheme = from.scheme })
		}),
	}
}

// Cluster is the pass's client for another cluster, which has just answered a request.
type Cluster struct {
	belay.Client
	Connection *belay.Cluster

	id    types.UID
	idErr error
}

// ID returns the UID of the cluster's kube-system, or why that may not be read. Store it with whatever you
// make there: if the Secret later leads to another cluster, things that are missing have not been deleted.
func (c Cluster) ID() (types.UID, error) { return c.id, c.idErr }

// Visit calls f in the cluster of a kubeconfig. It first makes one small request,
// since a cache would go on answering for a cluster that had died.
func (cs *Clusters) Visit(ctx context.Context, c belay.Client, at Secret, f func(context.Context, Cluster) error) error {
	connection, err := cs.connect(ctx, c, at)
	if err != nil {
		return accessError{err}
	}
	config, _ := connection.REST()
	return cs.budget.Do(ctx, config.Host, "", func(ctx context.Context) error {
		far := Cluster{Client: connection.Client(c), Connection: connection}
		if far.id, far.idErr = identify(ctx, far); far.idErr != nil && !apierrors.IsForbidden(far.idErr) {
			return greetingError{fmt.Errorf("reaching the cluster at %s: %w", config.Host, far.idErr)}
		}
		return f(ctx, far)
	})
}

func (cs *Clusters) connect(ctx context.Context, c belay.Client, at Secret) (*belay.Cluster, error) {
	var secret corev1.Secret
	if err := c.Need(ctx, client.ObjectKey{Namespace: at.Namespace, Name: at.Name}, &secret); err != nil {
		return nil, err
	}
	key := cmp.Or(at.Key, "value")
	if len(secret.Data[key]) == 0 {
		return nil, belay.Stall(ReasonInvalidKubeconfig, "%s has nothing under the key %q", belay.Ref(c, &secret), key)
	}
	connection, err := cs.connections.Get(ctx, c, origin{string(secret.Data[key]), c.Scheme()})
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig in %s: %w", belay.Ref(c, &secret), err)
	}
	return connection, nil
}

func identify(ctx context.Context, c client.Reader) (types.UID, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	system := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
	err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system, belay.Live(), belay.Untracked())
	return system.UID, err
}

type greetingError struct{ error }

func (e greetingError) Unwrap() error { return e.error }

// An accessError is a kubeconfig that is missing or unusable.
type accessError struct{ error }

func (e accessError) Unwrap() error { return e.error }

// LacksAccess reports whether an error of [Clusters.Visit] is due to the credentials, and so does not show that the
// cluster is down. Use it in GiveUpIf, so that a mistyped Secret is not taken for a dead cluster.
func LacksAccess(err error) bool {
	if refusal := (*budget.Refusal)(nil); errors.As(err, &refusal) {
		err = refusal.Cause
	}
	return errors.As(err, new(accessError)) || errors.As(err, new(*tls.CertificateVerificationError)) ||
		apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err)
}

// classify judges a cluster by its greeting alone, so one object's failing webhook cannot shut out the others.
func classify(err error) budget.Verdict {
	var greeting greetingError
	if errors.As(err, &greeting) {
		return budget.Kubernetes(greeting)
	}
	return budget.Verdict{Class: budget.Rejected}
}
