package network_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

var isTrue = HaveField("Status", corev1.ConditionTrue)

func isFalse(reason string) OmegaMatcher {
	return And(HaveField("Status", corev1.ConditionFalse), HaveField("Reason", reason))
}

func TestReadinessGateOpensWhenThePodIsAttached(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bystander := w.pod("bystander", "storage")
	pod := w.pod("web", "storage", readinessGated, annotated("example.com/note", "kept"))
	gate := w.podCondition(pod, v1alpha1.NetworksReadinessGate)
	w.Eventually(gate).Should(isFalse("NetworkNotFound"))

	storage := w.network("storage", kubelet.Whereabouts("10.0.0.0/32"))
	w.Eventually(gate).Should(And(isFalse("AddressPoolExhausted"), HaveField("Message", ContainSubstring("Could not allocate IP"))))

	testbed.Update(w, storage, func(n *nad) { n.Spec.Config = roomy })
	w.Eventually(gate).Should(isTrue)
	w.Eventually(w.podCondition(pod, corev1.PodReady)).Should(isTrue)
	w.Expect(testbed.Read(w, pod)).To(And(
		HaveField("Annotations", HaveKeyWithValue("example.com/note", "kept")),
		HaveField("Finalizers", BeEmpty()),
		HaveField("Status.Conditions", ConsistOf(
			HaveField("Type", corev1.PodScheduled), HaveField("Type", corev1.PodReadyToStartContainers), HaveField("Type", corev1.ContainersReady),
			HaveField("Type", corev1.PodReady), HaveField("Type", BeEquivalentTo(v1alpha1.NetworksReadinessGate)),
		)),
	))
	w.Expect(w.podCondition(bystander, v1alpha1.NetworksReadinessGate)()).To(BeZero())

	// The pod keeps its interface, so it must stay in its Services.
	w.Expect(w.API.Delete(w.ctx, storage)).To(Succeed())
	w.Eventually(w.podCondition(w.pod("later", "storage", readinessGated), v1alpha1.NetworksReadinessGate)).Should(isFalse("NetworkNotFound"))
	w.Expect(gate()).To(isTrue)
}

func TestReadinessGateStaysShutWhenMultusWasBypassed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.network("storage", roomy)
	pod := w.pod("web", "storage", readinessGated, annotated(kubelet.BypassMultus, ""))
	check := w.check(spec{})
	w.running(pod)
	w.clock.Advance(time.Minute) // past the grace, well short of the timeout
	w.reaches(check, "Stalled InterfaceMissing")
	w.Eventually(w.podCondition(pod, v1alpha1.NetworksReadinessGate)).Should(isFalse("InterfaceMissing"))
	w.Expect(w.podCondition(pod, corev1.PodReady)()).To(HaveField("Status", corev1.ConditionFalse))
}

func TestANetworkThatMultusLeavesOutOfItsAnswerHoldsNoPodBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.network("old", `{"cniVersion":"0.2.0","type":"macvlan","ipam":{"type":"whereabouts","range":"10.0.0.0/24"}}`)
	w.network("unversioned", `{"type":"macvlan"}`)
	pod := w.pod("p", "old@old0,unversioned", readinessGated)
	w.Eventually(w.podCondition(pod, corev1.PodReady)).Should(HaveField("Status", corev1.ConditionTrue))
	w.Expect(testbed.Read(w, pod).Annotations["k8s.v1.cni.cncf.io/network-status"]).NotTo(ContainSubstring(w.ns + "/"))
	w.reaches(w.check(v1alpha1.NetworkCheckSpec{Networks: []string{"old"}, RequireIP: v1alpha1.RequireIPAlways}), "Ready")

	twice := w.check(v1alpha1.NetworkCheckSpec{Networks: []string{"unversioned", "unversioned"}})
	addressed := w.check(v1alpha1.NetworkCheckSpec{RequireIP: v1alpha1.RequireIPAlways})
	w.clock.Advance(10 * time.Second)
	w.reaches(twice, "Stalled InterfaceMissing")
	w.reaches(addressed, "Stalled AddressMissing")
}

func TestHostNetworkPodIsJudgedByItsAnswer(t *testing.T) {
	t.Parallel()
	for attach, want := range map[bool]OmegaMatcher{false: isFalse("InterfaceMissing"), true: isTrue} {
		w := newWorldOn(t, cp, kubelet.Options{AttachHostNetwork: attach})
		w.network("storage", roomy)
		pod := w.pod("web", "storage", readinessGated, func(pod *corev1.Pod) { pod.Spec.HostNetwork = true })
		w.running(pod)
		w.clock.Advance(time.Minute)
		w.Eventually(w.podCondition(pod, v1alpha1.NetworksReadinessGate)).Should(want)
	}
}

