// Package addon installs manifests, kustomizations and charts, once their preflight checks pass.
//
// This file has the story. Package render turns what a source has published into objects, in a sandbox.
package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	crcontroller "sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// The rights to apply a package are not here: see config/rbac/addon-wide.
//
// +kubebuilder:rbac:groups=belay.dev,resources=addons,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=belay.dev,resources=addons/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=configmaps;namespaces;secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch
// +kubebuilder:rbac:groups=apiregistration.k8s.io,resources=apiservices,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	name         = "belay.dev/addon"
	fieldManager = "belay-addon"

	// A server that hangs holds at most callsPerServer of the workers.
	workers, callsPerServer = 128, 4
	// parallelism is how many requests one Addon has under way at the API server.
	parallelism = 16
)

type addon = v1alpha1.Addon

// Options configure the controller.
type Options struct {
	// Root is the directory that path sources are under. Without it they are refused.
	Root string
	// OperatorVersion is what a package's addons.k8s.io/min-operator-version is held against. Defaults to 0.0.0.
	OperatorVersion semver.Version
	// Timeout limits each fetch from a source or an http check. Defaults to 30 s.
	Timeout time.Duration
	// Transport wraps the transport of those requests.
	Transport func(http.RoundTripper) http.RoundTripper
}

type controller struct {
	Options
	budget    *budget.Budget
	discovery *discovery.DiscoveryClient
	memories  *belay.Memo[incarnation, *memory]
	// accounts are connections to our own cluster, by the user that they impersonate.
	accounts *belay.Memo[string, *belay.Cluster]
}

// Setup adds the controller to a manager whose scheme has [AddToScheme]'s kinds.
func Setup(mgr ctrl.Manager, opts Options) error {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &controller{
		Options:   opts,
		budget:    budget.New("addon", budget.Options{MaxInFlight: callsPerServer, Timeout: opts.Timeout}),
		discovery: api,
		memories:  belay.NewMemo(newMemory),
		accounts: belay.NewMemo(func(life context.Context, user string) (*belay.Cluster, error) {
			config := rest.CopyConfig(mgr.GetConfig())
			config.Impersonate = rest.ImpersonationConfig{UserName: user}
			return belay.Connect(life, config)
		}),
	}
	return belay.For[*addon](mgr, name).
		WithOptions(crcontroller.Options{MaxConcurrentReconciles: workers}).
		Reconcile(r.with((*pass).install)).
		Cleanup(belay.Step(v1alpha1.ReasonDeletingObjects, r.with((*pass).uninstall))).
		CleanupWhere("spec.deletionPolicy", string(v1alpha1.AddonDelete)).
		Complete()
}

// AddToScheme adds the kinds that the controller uses.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// A pass is one run over one Addon.
type pass struct {
	*controller
	addon  *addon
	memory *memory
	// c has the operator's rights. as has the rights that the package is applied with.
	c, as belay.Client
	set   children.Set
}

func (r *controller) with(f func(*pass, context.Context) error) belay.Func[*addon] {
	return func(ctx context.Context, c belay.Client, a *addon) (err error) {
		p := &pass{controller: r, addon: a, c: c, as: c, set: children.Set{Manager: fieldManager, Former: []string{"helm"}, Label: v1alpha1.AddonLabel, Value: a.Name}}
		if p.memory, err = r.memories.Get(ctx, c, incarnation{a.UID, a.Generation, a.Annotations[belay.AnnotationRetry]}); err != nil {
			return err
		}
		if account := a.Spec.ServiceAccountName; account != "" {
			connection, err := r.accounts.Get(ctx, c, "system:serviceaccount:"+p.targetNamespace()+":"+account)
			if err != nil {
				return err
			}
			p.as = connection.Client(c)
		}
		return f(p, ctx)
	}
}

func (p *pass) install(ctx context.Context) error {
	if err := p.c.Report(v1alpha1.AddonPreflightPassed, p.preflight(ctx)); err != nil {
		return err
	}
	r, err := p.load(ctx)
	if err != nil {
		return err
	}
	plan, err := p.survey(ctx, r)
	if err != nil {
		return err
	}
	if err := p.admit(ctx, plan); err != nil {
		return err
	}
	if err := p.record(ctx, plan); err != nil {
		return err
	}
	unfinished, err := p.apply(ctx, plan)
	if err != nil {
		return err
	}
	if err := errors.Join(unfinished, p.health(ctx, plan), plan.unserved); err != nil {
		return err
	}
	p.addon.Status.Version = r.Version
	return p.prune(ctx, plan)
}

// uninstall needs only the inventory, so neither a check nor the source can block it.
func (p *pass) uninstall(ctx context.Context) error {
	if everything, err := belay.Uninstalling(ctx, p.c, p.addon); everything || err != nil {
		return err
	}
	return p.remove(ctx, p.addon.Status.Inventory, func(v1alpha1.InventoryEntry) string { return "its Addon is deleted" })
}

func (p *pass) interval() time.Duration {
	if p.addon.Spec.Interval == nil {
		return 10 * time.Minute
	}
	return p.addon.Spec.Interval.Duration
}

// some joins the first few errors of each state, so that the outcome is that of them all, and counts the rest.
func some(errs []error) error {
	const perState = 3
	var named []error
	seen, more := map[v1alpha1.CheckState]int{}, 0
	for _, err := range errs {
		if err == nil {
			continue
		}
		if seen[stateOf(err)]++; seen[stateOf(err)] > perState {
			more++
		} else {
			named = append(named, err)
		}
	}
	if more > 0 {
		last := len(named) - 1
		named[last] = fmt.Errorf("%w and %d more", named[last], more)
	}
	return errors.Join(named...)
}

func (p *pass) targetNamespace() string {
	return cmp.Or(p.addon.Spec.TargetNamespace, corev1.NamespaceDefault)
}
