package ipam_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
)

var (
	cp     *belaytest.ControlPlane
	scheme = runtime.NewScheme()
)

const (
	ourCRDs     = "../../../../config/crd"
	roleFile    = "../../../../config/rbac/ipam/role.yaml"
	inPlaceFile = "../../../../config/rbac/ipam-in-place/role.yaml"
	worldLabel  = "test.belay.dev/world"
)

type claim = ipamv1.IPAddressClaim

func TestMain(m *testing.M) {
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(ipam.AddToScheme(scheme))
	crds, err := capi.CRDs(context.Background())
	utilruntime.Must(err)
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{ourCRDs}, CRDs: append(crds, capi.ProviderCRDs()...), Controllers: []string{"garbagecollector", "namespace"}, AdmissionPolicies: true})
}

// A world is a namespace, and a controller that holds only its generated roles and sees only the world's objects.
type world struct {
	*WithT
	t      testing.TB
	ctx    context.Context
	cp     *belaytest.ControlPlane
	client client.WithWatch
	// ns has the pools and claims; home is the operator's own namespace, and a second one for claims.
	ns, home string
	clock    *belaytest.Clock
	config   *rest.Config
	tap      apicall.Tap
	opts     ipam.Options
	manager  ctrl.Options
	stop     func()
}

// newCluster is a world whose controller has not started.
func newCluster(t testing.TB, cp *belaytest.ControlPlane) *world {
	w := &world{WithT: NewWithT(t), t: t, ctx: t.Context(), cp: cp, ns: cp.Namespace(t), home: cp.Namespace(t), clock: belaytest.NewClock()}
	w.SetDefaultEventuallyTimeout(time.Minute)
	w.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	w.SetDefaultConsistentlyDuration(300 * time.Millisecond)
	w.SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	var err error
	w.client, err = client.NewWithWatch(cp.Config, client.Options{Scheme: scheme})
	w.Expect(err).NotTo(HaveOccurred())

	role := w.secretsRole()
	role.Namespace = w.home
	w.create(role, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.home, Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: w.ns}},
	})
	w.config = cp.UserWith(t, w.ns, roleFile)

	w.opts = ipam.Options{Namespace: w.home, WatchNamespaces: []string{w.ns, w.home}}
	return w
}

func (w *world) secretsRole() *rbacv1.Role {
	roles, err := os.ReadFile(roleFile)
	w.Expect(err).NotTo(HaveOccurred())
	role := &rbacv1.Role{}
	w.Expect(yaml.Unmarshal(roles[strings.LastIndex(string(roles), "---"):], role)).To(Succeed())
	return role
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := newCluster(t, cp)
	w.start()
	return w
}

func (w *world) start() { w.stop = w.run(&w.tap) }

// run starts an operator, beside any that is running.
func (w *world) run(tap *apicall.Tap) (stop func()) {
	return w.cp.ManagerAs(w.t, tap.Wrap(w.config), w.managerOptions(), w.setup)
}

func (w *world) setup(mgr ctrl.Manager) error { return ipam.Setup(mgr, w.opts) }

func (w *world) managerOptions() ctrl.Options {
	ours := cache.ByObject{Label: labels.SelectorFromSet(w.labels())}
	options := w.manager
	options.Scheme, options.BaseContext = scheme, w.clock.Context
	options.Cache = cache.Options{
		DefaultNamespaces: map[string]cache.Config{w.ns: {}, w.home: {}},
		ByObject:          map[client.Object]cache.ByObject{&v1alpha1.GlobalIPPool{}: ours, &v1alpha1.InfobloxInstance{}: ours},
	}
	if len(w.opts.InPlaceOf) > 0 {
		for _, kind := range []client.Object{&upstream.GlobalInClusterIPPool{}, &upstream.GlobalInClusterPrefixPool{}, &upstream.InfobloxInstance{}} {
			options.Cache.ByObject[kind] = ours
		}
	}
	return options
}

func (w *world) labels() map[string]string { return map[string]string{worldLabel: w.ns} }

func (w *world) create(objs ...client.Object) {
	w.t.Helper()
	for _, obj := range objs {
		w.Expect(w.client.Create(w.ctx, obj)).To(Succeed())
	}
}

