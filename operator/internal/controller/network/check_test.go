package network_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

type spec = v1alpha1.NetworkCheckSpec

var roomy = kubelet.Whereabouts("10.0.0.0/24")

func problem(pod, reason string) OmegaMatcher {
	return And(HaveField("Pod", pod), HaveField("Reason", reason))
}

func TestMissingNetworkIsAQuietWaitThatEscalatesAndRecovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check := w.check(spec{Networks: []string{"storage"}})
	status := w.reaches(check, "Waiting NetworkNotFound")
	w.Expect(meta.FindStatusCondition(status.Conditions, belay.ConditionReady).Message).To(
		ContainSubstring("network-attachment-definitions.k8s.cni.cncf.io/%s/storage", w.ns))

	w.Eventually(func(g Gomega) { // start-up may still be making calls
		calls := w.calls()
		w.clock.Advance(10 * time.Second)
		g.Consistently(w.calls, 200*time.Millisecond).Should(Equal(calls))
	}).MustPassRepeatedly(3).Should(Succeed())
	w.Expect(w.events(check)()).To(BeEmpty())

	w.clock.Advance(5 * time.Minute)
	w.reaches(check, "Stalled NetworkNotFound")
	w.Eventually(w.events(check)).Should(ConsistOf(HavePrefix("Warning")))

	w.network("storage", roomy)
	w.pod("web", "storage")
	status = w.reaches(check, "Ready")
	w.Expect(status.NetworkAttachments).To(Equal(map[string][]string{w.ns + "/storage": {"10.0.0.1"}}))
	w.Expect(status).To(And(HaveField("Pods", 1), HaveField("AttachedPods", 1), HaveField("ProblemPods", 0), HaveField("Problems", BeEmpty())))
}

func TestExhaustedPoolGoesOverdueAcrossARestartAndRecovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.network("other", roomy)
	w.network("small", `{"cniVersion":"1.0.0","name":"inner","type":"macvlan","ipam":{"type":"whereabouts","range":"10.0.0.0/30"}}`)
	first := w.pod("a", "small")
	w.running(first)
	w.running(w.pod("b", "small"))
	w.pod("c", "other,small@data")
	check := w.check(spec{Timeout: &metav1.Duration{Duration: time.Hour}})
	status := w.reaches(check, "Waiting AddressPoolExhausted")
	w.Expect(status.Problems).To(ConsistOf(And(
		HaveField("Pod", "c"), HaveField("Network", w.ns+"/small"), HaveField("Interface", "data"),
		HaveField("Cause", And(ContainSubstring("range is exhausted"), ContainSubstring("Could not allocate IP in range"))),
	)))
	w.Expect(status).To(And(HaveField("Pods", 3), HaveField("AttachedPods", 2), HaveField("ProblemPods", 1)))

	w.stop()
	w.clock.Advance(61 * time.Minute)
	w.start()
	w.reaches(check, "Stalled AddressPoolExhausted")

	w.Expect(w.API.Delete(w.ctx, first)).To(Succeed())
	w.Expect(w.reaches(check, "Ready").Pods).To(Equal(2))
}

func TestTimeRunsFromScheduling(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.network("a", roomy)
	pod := w.pod("slow", "a", schedulingGated("example.com/quota"), annotated(kubelet.Hold, ""))
	check := w.check(spec{Timeout: &metav1.Duration{Duration: time.Hour}})
	w.reaches(check, "Waiting WaitingForScheduling")
	w.clock.Advance(2 * time.Hour)
	w.Consistently(func() string { return testbed.State(testbed.Read(w, check).Status.Conditions) }, 300*time.Millisecond).Should(Equal("Waiting WaitingForScheduling"))

	// The API server stamps the binding with the real time, which the driven clock has left two hours behind.
	testbed.Update(w, pod, func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil })
	w.reaches(check, "Stalled WaitingForInterfaces")
	testbed.Update(w, check, func(check *v1alpha1.NetworkCheck) { check.Spec.Timeout.Duration = 3 * time.Hour })
	w.reaches(check, "Waiting WaitingForInterfaces")
}