func TestSchedulingGateHoldsUntilEveryNetworkIsValid(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ours := schedulingGated(v1alpha1.NetworksSchedulingGate)
	garbled := w.pod("garbled", "a,,b", ours)
	pod := w.pod("job", "first,second", schedulingGated("example.com/quota"), ours, annotated(multus.DefaultNetworkAnnotation, "primary"))
	told := func(reason, network string) {
		t.Helper()
		w.Eventually(w.events(pod)).Should(ContainElement(And(ContainSubstring(reason), ContainSubstring(w.ns+"/"+network))))
		w.Expect(testbed.Read(w, pod).Spec.SchedulingGates).To(HaveLen(2))
	}

	told("NetworkNotFound", "first")
	w.network("first", "")
	told("NetworkNotFound", "second")
	second := w.network("second", `{"plugins":[]}`)
	told("InvalidNetworkConfig", "second")
	testbed.Update(w, second, func(n *nad) { n.Spec.Config = roomy })
	told("NetworkNotFound", "primary")
	w.network("primary", roomy)
	w.Eventually(testbed.Latest(w, pod)).Should(HaveField("Spec.SchedulingGates", ConsistOf(HaveField("Name", "example.com/quota"))))
	w.Expect(testbed.Read(w, pod).Spec.Containers).To(Equal(pod.Spec.Containers))

	w.Eventually(w.events(garbled)).Should(ContainElement(ContainSubstring("InvalidAnnotation")))
	testbed.Update(w, garbled, annotated(multus.NetworksAnnotation, "first"))
	w.running(garbled)
}

func TestSchedulingGateFindsANetworkOutsideTheWatchedNamespaces(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	elsewhere := cp.Namespace(t)
	pod := w.pod("job", elsewhere+"/shared", schedulingGated(v1alpha1.NetworksSchedulingGate))
	w.Eventually(w.events(pod)).Should(ContainElement(ContainSubstring("NetworkNotFound")))
	testbed.Create(w, kubelet.Network(elsewhere, "shared", roomy))
	w.Eventually(testbed.Latest(w, pod)).Should(HaveField("Spec.SchedulingGates", BeEmpty()))
}

func TestANetworkThatMayNotBeReadHoldsNewPodsAndSparesAttachedOnes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stop()
	user := "confined-" + w.ns
	w.config = cp.UserWith(t, user)
	text, err := os.ReadFile(role)
	w.Expect(err).NotTo(HaveOccurred())
	confined := &rbacv1.Role{}
	w.Expect(yaml.Unmarshal(text, confined)).To(Succeed())
	confined.Kind, confined.Namespace = "Role", w.ns
	testbed.Create(w, confined)
	testbed.Create(w, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: confined.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: confined.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	w.start()

	elsewhere := cp.Namespace(t)
	testbed.Create(w, kubelet.Network(elsewhere, "shared", roomy))
	attached := w.pod("web", elsewhere+"/shared", readinessGated)
	held := w.pod("job", elsewhere+"/shared", schedulingGated(v1alpha1.NetworksSchedulingGate))
	w.Eventually(w.podCondition(attached, v1alpha1.NetworksReadinessGate)).Should(isTrue)
	w.Eventually(w.events(held)).Should(ContainElement(And(ContainSubstring("NetworkUnreadable"), ContainSubstring("forbidden"))))

	w.Expect(cp.Grant(w.ctx, user, role)).To(Succeed())
	w.Eventually(func() *corev1.Pod {
		w.clock.Advance(time.Second) // permissions are polled
		return testbed.Read(w, held)
	}).Should(HaveField("Spec.SchedulingGates", BeEmpty()))
}

// BenchmarkNetworkArrives times a NAD's arrival until a NetworkCheck sees all its gated pods attached. Most of
// that is the played node's work, so the figure to watch is the controller's requests for each pod.
func BenchmarkNetworkArrives(b *testing.B) { testbed.Sizes(b, 200, networkArrives) }

func networkArrives(b *testing.B, pods int) {
	var calls int
	for b.Loop() {
		b.StopTimer()
		w := newWorld(b)
		w.SetDefaultEventuallyTimeout(10 * time.Minute)
		check := w.check(spec{})
		var last *corev1.Pod
		for i := range pods {
			last = w.pod(fmt.Sprint("web-", i), "storage", readinessGated, schedulingGated(v1alpha1.NetworksSchedulingGate))
		}
		w.Eventually(w.events(last)).ShouldNot(BeEmpty())
		w.Eventually(w.podCondition(last, v1alpha1.NetworksReadinessGate)).Should(isFalse("NetworkNotFound"))
		calls -= w.calls()
		b.StartTimer()

		w.network("storage", strings.Replace(roomy, "/24", "/16", 1))
		w.reaches(check, "Ready")
		calls += w.calls()
	}
	b.ReportMetric(float64(calls)/float64(b.N*pods), "requests/pod")
}