func (w *world) delete(objs ...client.Object) {
	w.t.Helper()
	for _, obj := range objs {
		w.Expect(w.client.Delete(w.ctx, obj)).To(Succeed())
	}
}

func (w *world) patch(obj client.Object, format string, args ...any) {
	w.t.Helper()
	w.Expect(w.client.Patch(w.ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))).To(Succeed())
}

func (w *world) get(obj client.Object) error {
	return w.client.Get(w.ctx, client.ObjectKeyFromObject(obj), obj)
}

func (w *world) expectGone(objs ...client.Object) {
	w.t.Helper()
	for _, obj := range objs {
		w.Eventually(w.get).WithArguments(obj).Should(MatchError(apierrors.IsNotFound, "IsNotFound"), obj.GetName())
	}
}

func ipPool(namespace, name string, addresses ...string) *v1alpha1.IPPool {
	return &v1alpha1.IPPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.IPPoolSpec{Addresses: addresses, Prefix: 16, Gateway: "10.0.0.1"},
	}
}

// pool creates an IPPool, and returns once it is protected.
func (w *world) pool(name string, addresses ...string) *v1alpha1.IPPool {
	w.t.Helper()
	pool := ipPool(w.ns, name, addresses...)
	w.create(pool)
	w.Eventually(func() ([]string, error) { err := w.get(pool); return pool.Finalizers, err }).ShouldNot(BeEmpty())
	return pool
}

func (w *world) newClaim(name string, pool client.Object) *claim {
	gvk, err := w.client.GroupVersionKindFor(pool)
	w.Expect(err).NotTo(HaveOccurred())
	c := capi.Claim(w.ns, name, gvk.Kind, pool.GetName())
	c.Spec.PoolRef.APIGroup = gvk.Group
	return c
}

func (w *world) claim(name string, pool client.Object) *claim {
	w.t.Helper()
	c := w.newClaim(name, pool)
	w.create(c)
	return c
}

// condition returns a function that reads an object, and gives one of its conditions as "Reason: message".
func (w *world) condition(obj client.Object, conditions *[]metav1.Condition, conditionType string) func() (string, error) {
	return func() (string, error) {
		*conditions = nil
		err := w.get(obj)
		if c := meta.FindStatusCondition(*conditions, conditionType); c != nil {
			return c.Reason + ": " + c.Message, err
		}
		return "", err
	}
}

func (w *world) expectReason(c *claim, reason, text string) {
	w.t.Helper()
	w.expectReady(c, &c.Status.Conditions, reason, text)
}

func (w *world) expectReady(obj client.Object, conditions *[]metav1.Condition, reason, text string) {
	w.t.Helper()
	w.Eventually(w.condition(obj, conditions, belay.ConditionReady)).Should(And(HavePrefix(reason+":"), ContainSubstring(text)))
}

// bound waits for a claim to be Ready, and returns its IPAddress.
func (w *world) bound(c *claim) *ipamv1.IPAddress {
	w.t.Helper()
	w.expectReason(c, "Reconciled", "")
	address := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Status.AddressRef.Name}}
	w.Expect(w.get(address)).To(Succeed())
	// Cluster API's webhooks, which do not run here, demand these.
	w.Expect(address.Spec.PoolRef).To(Equal(c.Spec.PoolRef))
	w.Expect(address.Generation).To(BeEquivalentTo(map[bool]int{true: 1, false: 2}[address.DeletionTimestamp == nil]), "the spec is immutable")
	return address
}

func (w *world) ips(claims ...*claim) (all []string) {
	w.t.Helper()
	for _, c := range claims {
		all = append(all, w.bound(c).Spec.Address)
	}
	return all
}

// handMade returns an IPAddress for a claim, as a backup or another cluster would have it.
func handMade(c *claim, ip string) *ipamv1.IPAddress {
	return &ipamv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name},
		Spec:       ipamv1.IPAddressSpec{ClaimRef: ipamv1.IPAddressClaimReference{Name: c.Name}, PoolRef: c.Spec.PoolRef, Address: ip, Prefix: new(int32(16))},
	}
}
