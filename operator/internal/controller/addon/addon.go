// Package addon installs packages from channel repositories, once their preflight checks pass.
//
// This file has the story. channel.go, manifest.go and render.go turn files into objects, in pure functions.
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
	name = "belay.dev/addon"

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
	// Timeout limits each request to a url source or an http check. Defaults to 30 s.
	Timeout time.Duration
	// Transport wraps the transport of those requests.
	Transport func(http.RoundTripper) http.RoundTripper
}

type controller struct {
	Options
	budget    *budget.Budget
	apiServer rest.Interface
	memories  memories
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
		apiServer: api.RESTClient(),
	}
	return belay.For[*addon](mgr, name).
		WithOptions(crcontroller.Options{MaxConcurrentReconciles: workers}).
		Watches(&addon{}, belay.Observe(nil, r.memories.forget)).
		Reconcile(r.install).
		Cleanup(belay.Step(v1alpha1.ReasonDeletingObjects, uninstall)).
		CleanupIf(func(a *addon) bool { return a.Spec.DeletionPolicy == v1alpha1.AddonDelete }).
		Complete()
}

// AddToScheme adds the kinds that the controller uses.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// A pass is one run over one Addon.
type pass struct {
	*controller
	c      belay.Client
	addon  *addon
	memory *memory
}

func (r *controller) install(ctx context.Context, c belay.Client, a *addon) error {
	p := &pass{r, c, a, r.memories.of(a)}
	if err := c.Report(v1alpha1.AddonPreflightPassed, p.preflight(ctx)); err != nil {
		return err
	}
	release, err := p.load(ctx)
	if err != nil {
		return err
	}
	members, unserved, err := p.survey(ctx, release.objects)
	if err != nil {
		return err
	}
	if err := p.record(ctx, release.AddonRelease, members); err != nil {
		return err
	}
	if err := p.apply(ctx, members); err != nil {
		return err
	}
	if err := errors.Join(health(c, members), unserved); err != nil {
		return err
	}
	a.Status.Version = release.Version
	return p.prune(ctx, members)
}

// uninstall needs only the inventory, so neither a check nor the source can block it.
func uninstall(ctx context.Context, c belay.Client, a *addon) error {
	return remove(ctx, c, a, a.Status.Inventory, true)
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
