package node_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/node"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

func TestAPodThatFitsNoOtherNodeIsNotEvicted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	choosy := w.pod(n, "choosy", "web", func(p *corev1.Pod) { p.Spec.NodeSelector = w.labels() })
	scratch := w.pod(n, "scratch", "cache", func(p *corev1.Pod) {
		p.Spec.NodeSelector = map[string]string{"no": "such"}
		p.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	other := w.node("b", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	})
	ret := w.retire(n, func(ret *retirement) {
		ret.Spec.DrainRules = []v1alpha1.DrainRule{{
			PodSelector: &metav1.LabelSelector{MatchLabels: scratch.Labels}, DeleteEmptyDirData: true, DisplacedPods: v1alpha1.DisplacedIgnore,
		}}
	})
	w.blockedBy(ret, "choosy NoOtherNode")
	w.untouched(choosy)
	testbed.Update(w, other, func(n *corev1.Node) { n.Spec.Taints = nil })
	w.reaches(ret, "Ready")

	testbed.Update(w, n, func(n *corev1.Node) { n.Spec.Unschedulable = false })
	w.reaches(ret, "Stalled NodeUncordoned")
}

func TestADrainEndsOnlyWhenItsPodsAreScheduledAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n, template := w.node("a"), fleet.Pod(w.ns, "", "web", "")
	set := testbed.Create(w, &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "web"}, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
	}})
	owned := func(p *corev1.Pod) { p.OwnerReferences[0].UID = set.UID }
	w.pod(n, "old-1", "web", owned)
	w.pod(n, "old-2", "web", owned)
	ret := w.retire(n)
	says := func(text string) {
		w.Eventually(func() string { return message(testbed.Read(w, ret).Status) }).Should(ContainSubstring(text))
	}
	says("is empty, but the pods of ReplicaSet " + w.ns + "/web")
	w.stop()
	w.start()
	testbed.Create(w, fleet.Pod(w.ns, "new-1", "web", fleet.SpareNode), owned)
	pending := testbed.Create(w, fleet.Pod(w.ns, "new-2", "web", ""), owned)
	w.SetStatus(pending, `{"conditions":[{"type":"PodScheduled","status":"False","message":"Insufficient cpu"}]}`)
	says("new-2 of ReplicaSet " + w.ns + "/web is not scheduled: Insufficient cpu")
	w.Expect(testbed.Read(w, ret).Status.Drain).To(Equal(v1alpha1.DrainRunning), "it keeps its slot")
	testbed.Update(w, set, func(s *appsv1.ReplicaSet) { *s.Spec.Replicas = 1 })
	w.clock.Advance(time.Minute)
	w.reaches(ret, "Ready")
}

func TestAPodThatCannotBeKilledSaysWhy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	pod := w.pod(n, "web", "web", stuck)
	ret := w.retire(n)
	w.blockedBy(ret, "web Terminating")
	testbed.Create(w, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "e"}, InvolvedObject: corev1.ObjectReference{Namespace: w.ns, UID: pod.UID},
		Reason: "FailedKillPod", Message: "the runtime does not answer",
	})
	w.Eventually(func() string {
		w.clock.Advance(10 * time.Second)
		return message(testbed.Read(w, ret).Status)
	}).Should(ContainSubstring("FailedKillPod: the runtime does not answer"))
}

func TestARestoredRetirementUncordonsAndSparesANewerNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	restore := func(ret *retirement) *retirement {
		saved := testbed.Read(w, ret)
		w.stop()
		w.Delete(ret)
		testbed.Update(w, ret, func(ret *retirement) { ret.Finalizers = nil })
		defer w.start()
		return testbed.Create(w, &retirement{ObjectMeta: metav1.ObjectMeta{Name: saved.Name, Labels: saved.Labels, Annotations: saved.Annotations}, Spec: saved.Spec})
	}
	n := w.node("a")
	drain := w.retire(n)
	w.reaches(drain, "Ready")
	drain = restore(drain)
	w.reaches(drain, "Ready")
	w.Delete(drain)
	w.goes(drain)
	w.Expect(testbed.Read(w, n).Spec.Unschedulable).To(BeFalse())

	removal := w.retire(n, deleting)
	w.reaches(removal, "Ready")
	w.Eventually(time.Now).Should(BeTemporally(">", removal.CreationTimestamp.Add(time.Second))) // ages are in whole seconds
	newer := w.node("a")
	w.Expect(w.reaches(restore(removal), "Ready").Node).To(Equal(v1alpha1.NodeReplaced))
	w.untouched(newer)
}

func TestANodeOfAMachinePoolIsNotDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a", func(n *corev1.Node) {
		n.Annotations = map[string]string{"cluster.x-k8s.io/cluster-name": "c", "cluster.x-k8s.io/owner-kind": "MachinePool", "cluster.x-k8s.io/owner-name": "p"}
	})
	w.Expect(message(w.reaches(w.retire(n, deleting), "Stalled ManagedByClusterAPI"))).To(ContainSubstring("MachinePool/p"))
}

func TestMachinesOfAClusterThatNeverAnswersGoOneAtATime(t *testing.T) {
	t.Parallel()
	w := newWorldWith(t, 1)
	w.machine() // for the rights to them
	l := w.linkTo(cp)
	l.cut.Store(true)
	w.secret("dead", w.kubeconfig(cp, w.ns, l))
	var machines []*corev1.ConfigMap
	var rets []*retirement
	for _, name := range []string{"a", "b"} {
		machines = append(machines, testbed.Create(w, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: name, Finalizers: []string{"example.com/slow"}}}))
		rets = append(rets, w.retire(fleet.Node(name), deleting, w.through("dead"), drainFor(time.Second, v1alpha1.DrainTimeoutContinue), func(ret *retirement) {
			ret.Spec.InfrastructureRef = &v1alpha1.InfrastructureRef{Kind: "ConfigMap", Namespace: w.ns, Name: name}
		}))
	}
	states := func() []string {
		return []string{state(testbed.Read(w, rets[0]).Status), state(testbed.Read(w, rets[1]).Status)}
	}
	w.Eventually(states).Should(ConsistOf("Waiting WaitingForInfrastructureDeletion", "Waiting WaitingForDrainSlot"))
	for _, machine := range machines {
		testbed.Update(w, machine, func(m *corev1.ConfigMap) { m.Finalizers = nil })
	}
	w.Eventually(states).Should(HaveEach("Ready"))
}

func TestDeletingTheCRDRetiresNothing(t *testing.T) {
	t.Parallel()
	own, err := belaytest.Start(t.Context(), belaytest.Options{CRDPaths: []string{"../../../../config/crd/belay.dev_noderetirements.yaml"}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(own.Stop()).To(Succeed()) })
	w := newCluster(t, own)
	own.ManagerAs(t, w.config, ctrl.Options{Scheme: everyKind}, func(mgr ctrl.Manager) error { return node.Setup(mgr, node.Options{}) })
	n := w.node("a")
	w.reaches(w.retire(n, deleting, onDelete), "Ready")
	crd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
	crd.SetName("noderetirements.belay.dev")
	w.Expect(w.API.Get(w.ctx, client.ObjectKeyFromObject(crd), crd)).To(Succeed())
	w.Delete(crd)
	w.goes(crd)
	w.untouched(n)
}

// writesInAQueue returns the writes that each of n retirements costs when they all come at once.
func writesInAQueue(t testing.TB, n int) float64 {
	w := newWorldWith(t, 1)
	w.stop()
	rets := make([]*retirement, n)
	for i := range rets {
		rets[i] = w.retire(w.node(fmt.Sprint(i)))
	}
	w.start()
	for _, ret := range rets {
		w.reaches(ret, "Ready")
	}
	return float64(len(w.tap.Writes())) / float64(n)
}

func TestWritesGrowInProportion(t *testing.T) {
	NewWithT(t).Expect(writesInAQueue(t, 20)).To(BeNumerically("<=", 15))
}

func BenchmarkQueue(b *testing.B) {
	for _, n := range []int{20, 500} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(writesInAQueue(b, n), "writes/retirement")
			}
		})
	}
}
