// Package scene lets an Example run a controller on a real control plane, in a few lines. An Example has no
// testing.T, so whatever goes wrong here panics.
package scene

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/internal/status"
)

// A Cluster is one Example's namespace. The texts that its methods return call that namespace "prod".
type Cluster struct {
	Config    *rest.Config
	Namespace string
	// Options are for a manager that sees only the namespace, and runs on Clock.
	Options ctrl.Options
	Clock   *belaytest.Clock

	api     client.Client
	ctx     context.Context //nolint:containedctx // It lasts for the Example.
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// New makes a namespace on a control plane that has the CRD of Database.
func New(cp *belaytest.ControlPlane) *Cluster {
	c, scheme := &Cluster{Config: cp.Config, Clock: belaytest.NewClock()}, runtime.NewScheme()
	c.ctx, c.end = context.WithCancelCause(context.Background())
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1.AddToScheme(scheme))
	var err error
	c.api, err = client.New(cp.Config, client.Options{Scheme: scheme})
	utilruntime.Must(err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "example-"}}
	c.Create(namespace)
	c.Namespace = namespace.Name

	c.Options = ctrl.Options{Scheme: scheme, BaseContext: c.Clock.Context, LeaderElectionNamespace: c.Namespace}
	c.Options.Cache.DefaultNamespaces = map[string]cache.Config{c.Namespace: {}}
	c.Options.Metrics.BindAddress, c.Options.Controller.SkipNameValidation = "0", ptr.To(true)
	return c
}

// Run starts a manager with the controllers that setup adds.
func (c *Cluster) Run(setup func(ctrl.Manager) error) {
	mgr, err := ctrl.NewManager(c.Config, c.Options)
	utilruntime.Must(err)
	c.Start(mgr, setup)
}

// Start is Run for a manager that the Example has made.
func (c *Cluster) Start(mgr ctrl.Manager, setups ...func(ctrl.Manager) error) {
	for _, setup := range setups {
		utilruntime.Must(setup(mgr))
	}
	c.running.Go(func() { c.end(mgr.Start(c.ctx)) })
}

// Stop ends the managers.
func (c *Cluster) Stop() {
	c.end(nil)
	c.running.Wait()
}

// Named returns the metadata of an object in the namespace.
func (c *Cluster) Named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
}

// Create creates an object.
func (c *Cluster) Create(obj client.Object) { utilruntime.Must(c.api.Create(c.ctx, obj)) }

// CreateDatabase creates a Database whose login is the Secret db-login.
func (c *Cluster) CreateDatabase(name string, edits ...func(*v1.Database)) *v1.Database {
	db := &v1.Database{ObjectMeta: c.Named(name), Spec: v1.DatabaseSpec{Login: "db-login", Size: 10}}
	for _, edit := range edits {
		edit(db)
	}
	c.Create(db)
	return db
}

// CreateSecret creates an empty Secret.
func (c *Cluster) CreateSecret(name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: c.Named(name)}
	c.Create(secret)
	return secret
}

// Edit patches an object with what change does to it, whatever else has changed meanwhile.
func (c *Cluster) Edit(obj client.Object, change func()) {
	before := status.Clone(obj)
	change()
	utilruntime.Must(c.api.Patch(c.ctx, obj, client.MergeFrom(before)))
}

// Delete deletes an object, and does not wait for it to go.
func (c *Cluster) Delete(obj client.Object) { utilruntime.Must(c.api.Delete(c.ctx, obj)) }

// Read brings obj up to date, and reports whether it exists.
func (c *Cluster) Read(obj client.Object) bool {
	err := c.api.Get(c.ctx, client.ObjectKeyFromObject(obj), obj)
	utilruntime.Must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

// Until waits for a condition.
func (c *Cluster) Until(holds func() bool) {
	if err := wait.PollUntilContextTimeout(c.ctx, 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }); err != nil {
		panic(fmt.Sprintf("waiting: %v (the manager's error: %v)", err, context.Cause(c.ctx)))
	}
}

// Await waits until a Database has a state at its present generation. It returns that, with the message of Ready.
func (c *Cluster) Await(db *v1.Database, state belay.State) string {
	c.Until(func() bool {
		return c.Read(db) && db.Status.ObservedGeneration == db.Generation && status.StateOf(db.Status.Conditions) == state
	})
	return strings.TrimSuffix(fmt.Sprint(state, ": ", c.AwaitCondition(db, belay.ConditionReady)), ": ")
}

// AwaitCondition waits until a Database has a condition, and returns its message.
func (c *Cluster) AwaitCondition(db *v1.Database, conditionType string) string {
	c.Until(func() bool {
		return meta.FindStatusCondition(db.Status.Conditions, conditionType) != nil || !c.Read(db)
	})
	return strings.ReplaceAll(meta.FindStatusCondition(db.Status.Conditions, conditionType).Message, c.Namespace, "prod")
}

// AwaitFinalizer waits until an object has one.
func (c *Cluster) AwaitFinalizer(obj client.Object) {
	c.Until(func() bool { return c.Read(obj) && len(obj.GetFinalizers()) > 0 })
}

// AwaitGone waits until an object no longer exists.
func (c *Cluster) AwaitGone(obj client.Object) { c.Until(func() bool { return !c.Read(obj) }) }

// Describe says how far an object's deletion has come, and what would hold that up.
func (c *Cluster) Describe(obj client.Object) string {
	switch {
	case !c.Read(obj):
		return obj.GetName() + " is gone"
	case obj.GetDeletionTimestamp() != nil:
		return fmt.Sprint(obj.GetName(), " is terminating, held by ", obj.GetFinalizers())
	}
	return fmt.Sprint(obj.GetName(), " has the finalizers ", obj.GetFinalizers())
}
