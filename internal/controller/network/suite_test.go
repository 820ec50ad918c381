package network_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/api/v1alpha1"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/controller/network"
	"github.com/belay-k8s/belay/internal/podcache"
	"github.com/belay-k8s/belay/internal/sim/kubelet"
)

var (
	cp       *belaytest.ControlPlane
	crdPaths = []string{"../../../config/crd"}
)

const role = "../../../config/rbac/network/role.yaml"

type nad = nadv1.NetworkAttachmentDefinition

func TestMain(m *testing.M) {
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: crdPaths, CRDs: []*apiextensionsv1.CustomResourceDefinition{kubelet.MultusCRD()}})
}

// A world is a namespace with a played node, and the controller holding only its generated role.
type world struct {
	*WithT
	t      testing.TB
	ctx    context.Context
	cp     *belaytest.ControlPlane
	client client.Client
	ns     string
	clock  *belaytest.Clock
	user   string
	stop   func()
	// calls counts the controller's requests, other than watches.
	calls atomic.Int64
}

func newWorld(t testing.TB) *world { return newWorldOn(t, cp, kubelet.Options{}) }

func newWorldOn(t testing.TB, cp *belaytest.ControlPlane, node kubelet.Options) *world {
	w := &world{WithT: NewWithT(t), t: t, ctx: t.Context(), cp: cp, ns: cp.Namespace(t), clock: belaytest.NewClock()}
	w.user = w.ns
	w.SetDefaultEventuallyTimeout(time.Minute)
	w.SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	scheme := runtime.NewScheme()
	w.Expect(network.AddToScheme(scheme)).To(Succeed())
	w.Expect(rbacv1.AddToScheme(scheme)).To(Succeed())
	var err error
	w.client, err = client.New(cp.Config, client.Options{Scheme: scheme})
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(cp.Grant(w.ctx, w.user, role)).To(Succeed())
	cp.Manager(t, ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{w.ns: {}}}},
		func(mgr ctrl.Manager) error { return kubelet.Setup(mgr, node) })
	w.start()
	return w
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (w *world) start() {
	cfg, err := w.cp.User(w.user)
	w.Expect(err).NotTo(HaveOccurred())
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if !req.URL.Query().Has("watch") {
				w.calls.Add(1)
			}
			return next.RoundTrip(req)
		})
	})
	w.stop = w.cp.ManagerAs(w.t, cfg, ctrl.Options{
		Scheme:      w.client.Scheme(),
		BaseContext: w.clock.Context,
		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{w.ns: {}},
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Pod{}:   {Transform: podcache.Transform(network.KeepPodFields)},
				&corev1.Event{}: network.EventCache(),
			},
		},
	}, func(mgr ctrl.Manager) error { return network.Setup(mgr, network.Options{MultusNamespace: w.ns}) })
}

func create[T client.Object](w *world, obj T, edits ...func(T)) T {
	w.t.Helper()
	for _, edit := range edits {
		edit(obj)
	}
	w.Expect(w.client.Create(w.ctx, obj)).To(Succeed())
	return obj
}

// latest returns a function that reads obj anew, for Eventually.
func latest[T any, P interface {
	*T
	client.Object
}](w *world, obj P) func() P {
	return func() P {
		fresh := P(new(T))
		w.Expect(w.client.Get(w.ctx, client.ObjectKeyFromObject(obj), fresh)).To(Succeed())
		return fresh
	}
}

func update[T any, P interface {
	*T
	client.Object
}](w *world, obj P, edit func(P)) {
	w.t.Helper()
	w.Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		fresh := latest(w, obj)()
		edit(fresh)
		return w.client.Update(w.ctx, fresh)
	})).To(Succeed())
}

func (w *world) network(name, config string) *nad {
	return create(w, kubelet.Network(w.ns, name, config))
}

func (w *world) pod(name, networks string, edits ...func(*corev1.Pod)) *corev1.Pod {
	return create(w, kubelet.Pod(w.ns, name, networks), edits...)
}

func (w *world) check(spec v1alpha1.NetworkCheckSpec) *v1alpha1.NetworkCheck {
	return create(w, &v1alpha1.NetworkCheck{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, GenerateName: "check-"}, Spec: spec})
}

// reaches waits for a state of the form "Ready", "Waiting Reason" or "Stalled Reason", and returns the status.
func (w *world) reaches(check *v1alpha1.NetworkCheck, want string) (status v1alpha1.NetworkCheckStatus) {
	w.t.Helper()
	w.Eventually(func() string {
		status = latest(w, check)().Status
		return state(status)
	}).Should(Equal(want), func() string { return fmt.Sprintf("%+v", status) })
	return status
}

func state(status v1alpha1.NetworkCheckStatus) string {
	switch ready := meta.FindStatusCondition(status.Conditions, belay.ConditionReady); {
	case ready == nil:
		return ""
	case ready.Status == metav1.ConditionTrue:
		return "Ready"
	case meta.IsStatusConditionTrue(status.Conditions, belay.ConditionStalled):
		return "Stalled " + ready.Reason
	default:
		return "Waiting " + ready.Reason
	}
}

// podCondition returns a function that reads one condition of a pod, for Eventually.
func (w *world) podCondition(pod *corev1.Pod, kind corev1.PodConditionType) func() corev1.PodCondition {
	return func() corev1.PodCondition {
		conditions := latest(w, pod)().Status.Conditions
		if i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
			return conditions[i]
		}
		return corev1.PodCondition{}
	}
}

func (w *world) running(pod *corev1.Pod) {
	w.t.Helper()
	w.Eventually(latest(w, pod)).Should(HaveField("Status.Phase", corev1.PodRunning))
}

// events returns a function that lists an object's events as "Type Reason: message", for Eventually.
func (w *world) events(obj client.Object) func() []string {
	return func() (lines []string) {
		var events corev1.EventList
		w.Expect(w.client.List(w.ctx, &events, client.InNamespace(w.ns), client.MatchingFields{"involvedObject.uid": string(obj.GetUID())})).To(Succeed())
		for _, e := range events.Items {
			lines = append(lines, fmt.Sprintf("%s %s: %s", e.Type, e.Reason, e.Message))
		}
		return lines
	}
}

func annotated(key, value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations[key] = value }
}

func readinessGated(pod *corev1.Pod) {
	pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.NetworksReadinessGate}}
}

func schedulingGated(name string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
	}
}
