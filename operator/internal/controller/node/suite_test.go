package node_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/node"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

var (
	cp *belaytest.ControlPlane
	// everyKind is the tests' scheme. The controller's has only what it asks for.
	everyKind = runtime.NewScheme()
)

const (
	role       = "../../../../config/rbac/node/role.yaml"
	jobsRole   = "../../../../config/rbac/node-jobs/role.yaml"
	worldLabel = "test.belay.dev/world"
)

type (
	retirement = v1alpha1.NodeRetirement
	status     = v1alpha1.NodeRetirementStatus
	budget     = policyv1.PodDisruptionBudget
)

func TestMain(m *testing.M) {
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(everyKind), node.AddToScheme(everyKind)))
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"../../../../config/crd"}, Controllers: []string{"disruption"}})
}

// A world is a namespace with played kubelets, and a controller that holds only its generated role and serves
// only the world's retirements. Slots and control-plane Nodes are the whole cluster's, so tests of those are not parallel.
type world struct {
	*testbed.Bed
	t      testing.TB
	ctx    context.Context
	config *rest.Config
	ns     string
	clock  *belaytest.Clock
	tap    apicall.Tap
	opts   node.Options
	// selector is that of the retirements that the controller serves.
	selector labels.Selector
	stop     func()
}

// newCluster is a world with no controller.
func newCluster(t testing.TB, cp *belaytest.ControlPlane) *world {
	w := &world{Bed: testbed.New(t, cp.Config, client.Options{Scheme: everyKind}), t: t, ctx: t.Context(), ns: cp.Namespace(t), clock: belaytest.NewClock()}
	w.config = cp.UserWith(t, w.ns, role, jobsRole)
	w.Expect(client.IgnoreAlreadyExists(w.API.Create(w.ctx, fleet.Node(fleet.SpareNode)))).To(Succeed())
	cp.Manager(t, ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{w.ns: {}}}}, fleet.Setup)
	return w
}

func newWorld(t testing.TB) *world { return newWorldWith(t, 1000) }

func newWorldWith(t testing.TB, drains int) *world {
	w := newCluster(t, cp)
	w.opts = node.Options{MaxConcurrentDrains: drains, InfrastructureKinds: []schema.GroupKind{{Kind: "ConfigMap"}}}
	w.selector = labels.SelectorFromSet(w.labels())
	t.Cleanup(w.clear)
	w.start()
	return w
}

func (w *world) start() {
	scheme := runtime.NewScheme()
	w.Expect(node.AddToScheme(scheme)).To(Succeed())
	w.stop = cp.ManagerAs(w.t, w.tap.Wrap(w.config), ctrl.Options{
		Scheme:      scheme,
		BaseContext: w.clock.Context,
		Cache: cache.Options{
			// As under --watch-namespaces, which must hide no pod from a drain.
			DefaultNamespaces: map[string]cache.Config{metav1.NamespaceDefault: {}},
			ByObject:          map[client.Object]cache.ByObject{&retirement{}: {Label: w.selector}, &v1alpha1.NodeRollout{}: {Label: labels.SelectorFromSet(w.labels())}},
		},
	}, func(mgr ctrl.Manager) error { return node.Setup(mgr, w.opts) })
}

func (w *world) labels() map[string]string { return map[string]string{worldLabel: w.ns} }

