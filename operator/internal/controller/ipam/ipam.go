// Package ipam is a Cluster API IPAM provider: it serves IPAddressClaims from in-cluster pools and from Infoblox.
// See docs/ipam.md.
//
// claim.go has the contract, which is the same for every pool; incluster.go and infoblox.go have the two back ends.
package ipam

import (
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/inuse"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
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
// +kubebuilder:rbac:groups="",namespace=belay-system,resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// The finalizers are not upstream's, so that both providers can run side by side.
const (
	claimFinalizer   = "belay.dev/release-address"
	addressFinalizer = "belay.dev/protect-address"
)

const orphansName = "belay.dev/orphaned-address"

// Annotations that Cluster API and its other providers have defined.
const (
	annotationDeleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"
	annotationSkipWebhook   = "ipam.cluster.x-k8s.io/skip-validate-delete-webhook"
	annotationHostname      = "ipam.cluster.x-k8s.io/hostname"
)

const (
	kindIPPool         = "IPPool"
	kindGlobalIPPool   = "GlobalIPPool"
	kindInfobloxIPPool = "InfobloxIPPool"
)

// Options configure the controller.
type Options struct {
	// Namespace is the operator's own, and the only one from which credentials are read.
	Namespace string
	// WatchNamespaces are those to which the manager's cache is confined. Defaults to all.
	WatchNamespaces []string
	// WatchFilter, if set, serves only the claims whose label cluster.x-k8s.io/watch-filter has this value.
	WatchFilter string
	// Webhooks adds the handlers that config/webhook names to the manager's webhook server.
	Webhooks bool
	// WrapTransport, if set, wraps the way to each grid.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// AddToScheme adds the kinds that the controller reads.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), ipamv1.AddToScheme(scheme), clusterv1.AddToScheme(scheme))
}

// Setup adds the controller to the manager. Cluster API's CRDs may come later, or never.
func Setup(mgr ctrl.Manager, opts Options) error {
	book := newBook(opts.WatchNamespaces)
	local, errLocal := setUpInCluster[*v1alpha1.IPPool](mgr, opts, book, kindIPPool)
	global, errGlobal := setUpInCluster[*v1alpha1.GlobalIPPool](mgr, opts, book, kindGlobalIPPool)
	grid, errGrid := setUpInfoblox(mgr, opts, book)
	if err := errors.Join(errLocal, errGlobal, errGrid); err != nil {
		return err
	}
	r := &claims{
		backEnds:    map[string]backEnd{kindIPPool: local, kindGlobalIPPool: global, kindInfobloxIPPool: grid},
		watchFilter: opts.WatchFilter, events: mgr.GetEventRecorder(orphansName),
	}
	return errors.Join(
		belay.For[*ipamv1.IPAddressClaim](mgr, "belay.dev/ipaddressclaim").
			Only(r.serves).
			OnlyConditions(belay.ConditionReady, belay.ConditionPaused).
			Index(&ipamv1.IPAddressClaim{}, indexHostname, indexByHostname).
			Watches(&ipamv1.IPAddress{}, book.handler()).
			PauseIf(r.paused).
			Reconcile(r.bind).
			Finalizer(claimFinalizer).
			Cleanup(belay.Step(stepRelease, r.release)).
			Complete(),
		// An address is born with its finalizer, so only one that is being deleted needs a pass.
		belay.For[*ipamv1.IPAddress](mgr, addressFinalizer).
			Only(func(*ipamv1.IPAddress) bool { return false }).
			OnlyConditions().
			Cleanup(belay.Step("AwaitingClaim", r.awaitClaim)).
			Complete(),
		// This one has no cleanup, so it cannot put back the finalizer of an address that is being removed.
		belay.For[*ipamv1.IPAddress](mgr, orphansName).Only(r.mayFree).OnlyConditions().Reconcile(r.freeOrphan).Complete(),
	)
}

// protect keeps the objects of a kind for as long as they have users. The name is the kind's, in lower case.
func protect[T client.Object](mgr ctrl.Manager, opts Options, name string, by inuse.Users) (*inuse.Guard[T], error) {
	options := inuse.Options{SkipWebhookAnnotation: annotationSkipWebhook}
	if opts.Webhooks {
		options.WebhookPath = "/in-use/" + name
	}
	return inuse.Protect[T](mgr, inUseFinalizer(name), options, by)
}

func inUseFinalizer(name string) string { return fmt.Sprintf("belay.dev/%s-in-use", name) }

// byClaims says that a claim uses the pool that it names. Cluster API makes that reference immutable.
func byClaims(kind string) inuse.Users {
	return inuse.By(claimFinalizer, func(claim *ipamv1.IPAddressClaim) []client.ObjectKey {
		if id := poolOf(claim.Namespace, claim.Spec.PoolRef); id.kind == kind {
			return []client.ObjectKey{id.key}
		}
		return nil
	})
}

// poolID names a pool of ours. It is zero for another provider's.
type poolID struct {
	kind string
	key  client.ObjectKey
}

func poolOf(namespace string, ref ipamv1.IPPoolReference) poolID {
	if ref.APIGroup != v1alpha1.GroupVersion.Group {
		return poolID{}
	}
	if ref.Kind == kindGlobalIPPool {
		namespace = ""
	}
	return poolID{ref.Kind, client.ObjectKey{Namespace: namespace, Name: ref.Name}}
}

func poolKey(claim *ipamv1.IPAddressClaim) client.ObjectKey {
	return poolOf(claim.Namespace, claim.Spec.PoolRef).key
}
