package node_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

const fleetSize, webPods, dbPods = 50, 100, 10

// A watchman checks the promises of a rollout against every change, and does the maintenance, which takes no time.
type watchman struct {
	mu                 sync.Mutex
	out                map[string]bool
	ready              map[string]*corev1.Pod
	share              map[string]int // of the Deployment's pods, when a Node was cordoned
	maintained         map[string]int
	mostOut, shortfall int
}

func (m *watchman) count(app, node string) (n int) {
	for _, pod := range m.ready {
		if pod.Labels["app"] == app && (node == "" || pod.Spec.NodeName == node) {
			n++
		}
	}
	return n
}

func (m *watchman) whole() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.count("web", "") == webPods && m.count("db", "") == dbPods
}

func (m *watchman) seePod(pod *corev1.Pod, gone bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if delete(m.ready, pod.Name); !gone && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
		m.ready[pod.Name] = pod
	} else if pod.DeletionTimestamp != nil && pod.Labels["app"] == "web" {
		// The two watches are not in step, so the share is that of the Node whose pod this is, and of any that is known to be out.
		if _, known := m.share[pod.Spec.NodeName]; !known {
			m.share[pod.Spec.NodeName] = m.count("web", pod.Spec.NodeName) + 1
		}
		m.shortfall = max(m.shortfall, webPods-m.count("web", "")-m.share[pod.Spec.NodeName])
	}
}

// BenchmarkRollout takes 50 Nodes through maintenance, one at a time, under the real scheduler and controllers: with belay-operator,
// which is killed three times, and then with a loop of the real kubectl that waits for the same pods. Kubelets are simulated.
func BenchmarkRollout(b *testing.B) {
	g, dir := NewWithT(b), b.TempDir()
	g.Expect(exec.CommandContext(b.Context(), "go", "build", "-o", dir, "../../../cmd/belay-operator").CombinedOutput()).Error().NotTo(HaveOccurred())
	own, err := belaytest.Start(b.Context(), belaytest.Options{
		CRDPaths: []string{"../../../../config/crd"}, Controllers: []string{"deployment", "replicaset", "statefulset", "disruption"},
	})
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { g.Expect(own.Stop()).To(Succeed()) })
	w, kubeconfig := newCluster(b, own), "--kubeconfig="+filepath.Join(dir, "kubeconfig")
	w.Expect(os.WriteFile(filepath.Join(dir, "kubeconfig"), own.Kubeconfig(), 0o600)).To(Succeed())
	start := func(program string, args ...string) (kill func()) {
		cmd := exec.CommandContext(w.ctx, program, append(args, kubeconfig)...)
		w.Expect(cmd.Start()).To(Succeed())
		kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		b.Cleanup(kill)
		return kill
	}
	start(filepath.Join(filepath.Dir(own.Kubectl()), "kube-scheduler"), "--leader-elect=false", "--secure-port=0")

	m := &watchman{out: map[string]bool{}, ready: map[string]*corev1.Pod{}, share: map[string]int{}, maintained: map[string]int{}}
	defer follow(w, &corev1.PodList{}, m.seePod)()
	hooked := map[string]bool{}
	defer follow(w, &corev1.NodeList{}, func(n *corev1.Node, _ bool) {
		_, has := n.Annotations[hook]
		m.mu.Lock()
		if delete(m.out, n.Name); n.Spec.Unschedulable {
			m.out[n.Name] = true
		}
		m.mostOut = max(m.mostOut, len(m.out))
		if has && !hooked[n.Name] {
			m.maintained[n.Name]++
		}
		m.mu.Unlock()
		if hooked[n.Name] = has; has {
			w.unhook(n)
		}
	})()
	nodes := w.loadFleet()
	w.Eventually(m.whole).WithTimeout(2 * time.Minute).Should(BeTrue())

	for round := 0; b.Loop(); round++ {
		clear(m.maintained)
		operator := func() func() {
			return start(filepath.Join(dir, "belay-operator"), "--controllers=node", "--leader-elect=false")
		}
		kill, began := operator(), time.Now()
		ro := testbed.Create(w, &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("round-", round)}, Spec: v1alpha1.NodeRolloutSpec{
			NodeSelector: metav1.LabelSelector{MatchLabels: w.labels()}, Maintenance: v1alpha1.Maintenance{Hook: hook},
		}})
		for _, done := range []int{10, 25, 40, fleetSize} {
			w.Eventually(func() (n int) {
				_, _ = fmt.Sscanf(testbed.Read(w, ro).Status.Progress, "%d/", &n) // at first there is none
				return n
			}).WithTimeout(10*time.Minute).WithPolling(200*time.Millisecond).Should(BeNumerically(">=", done), func() string { return fmt.Sprint(testbed.Read(w, ro).Status) })
			if kill(); done < fleetSize {
				kill = operator()
			}
		}
		ours := time.Since(began)
		m.mu.Lock()
		w.Expect(m.mostOut).To(Equal(1))
		w.Expect(m.shortfall).To(BeZero())
		w.Expect(m.maintained).To(And(HaveLen(fleetSize), HaveEach(1)))
		m.mu.Unlock()

		began = time.Now()
		for _, n := range nodes {
			kubectl := func(verb string) {
				out, err := exec.CommandContext(w.ctx, own.Kubectl(), kubeconfig, "--cache-dir="+dir, verb, n.Name).CombinedOutput()
				w.Expect(err).NotTo(HaveOccurred(), "%s", out)
			}
			kubectl("drain")
			w.Eventually(m.whole).WithPolling(5 * time.Millisecond).Should(BeTrue())
			kubectl("uncordon")
		}
		theirs := time.Since(began)
		b.ReportMetric(ours.Seconds(), "belay-s")
		b.ReportMetric(theirs.Seconds(), "kubectl-s")
		b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-faster")
	}
}

// loadFleet makes the Nodes, a Deployment with no budget, and a StatefulSet whose budget allows one eviction at a time.
func (w *world) loadFleet() (nodes []*corev1.Node) {
	for i := range fleetSize {
		n := w.node(fmt.Sprintf("%02d", i), func(n *corev1.Node) {
			n.Labels[corev1.LabelHostname] = n.Name
			n.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("110")}
		})
		w.Expect(w.API.Patch(w.ctx, n, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"taints":null}}`)))).To(Succeed()) // as the node controller would
		nodes = append(nodes, n)
	}
	workload := func(app string) (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
		pod := fleet.Pod(w.ns, app, app, "")
		return metav1.ObjectMeta{Namespace: w.ns, Name: app}, &metav1.LabelSelector{MatchLabels: pod.Labels},
			corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: map[string]string{fleet.StartAfter: "100ms"}}, Spec: pod.Spec}
	}
	name, selector, template := workload("web")
	testbed.Create(w, &appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Replicas: new(int32(webPods)), Selector: selector, Template: template}})
	name, selector, template = workload("db")
	testbed.Create(w, &appsv1.StatefulSet{ObjectMeta: name, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(dbPods)), Selector: selector, Template: template}})
	testbed.Create(w, &budget{ObjectMeta: name, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt32(1))}})
	return nodes
}
