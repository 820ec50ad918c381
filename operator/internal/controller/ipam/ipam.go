// Package ipam is a Cluster API IPAM provider: it serves IPAddressClaims from in-cluster pools and from Infoblox.
// See docs/ipam.md.
//
// claim.go has the contract, which is the same for every pool, and publish.go the rule that no address is given
// twice. incluster.go and infoblox.go have the two back ends, which serve our kinds and those of package upstream.
package ipam

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/features"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
)

// +kubebuilder:rbac:groups=belay.dev,resources=ippools;globalippools;infobloxippools;infobloxinstances,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=belay.dev,resources=ippools/status;globalippools/status;infobloxippools/status;infobloxinstances/status,verbs=patch
// +kubebuilder:rbac:groups=belay.dev,resources=ippools/finalizers;globalippools/finalizers;infobloxippools/finalizers,verbs=update
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddressclaims,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddressclaims/status,verbs=patch
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddressclaims/finalizers,verbs=update
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddresses,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=*,verbs=get
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups="",namespace=belay-system,resources=secrets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Annotations that Cluster API and its other providers have defined.
const (
	annotationDeleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"
	annotationSkipWebhook   = "ipam.cluster.x-k8s.io/skip-validate-delete-webhook"
	annotationHostname      = "ipam.cluster.x-k8s.io/hostname"
)

// Options configure the controller.
type Options struct {
	// Namespace is the only one from which credentials are read.
	Namespace string
	// WatchNamespaces are those to which the manager's cache is confined. Defaults to all.
	WatchNamespaces []string
	// WatchFilter, if set, serves only the claims whose label cluster.x-k8s.io/watch-filter has this value.
	WatchFilter string
	// InPlaceOf names the providers whose kinds are served too: [ProviderInCluster], [ProviderInfoblox] or both.
	InPlaceOf []string
	// Webhooks adds the handlers that config/webhook names to the manager's webhook server.
	Webhooks bool
	// WrapTransport, if set, wraps the way to each grid.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// AddToScheme adds the kinds that the controller reads.
func AddToScheme(scheme *runtime.Scheme) error {
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, admissionv1.AddToScheme,
		v1alpha1.AddToScheme, upstream.AddToScheme, ipamv1.AddToScheme, clusterv1.AddToScheme)
	return builder.AddToScheme(scheme)
}

// Setup adds the controller to the manager. Cluster API's CRDs may come later, or never.
func Setup(mgr ctrl.Manager, opts Options) error {
	if !features.FeatureGates().Enabled(features.AtomicFIFO) {
		return errors.New("unset KUBE_FEATURE_AtomicFIFO: a cache that shows half of a relist can hide an address that is taken")
	}
	s := &setup{mgr: mgr, Options: opts, book: newBook(), grids: newGrids(opts), backEnds: map[*poolKind]backEnd{}}
	err := errors.Join(
		setUpInCluster(s, ipPools, blank[v1alpha1.IPPool]),
		setUpInCluster(s, globalIPPools, blank[v1alpha1.GlobalIPPool]),
		setUpInfoblox(s, infobloxIPPools, blank[v1alpha1.InfobloxIPPool], blank[v1alpha1.InfobloxInstance]),
		s.serveClaims(ours),
	)
	if err != nil || len(opts.InPlaceOf) == 0 {
		return err
	}

	if err := s.takeOver(); err != nil {
		return err
	}
	if slices.Contains(opts.InPlaceOf, ProviderInCluster) {
		err = errors.Join(
			setUpInCluster(s, theirIPPools, blank[upstream.InClusterIPPool]),
			setUpInCluster(s, theirGlobalIPPools, blank[upstream.GlobalInClusterIPPool]),
			setUpInCluster(s, theirPrefixPools, blank[upstream.InClusterPrefixPool]),
			setUpInCluster(s, theirGlobalPrefixPools, blank[upstream.GlobalInClusterPrefixPool]),
		)
	}
	if slices.Contains(opts.InPlaceOf, ProviderInfoblox) {
		err = errors.Join(err, setUpInfoblox(s, theirInfobloxIPPools, blank[upstream.InfobloxIPPool], blank[upstream.InfobloxInstance]))
	}
	return errors.Join(err, s.serveClaims(theirs))
}

// setup is what the controllers share. Nothing changes it once the manager has started.
type setup struct {
	Options
	mgr      ctrl.Manager
	book     *book
	grids    *grids
	backEnds map[*poolKind]backEnd
}

// serveClaims adds the controllers of a family's claims and addresses.
func (s *setup) serveClaims(f *family) error {
	served := maps.Clone(s.backEnds)
	maps.DeleteFunc(served, func(kind *poolKind, _ backEnd) bool { return kind.family != f })
	r := &claims{setup: s, family: f, served: served, events: s.mgr.GetEventRecorder(f.name("orphaned-address"))}
	claims := r.onlyServed(belay.For[*ipamv1.IPAddressClaim](s.mgr, f.name("ipaddressclaim"))).
		OnlyConditions(belay.ConditionReady, belay.ConditionPaused).
		Index(&ipamv1.IPAddressClaim{}, indexHostname, indexByHostname).
		Index(&ipamv1.IPAddressClaim{}, indexGlobalPool, indexByGlobalPool).
		Index(&ipamv1.IPAddress{}, indexBucket, indexByBucket).
		PauseIf(r.paused).
		Reconcile(r.bind).
		Cleanup(belay.Step(stepRelease, r.release))
	// An address is born with its finalizer, so only one that is being deleted needs a pass.
	addresses := belay.For[*ipamv1.IPAddress](s.mgr, f.name("protect-address")).
		Only(func(address *ipamv1.IPAddress) bool { return address.DeletionTimestamp != nil && r.serves(address) }).
		OnlyConditions().
		Cleanup(belay.Step("AwaitingClaim", r.awaitClaim))
	if f == ours {
		claims.Finalizer(f.claimFinalizer).
			Watches(&ipamv1.IPAddress{}, s.book.handler()).
			Watches(&ipamv1.IPAddressClaim{}, belay.Observe(nil, s.book.dropClaim))
	} else {
		claims.SharedFinalizer(f.claimFinalizer)
		addresses.SharedFinalizer(f.addressFinalizer)
	}
	return errors.Join(claims.Complete(), addresses.Complete(),
		// This one has no cleanup, so it cannot put back the finalizer of an address that is being removed.
		belay.For[*ipamv1.IPAddress](s.mgr, f.name("orphaned-address")).Only(r.mayFree).OnlyConditions().Reconcile(r.freeOrphan).Complete())
}

// protectPools keeps each pool of a kind for as long as a claim names it. Cluster API makes that reference immutable.
func protectPools[P client.Object](s *setup, kind *poolKind) (*inuse.Guard[P], error) {
	return protect[P](s, kind.family, kind.name, inuse.By(kind.claimFinalizer, func(claim *ipamv1.IPAddressClaim) []client.ObjectKey {
		if id := poolOfClaim(claim); id.kind == kind {
			return []client.ObjectKey{id.key}
		}
		return nil
	}))
}

func protect[T client.Object](s *setup, f *family, kind string, by inuse.Users) (*inuse.Guard[T], error) {
	options := inuse.Options{SkipWebhookAnnotation: annotationSkipWebhook, Finalizer: f.poolFinalizer}
	if s.Webhooks && f == ours {
		options.WebhookPath = "/in-use/" + strings.ToLower(kind)
	}
	return inuse.Protect[T](s.mgr, f.name(kind+"-in-use"), options, by)
}

func blank[T any]() *T { return new(T) }
