package network_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller"
	"github.com/belay-k8s/belay/operator/internal/controller/network"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

var (
	cp       *belaytest.ControlPlane
	crdPaths = []string{"../../../../config/crd"}
)

const role = "../../../../config/rbac/network/role.yaml"

type nad = nadv1.NetworkAttachmentDefinition

func TestMain(m *testing.M) {
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: crdPaths, CRDs: []*apiextensionsv1.CustomResourceDefinition{kubelet.MultusCRD()}})
}

// A world is a namespace with a played node, and the controller holding only its generated role.
type world struct {
	*testbed.Bed
	t      testing.TB
	ctx    context.Context
	cp     *belaytest.ControlPlane
	ns     string
	clock  *belaytest.Clock
	config *rest.Config
	tap    apicall.Tap
	stop   func()
}

func newWorld(t testing.TB) *world { return newWorldOn(t, cp, kubelet.Options{}) }

func newWorldOn(t testing.TB, cp *belaytest.ControlPlane, node kubelet.Options) *world {
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(errors.Join(network.AddToScheme(scheme), rbacv1.AddToScheme(scheme))).To(Succeed())
	w := &world{Bed: testbed.New(t, cp.Config, client.Options{Scheme: scheme}), t: t, ctx: t.Context(), cp: cp, ns: cp.Namespace(t), clock: belaytest.NewClock()}
	w.config = cp.UserWith(t, w.ns, role)
	cp.Manager(t, ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{w.ns: {}}}},
		func(mgr ctrl.Manager) error { return kubelet.Setup(mgr, node) })
	w.start()
	return w
}

// calls counts the controller's requests, other than watches.
func (w *world) calls() int {
	return len(slices.DeleteFunc(w.tap.Calls(), func(call string) bool { return strings.HasPrefix(call, "watch ") }))
}

func (w *world) start() {
	w.stop = w.cp.ManagerAs(w.t, w.tap.Wrap(w.config), ctrl.Options{
		Scheme:      w.API.Scheme(),
		BaseContext: w.clock.Context,
		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{w.ns: {}},
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Pod{}:   {Transform: controller.TrimPods(network.KeepPodFields)},
				&corev1.Event{}: network.EventCache(),
			},
		},
	}, func(mgr ctrl.Manager) error { return network.Setup(mgr, network.Options{MultusNamespace: w.ns}) })
}

func (w *world) network(name, config string) *nad {
	return testbed.Create(w, kubelet.Network(w.ns, name, config))
}

func (w *world) pod(name, networks string, edits ...func(*corev1.Pod)) *corev1.Pod {
	return testbed.Create(w, kubelet.Pod(w.ns, name, networks), edits...)
}

func (w *world) check(spec v1alpha1.NetworkCheckSpec) *v1alpha1.NetworkCheck {
	return testbed.Create(w, &v1alpha1.NetworkCheck{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, GenerateName: "check-"}, Spec: spec})
}

// reaches waits for a state of the form "Ready", "Waiting Reason" or "Stalled Reason", and returns the status.
func (w *world) reaches(check *v1alpha1.NetworkCheck, want string) (status v1alpha1.NetworkCheckStatus) {
	w.t.Helper()
	w.Eventually(func() string {
		status = testbed.Read(w, check).Status
		return testbed.State(status.Conditions)
	}).Should(Equal(want), func() string { return fmt.Sprintf("%+v", status) })
	return status
}

// podCondition returns a function that reads one condition of a pod, for Eventually.
func (w *world) podCondition(pod *corev1.Pod, kind corev1.PodConditionType) func() corev1.PodCondition {
	return func() corev1.PodCondition {
		conditions := testbed.Read(w, pod).Status.Conditions
		if i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
			return conditions[i]
		}
		return corev1.PodCondition{}
	}
}

func (w *world) running(pod *corev1.Pod) {
	w.t.Helper()
	w.Eventually(testbed.Latest(w, pod)).Should(HaveField("Status.Phase", corev1.PodRunning))
}

// events returns a function that lists an object's events as "Type Reason: message", for Eventually.
func (w *world) events(obj client.Object) func() []string {
	return func() (lines []string) {
		var events corev1.EventList
		w.Expect(w.API.List(w.ctx, &events, client.InNamespace(w.ns), client.MatchingFields{"involvedObject.uid": string(obj.GetUID())})).To(Succeed())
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