func TestEachPodHasItsOwnCause(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, cp, kubelet.Options{NamespaceIsolation: true, Retry: time.Hour})
	elsewhere := cp.Namespace(t)
	testbed.Create(w, kubelet.Network(elsewhere, "theirs", roomy))
	testbed.Create(w, kubelet.Network(w.ns, "sriov", roomy), func(n *nad) {
		n.Annotations = map[string]string{multus.ResourceNameAnnotation: "example.com/vf"}
	})
	w.network("good", roomy)
	w.network("broken", `{"type":`)
	w.network("link", `{"type":"macvlan","master":"`+kubelet.AbsentLink+`"}`)
	w.network("plugin", `{"type":"`+kubelet.AbsentPlugin+`"}`)
	w.network("range", kubelet.Whereabouts("nonsense"))

	w.pod("good", "good")
	w.pod("plain", "")
	w.pod("garbled", `[{"name":`)
	w.pod("missing", "good,nowhere")
	w.pod("primary", "good", annotated(multus.DefaultNetworkAnnotation, "nowhere"), annotated(kubelet.Hold, ""))
	w.pod("isolated", elsewhere+"/theirs")
	w.pod("sriov", "sriov", annotated(kubelet.Hold, ""))
	w.pod("copied", "good", annotated(kubelet.Hold, ""), annotated(multus.StatusAnnotation, `[{"name":"good","ips":["10.9.9.9"]}]`))
	for _, name := range []string{"broken", "link", "plugin", "range"} {
		w.pod(name, name)
	}

	check := w.check(spec{})
	w.Eventually(testbed.Latest(w, check)).Should(HaveField("Status.Problems", ConsistOf(
		problem("garbled", "InvalidAnnotation"), problem("broken", "InvalidNetworkConfig"),
		problem("missing", "NetworkNotFound"), problem("primary", "NetworkNotFound"),
		problem("isolated", "NetworkNotAllowed"), problem("sriov", "ResourceNotRequested"),
		problem("copied", "WaitingForInterfaces"), problem("link", "HostLinkNotFound"),
		problem("plugin", "PluginNotFound"), problem("range", "AttachmentFailed"),
	)))
	status := w.reaches(check, "Stalled InvalidNetworkConfig")
	w.Expect(status.AttachedPods).To(Equal(2))
	w.Expect(status.NetworkAttachments).To(Equal(map[string][]string{w.ns + "/good": {"10.0.0.1"}}))
}

func TestUnknownWordingIsStillReported(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, cp, kubelet.Options{Reword: func(string) string { return "100%s new " + strings.Repeat("é", 30_000) }})
	w.network("a", kubelet.Whereabouts("10.0.0.0/32"))
	w.pod("web", "a")
	status := w.reaches(w.check(spec{}), "Waiting SandboxFailed")
	w.Expect(status.Problems).To(ConsistOf(HaveField("Cause", ContainSubstring("%s", "100%s new"))))
}

func TestRequireIP(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.network("layer2", `{"cniVersion":"1.0.0","type":"bridge"}`)
	w.network("dhcp", `{"cniVersion":"1.0.0","type":"macvlan","ipam":{"type":"dhcp"}}`) // the played node gives it no address
	w.running(w.pod("web", "layer2,dhcp"))
	w.clock.Advance(time.Minute)

	status := w.reaches(w.check(spec{Networks: []string{"layer2"}}), "Ready")
	w.Expect(status.NetworkAttachments).To(Equal(map[string][]string{w.ns + "/layer2": {}}))
	w.reaches(w.check(spec{Networks: []string{"layer2"}, RequireIP: v1alpha1.RequireIPAlways}), "Stalled AddressMissing")
	w.reaches(w.check(spec{RequireIP: v1alpha1.RequireIPNever}), "Ready")
	w.Expect(w.reaches(w.check(spec{}), "Stalled AddressMissing").Problems).To(
		ConsistOf(And(HaveField("Network", w.ns+"/dhcp"), HaveField("Interface", "net2"))))
}

func TestDuplicateAddressLastsWhileBothPodsRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.network("a", roomy)
	w.network("b", roomy)
	const static = `[{"name":"%s","ips":["10.0.0.9/24"]}]`
	w.running(w.pod("one", fmt.Sprintf(static, "a")))
	w.running(w.pod("another-network", fmt.Sprintf(static, "b")))
	two := w.pod("two", fmt.Sprintf(static, "a"))
	w.running(two)
	check := w.check(spec{})
	w.Expect(w.reaches(check, "Stalled DuplicateAddress").Problems).To(ConsistOf(problem("one", "DuplicateAddress"), problem("two", "DuplicateAddress")))

	w.Expect(w.API.Status().Patch(w.ctx, two, client.RawPatch(client.Merge.Type(), []byte(`{"status":{"phase":"Succeeded"}}`)))).To(Succeed())
	w.reaches(check, "Ready")
}

