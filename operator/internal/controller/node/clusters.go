package node

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	// greetingTimeout is how long a cluster may take over one small read before it counts as down.
	greetingTimeout = 5 * time.Second
	// maxVisits is how many of the 16 workers one remote cluster can hold.
	maxVisits = 4
)

// sweepInterval is how often the connections that nobody needs are closed.
var sweepInterval = time.Minute

// own is the key of the operator's own cluster. That has a connection like any other, because the manager's
// cache may be limited to some namespaces, and a drain must see every pod.
var own v1alpha1.KubeconfigSecretRef

// clusters holds a connection for each kubeconfig in use.
type clusters struct {
	mgr    ctrl.Manager
	budget *budget.Budget
	ownID  atomic.Pointer[string]

	mu   sync.Mutex
	open map[v1alpha1.KubeconfigSecretRef]*connection // nil once the manager has stopped
}

func newClusters(mgr ctrl.Manager) *clusters {
	return &clusters{
		mgr:    mgr,
		budget: budget.New("clusters", budget.Options{Classify: classify, MaxInFlight: maxVisits}),
		open:   map[v1alpha1.KubeconfigSecretRef]*connection{},
	}
}

// A site is a pass's view of the Node's cluster.
type site struct {
	belay.Client
	core rest.Interface
}

// visit returns a function that runs f in the Node's cluster, within that cluster's budget if it is remote.
func (cs *clusters) visit(f func(context.Context, site, *retirement) error) belay.Func[*retirement] {
	return func(ctx context.Context, c belay.Client, ret *retirement) error {
		conn, err := cs.connection(ctx, c, ret)
		if err != nil {
			return accessError{err}
		}
		s := site{conn.Client(c), conn.core}
		run := func(ctx context.Context) error {
			id, err := cs.identify(ctx, s, ret)
			if err != nil {
				return err
			}
			// In another cluster the Node would be missing, and that would pass for success.
			if pinned := ret.Status.ClusterID; pinned != id && ret.Status.NodeUID != "" {
				return accessError{belay.Stall("ClusterChanged", "%s is not the cluster in which %s was found: its kube-system has the UID %s, not %s", conn.host, nodeRef(ret), id, pinned)}
			}
			ret.Status.ClusterID = id
			return f(ctx, s, ret)
		}
		if ret.Spec.KubeconfigSecretRef == nil {
			return run(ctx)
		}
		return cs.budget.Do(ctx, conn.host, "", run)
	}
}

// identify asks a remote cluster every time: its cache would go on answering after it had died.
func (cs *clusters) identify(ctx context.Context, s site, ret *retirement) (string, error) {
	local := ret.Spec.KubeconfigSecretRef == nil
	if id := cs.ownID.Load(); local && id != nil {
		return *id, nil
	}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	var system corev1.Namespace
	if err := s.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system, belay.Live(), belay.Untracked()); err != nil {
		return "", greetingError{err}
	}
	id := string(system.UID)
	if local {
		cs.ownID.Store(&id)
	}
	return id, nil
}

type greetingError struct{ error }

func (e greetingError) Error() string { return "reaching the Node's cluster: " + e.error.Error() }
func (e greetingError) Unwrap() error { return e.error }

// An accessError is a kubeconfig that is missing, unusable, or for another cluster.
type accessError struct{ error }

func (e accessError) Unwrap() error { return e.error }

// lacksAccess reports whether the fault is in our credentials, and so says nothing of the Node or its cluster.
func lacksAccess(err error) bool {
	if refusal, ok := errors.AsType[*budget.Refusal](err); ok {
		err = refusal.Cause
	}
	return errors.As(err, new(accessError)) || errors.As(err, new(*tls.CertificateVerificationError)) ||
		apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err)
}

// classify judges a cluster by its greeting alone, so one Node's failing webhook cannot shut out the others.
func classify(err error) budget.Verdict {
	if greeting, ok := errors.AsType[greetingError](err); ok {
		return budget.Kubernetes(greeting)
	}
	return budget.Verdict{Class: budget.Rejected}
}

func (cs *clusters) connection(ctx context.Context, c belay.Client, ret *retirement) (*connection, error) {
	ref := ret.Spec.KubeconfigSecretRef
	if ref == nil {
		return cs.obtain(ctx, own, nil, func() (*rest.Config, error) { return cs.mgr.GetConfig(), nil })
	}
	var secret corev1.Secret
	if err := c.Need(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &secret); err != nil {
		return nil, err
	}
	kubeconfig := secret.Data[ref.Key]
	if len(kubeconfig) == 0 {
		return nil, belay.Stall("InvalidKubeconfig", "%s has nothing under the key %q", belay.Ref(c, &secret), ref.Key)
	}
	return cs.obtain(ctx, *ref, kubeconfig, func() (*rest.Config, error) {
		config, err := parseKubeconfig(kubeconfig)
		if err != nil {
			return nil, belay.Stall("InvalidKubeconfig", "the kubeconfig in %s is refused, as %w", belay.Ref(c, &secret), err)
		}
		return config, nil
	})
}

// obtain returns the connection under key, made anew if the kubeconfig has changed.
func (cs *clusters) obtain(ctx context.Context, key v1alpha1.KubeconfigSecretRef, kubeconfig []byte, load func() (*rest.Config, error)) (*connection, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.open == nil {
		return nil, errors.New("the operator is stopping")
	}
	if conn := cs.open[key]; conn != nil {
		if bytes.Equal(conn.kubeconfig, kubeconfig) {
			return conn, nil
		}
		conn.close()
		delete(cs.open, key)
	}
	config, err := load()
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctrl.LoggerInto(ctx, cs.mgr.GetLogger().WithValues("cluster", config.Host)), config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the Node's cluster: %w", err)
	}
	conn.kubeconfig, cs.open[key] = kubeconfig, conn
	return conn, nil
}

// Start implements manager.Runnable. It closes connections that are no longer needed, and all at the end.
func (cs *clusters) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, cs.sweep, sweepInterval)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, conn := range cs.open {
		conn.close()
	}
	cs.open = nil
	return nil
}

func (cs *clusters) sweep(ctx context.Context) {
	cs.mu.Lock()
	idle := maps.Clone(cs.open)
	cs.mu.Unlock()
	delete(idle, own)
	var all v1alpha1.NodeRetirementList
	if len(idle) == 0 || cs.mgr.GetCache().List(ctx, &all, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	for _, ret := range slices.DeleteFunc(all.Items, finished) {
		if ref := ret.Spec.KubeconfigSecretRef; ref != nil {
			delete(idle, *ref)
		}
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for key, conn := range idle {
		if conn.close(); cs.open[key] == conn {
			delete(cs.open, key)
		}
	}
}

func finished(ret retirement) bool {
	return ret.Spec.Trigger == v1alpha1.TriggerNow && ret.DeletionTimestamp == nil &&
		meta.IsStatusConditionTrue(ret.Status.Conditions, belay.ConditionReady)
}