// clear removes what would count in other worlds.
func (w *world) clear() {
	ctx, mine := context.Background(), client.MatchingLabels(w.labels())
	var all v1alpha1.NodeRetirementList
	w.Expect(w.API.List(ctx, &all, mine)).To(Succeed())
	for i := range all.Items {
		w.Expect(w.API.Patch(ctx, &all.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
	}
	w.Expect(w.API.DeleteAllOf(ctx, &retirement{}, mine)).To(Succeed())
	w.Expect(w.API.DeleteAllOf(ctx, &corev1.Node{}, mine)).To(Succeed())
}

// present reports whether that very object exists, terminating or not.
func (w *world) present(obj client.Object) bool {
	fresh := obj.DeepCopyObject().(client.Object)
	err := w.API.Get(w.ctx, client.ObjectKeyFromObject(obj), fresh)
	w.Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil && fresh.GetUID() == obj.GetUID()
}

func (w *world) goes(objects ...client.Object) {
	w.t.Helper()
	for _, obj := range objects {
		w.Eventually(w.present).WithArguments(obj).Should(BeFalse(), "%s is still there", obj.GetName())
	}
}

func (w *world) untouched(objects ...client.Object) {
	w.t.Helper()
	for _, obj := range objects {
		fresh := obj.DeepCopyObject().(client.Object)
		w.Expect(w.API.Get(w.ctx, client.ObjectKeyFromObject(obj), fresh)).To(Succeed())
		w.Expect(fresh.GetResourceVersion()).To(Equal(obj.GetResourceVersion()), "%s has changed", obj.GetName())
	}
}

func (w *world) node(name string, edits ...func(*corev1.Node)) *corev1.Node {
	n := fleet.Node(w.ns + "-" + name)
	n.Labels = w.labels()
	return testbed.Create(w, n, edits...)
}

func (w *world) pod(n *corev1.Node, name, app string, edits ...func(*corev1.Pod)) *corev1.Pod {
	w.t.Helper()
	pod := fleet.Pod(w.ns, name, app, n.Name)
	for _, edit := range edits {
		edit(pod)
	}
	w.Expect(fleet.Run(w.ctx, w.API, pod)).To(Succeed())
	return pod
}

func stuck(pod *corev1.Pod) { pod.Annotations[fleet.Stuck] = "" }

func (w *world) finishDeleting(pod *corev1.Pod) {
	w.Expect(w.API.Delete(w.ctx, pod, client.GracePeriodSeconds(0))).To(Succeed())
}

// budget returns once the real disruption controller has counted the app's pods.
func (w *world) budget(name, app string, minAvailable int32) *budget {
	cp.NeedControllers(w.t)
	pdb := testbed.Create(w, &budget{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(minAvailable)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
		},
	})
	w.Eventually(func() int32 { return testbed.Read(w, pdb).Status.CurrentHealthy }).Should(BeNumerically(">=", minAvailable))
	return pdb
}

func (w *world) retirement(n *corev1.Node) *retirement {
	return &retirement{ObjectMeta: metav1.ObjectMeta{GenerateName: n.Name + "-", Labels: w.labels()}, Spec: v1alpha1.NodeRetirementSpec{NodeName: n.Name}}
}

func (w *world) retire(n *corev1.Node, edits ...func(*retirement)) *retirement {
	w.t.Helper()
	return testbed.Create(w, w.retirement(n), edits...)
}

func deleting(ret *retirement) { ret.Spec.Mode = v1alpha1.ModeDelete }
func onDelete(ret *retirement) { ret.Spec.Trigger = v1alpha1.TriggerOnDelete }

func annotated(key string) func(*retirement) {
	return func(ret *retirement) { metav1.SetMetaDataAnnotation(&ret.ObjectMeta, key, "") }
}

func without(key string) func(*retirement) {
	return func(ret *retirement) { delete(ret.Annotations, key) }
}

func drainFor(d time.Duration, then v1alpha1.DrainTimeoutPolicy) func(*retirement) {
	return func(ret *retirement) {
		ret.Spec.DrainTimeout, ret.Spec.OnDrainTimeout = &metav1.Duration{Duration: d}, then
	}
}

// reaches waits for a state of the form "Ready", "Waiting Reason" or "Stalled Reason", and returns the status.
func (w *world) reaches(ret *retirement, want string) (s status) {
	w.t.Helper()
	w.Eventually(func() string {
		s = testbed.Read(w, ret).Status
		return state(s)
	}).Should(Equal(want), func() string { return fmt.Sprintf("%+v", s) })
	return s
}

// blockedBy waits until the blocking pods are exactly these, each as "name Reason".
func (w *world) blockedBy(ret *retirement, want ...string) (s status) {
	w.t.Helper()
	w.Eventually(func() (got []string) {
		s = testbed.Read(w, ret).Status
		for _, b := range s.BlockingPods {
			got = append(got, b.Pod[len(w.ns)+1:]+" "+b.Reason)
		}
		return got
	}).Should(Equal(want), func() string { return fmt.Sprintf("%+v", s) })
	return s
}

func state(s status) string {
	state := testbed.State(s.Conditions)
	if strings.HasPrefix(message(s), "running step") {
		return strings.Replace(state, "Waiting", "Running", 1)
	}
	return state
}

func condition(s status, kind string) metav1.Condition {
	if c := meta.FindStatusCondition(s.Conditions, kind); c != nil {
		return *c
	}
	return metav1.Condition{}
}

func message(s status) string { return condition(s, belay.ConditionReady).Message }

// events returns a function that lists the messages of an object's events of one type and reason, for Eventually.
func (w *world) events(obj client.Object, kind, reason string) func() []string {
	return func() (messages []string) {
		var events corev1.EventList
		w.Expect(w.API.List(w.ctx, &events, client.MatchingFields{"involvedObject.uid": string(obj.GetUID()), "type": kind, "reason": reason})).To(Succeed())
		for _, e := range events.Items {
			messages = append(messages, e.Message)
		}
		return messages
	}
}

// refuse answers the controller's requests that have this text, such as "delete nodes n1", with err.
func (w *world) refuse(request string, err *apierrors.StatusError) {
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.String() != request {
			return send()
		}
		resp := apicall.Refuse(err)
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
			resp.Header.Set("Retry-After", fmt.Sprint(seconds))
		}
		return resp, nil
	})
}

// before runs f just before the first request that has this text.
func (w *world) before(request string, f func()) {
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.String() == request {
			w.tap.Intercept(nil)
			f()
		}
		return send()
	})
}

func evictionOf(pod *corev1.Pod) string {
	return "create pods/eviction " + pod.Namespace + "/" + pod.Name
}