func TestSelectorAndTheCapOnProblems(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	labels := map[string]string{"app": "web"}
	check := w.check(spec{PodSelector: metav1.LabelSelector{MatchLabels: labels}})
	w.pod("unselected", "{")
	w.reaches(check, "Waiting WaitingForPods")

	var last *corev1.Pod
	for i := range 22 {
		last = w.pod(fmt.Sprint("web-", i), "nowhere", schedulingGated("example.com/quota"), func(pod *corev1.Pod) { pod.Labels = labels })
	}
	w.Eventually(testbed.Latest(w, check)).Should(HaveField("Status", And(HaveField("ProblemPods", 22), HaveField("Problems", HaveLen(20)))))
	testbed.Update(w, last, func(pod *corev1.Pod) { pod.Labels = nil })
	w.Eventually(testbed.Latest(w, check)).Should(HaveField("Status.Pods", 21))

	testbed.Update(w, check, func(check *v1alpha1.NetworkCheck) { check.Spec.PodSelector.MatchLabels["no spaces"] = "x" })
	w.Expect(w.reaches(check, "Stalled InvalidSpec").Problems).To(BeEmpty())
}

func TestMultusIsInstalledLater(t *testing.T) {
	t.Parallel()
	bare, err := belaytest.Start(t.Context(), belaytest.Options{CRDPaths: crdPaths})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(bare.Stop()).To(Succeed()) })
	w := newWorldOn(t, bare, kubelet.Options{})
	pod := w.pod("web", "storage", readinessGated, schedulingGated(v1alpha1.NetworksSchedulingGate))
	check := w.check(spec{})
	w.reaches(check, "Waiting MultusNotInstalled")
	w.Eventually(w.events(pod)).Should(ContainElement(HavePrefix("Normal MultusNotInstalled")))

	w.Expect(bare.InstallCRDs(kubelet.MultusCRD())).To(Succeed())
	w.Eventually(func() string {
		w.clock.Advance(time.Second)
		return testbed.State(testbed.Read(w, check).Status.Conditions)
	}).WithPolling(250 * time.Millisecond).Should(Equal("Waiting NetworkNotFound"))
	w.network("storage", roomy)
	w.reaches(check, "Ready")
	w.Eventually(w.podCondition(pod, corev1.PodReady)).Should(HaveField("Status", corev1.ConditionTrue))
}

func TestValidationAndDefaults(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	c, err := client.New(cp.Config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	submit := func(spec string) (map[string]any, error) {
		var obj unstructured.Unstructured
		g.Expect(yaml.Unmarshal([]byte(`{apiVersion: belay.dev/v1alpha1, kind: NetworkCheck, metadata: {name: a, namespace: default}, spec: {`+spec+`}}`), &obj)).To(Succeed())
		err := c.Create(t.Context(), &obj, client.DryRunAll)
		return obj.Object, err
	}

	g.Expect(submit(`podSelector: {matchExpressions: [{key: a, operator: Exists}, {key: b, operator: In, values: [c]}]}, networks: [a, b/c, d@Net_1, e/f@g]`)).To(
		HaveKeyWithValue("spec", And(HaveKeyWithValue("timeout", "5m"), HaveKeyWithValue("requireIP", "Auto"))))
	for spec, want := range map[string]string{
		``:                                   "podSelector",
		`podSelector: {}, timeout: 0s`:       "at least 1s",
		`podSelector: {}, timeout: 1d`:       "spec.timeout",
		`podSelector: {}, requireIP: Maybe`:  "spec.requireIP",
		`podSelector: {}, networks: [a/b/c]`: "namespace/name@interface",
		`podSelector: {}, networks: [a.b]`:   "namespace/name@interface",
		`podSelector: {matchExpressions: [{key: a, operator: In}]}`: "In or NotIn with values",
	} {
		_, err := submit(spec)
		g.Expect(err).To(MatchError(ContainSubstring(want)), spec)
	}
}
