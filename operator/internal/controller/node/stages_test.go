package node_test

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	preDrain     = v1alpha1.PreDrainHookPrefix + "/backup"
	preTerminate = v1alpha1.PreTerminateHookPrefix + "/etcd"
)

// machine returns a ConfigMap that stands for a machine, and the edit by which a retirement names it.
func (w *world) machine(finalizers ...string) (*corev1.ConfigMap, func(*retirement)) {
	w.Expect(cp.Grant(w.ctx, w.ns, "testdata/infrastructure-role.yaml")).To(Succeed())
	machine := testbed.Create(w, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, GenerateName: "machine-", Finalizers: finalizers}})
	return machine, func(ret *retirement) {
		ret.Spec.Mode, ret.Spec.InfrastructureRef = v1alpha1.ModeDelete, &v1alpha1.InfrastructureRef{Kind: "ConfigMap", Namespace: w.ns, Name: machine.Name}
	}
}

// attach makes a CSI volume for a claim, attached to the Node.
func (w *world) attach(n *corev1.Node, claim string) *storagev1.VolumeAttachment {
	name, size := w.ns+"-"+claim, corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	testbed.Create(w, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: w.ns, Name: claim},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk", VolumeHandle: claim}},
	}})
	testbed.Create(w, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: claim}, Spec: corev1.PersistentVolumeClaimSpec{
		VolumeName: name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
	}})
	attachment := testbed.Create(w, &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: "disk", NodeName: n.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name},
	}})
	w.SetStatus(attachment, `{"attached":true}`)
	return attachment
}

func TestOnDeleteRunsEveryStageInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	pod, attachment := w.pod(n, "web", "web", stuck), w.attach(n, "data")
	machine, ofMachine := w.machine("example.com/power-off")
	ret := w.retire(n, onDelete, ofMachine, annotated(preDrain), annotated(preTerminate))
	w.Expect(w.reaches(ret, "Ready")).To(And(HaveField("NodeUID", n.UID), HaveField("InfrastructureUID", machine.UID)))

	w.Delete(ret)
	w.Expect(message(w.reaches(ret, "Waiting WaitingForPreDrainHook"))).To(ContainSubstring(preDrain))
	w.untouched(n, pod)
	testbed.Update(w, ret, without(preDrain))
	w.blockedBy(ret, "web Terminating")
	w.finishDeleting(pod)
	w.Expect(message(w.reaches(ret, "Waiting WaitingForVolumeDetach"))).To(ContainSubstring("persistentvolumeclaims/%s/data", w.ns))
	w.Delete(attachment)
	w.Expect(message(w.reaches(ret, "Waiting WaitingForPreTerminateHook"))).To(ContainSubstring(preTerminate))
	w.untouched(machine)
	testbed.Update(w, ret, without(preTerminate))
	w.Expect(message(w.reaches(ret, "Waiting WaitingForInfrastructureDeletion"))).To(ContainSubstring("example.com/power-off"))
	w.Expect(w.present(n)).To(BeTrue())
	testbed.Update(w, machine, func(m *corev1.ConfigMap) { m.Finalizers = nil })
	w.goes(ret)
	w.Expect(w.present(n) || w.present(machine)).To(BeFalse())
}

// Each life of the controller gets one write through, and never hears the answer.
func TestEveryStageResumesAfterACrash(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stop()
	n := w.node("a")
	pod := w.pod(n, "web", "web")
	machine, ofMachine := w.machine()
	ret := w.retire(n, ofMachine)

	lives := 0
	for ; state(testbed.Read(w, ret).Status) != "Ready"; lives++ {
		w.Expect(lives).To(BeNumerically("<", 40), "%+v", testbed.Read(w, ret).Status)
		var wrote atomic.Bool
		dead := make(chan struct{})
		w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
			if !call.Writes() {
				return send()
			}
			if call.Resource != "events" && !wrote.Swap(true) {
				if resp, err := send(); err == nil {
					resp.Body.Close()
				}
				close(dead)
			}
			return nil, errors.New("killed")
		})
		w.start()
		w.Eventually(dead).Should(BeClosed())
		w.stop()
		w.Expect(w.present(machine) || !w.present(pod)).To(BeTrue(), "the machine went before its pod")
		w.Expect(w.present(n) || !w.present(machine)).To(BeTrue(), "the Node went before its machine")
	}
	w.Expect(lives).To(BeNumerically(">", 8))
	w.Expect(testbed.Read(w, ret).Status).To(And(HaveField("Drain", v1alpha1.DrainDone), HaveField("Node", v1alpha1.NodeDeleted)))
	w.Expect(w.present(n)).To(BeFalse())
}

func TestAFailingDeleteIsTriedForItsOwnWindow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.clock.Freeze()
	n := w.node("a")
	request := "delete nodes " + n.Name
	w.refuse(request, apierrors.NewForbidden(corev1.Resource("nodes"), n.Name, errors.New("the policy protects it")))
	ret := w.retire(n, deleting, annotated(preTerminate))
	w.reaches(ret, "Waiting WaitingForPreTerminateHook")
	w.clock.Advance(5 * time.Minute) // which must not count
	testbed.Update(w, ret, without(preTerminate))
	w.Expect(message(w.reaches(ret, "Waiting Forbidden"))).To(ContainSubstring("the policy protects it"))

	w.stop() // nor may a restart reset the window
	w.clock.Advance(9 * time.Second)
	w.tap.Reset()
	w.start()
	w.Eventually(w.tap.Calls).WithArguments(request).ShouldNot(BeEmpty())
	w.Consistently(func() string { return state(testbed.Read(w, ret).Status) }).Should(Equal("Waiting Forbidden"))

	w.clock.Advance(2 * time.Second)
	s := w.reaches(ret, "Ready")
	w.Expect(s.Node).To(Equal(v1alpha1.NodeLeft))
	w.Expect(condition(s, belay.ConditionAbandoned).Message).To(ContainSubstring("the policy protects it"))
	w.Eventually(w.events(ret, "Warning", "FailedDeleteNode")).Should(ConsistOf(ContainSubstring("the policy protects it")))
	w.Expect(w.present(n)).To(BeTrue())
}

func TestZeroNeverGivesUpTheDelete(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a", func(n *corev1.Node) { n.Finalizers = []string{"example.com/hold"} })
	ret := w.retire(n, deleting, func(ret *retirement) { ret.Spec.NodeDeletionTimeout = &metav1.Duration{} })
	w.Eventually(func() string { return message(testbed.Read(w, ret).Status) }).Should(ContainSubstring("example.com/hold"))
	w.clock.Advance(24 * time.Hour)
	w.reaches(ret, "Stalled DeletingNode")
	testbed.Update(w, n, func(n *corev1.Node) { n.Finalizers = nil })
	w.Expect(w.reaches(ret, "Ready").Node).To(Equal(v1alpha1.NodeDeleted))
}

func TestANodeMadeAnewUnderItsNameIsNotDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	successor := make(chan *corev1.Node, 1)
	w.before("delete nodes "+n.Name, func() {
		w.Delete(n)
		successor <- w.node("a")
	})
	w.Expect(w.reaches(w.retire(n, deleting), "Ready").Node).To(Equal(v1alpha1.NodeReplaced))
	w.untouched(<-successor)
}

func TestAStandingRetirementFollowsOnlyItsOwnMachine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	provider := func(id string) func(*corev1.Node) { return func(n *corev1.Node) { n.Spec.ProviderID = id } }
	n := w.node("a", provider("metal://1"))
	ret := w.retire(n, onDelete, deleting)
	w.reaches(ret, "Ready")
	w.Delete(n)
	w.reaches(ret, "Waiting NodeNotFound")
	n = w.node("a", provider("metal://1"))
	w.Expect(w.reaches(ret, "Ready").NodeUID).To(Equal(n.UID))

	w.Delete(n)
	n = w.node("a", provider("metal://2"))
	w.reaches(ret, "Stalled NodeReplaced")
	w.Delete(ret)
	w.goes(ret)
	w.untouched(n)
}

func TestAMissingNodeIsDeletedButNotDrained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	missing := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.ns + "-a"}}
	machine, ofMachine := w.machine()
	w.Expect(w.reaches(w.retire(missing, ofMachine, annotated(preDrain)), "Ready").Node).To(Equal(v1alpha1.NodeNotFound))
	w.Expect(w.present(machine)).To(BeFalse())

	ret := w.retire(missing)
	w.reaches(ret, "Waiting NodeNotFound")
	w.node("a")
	w.Expect(w.reaches(ret, "Ready").Drain).To(Equal(v1alpha1.DrainDone))
}

func TestContinueDoesNotEndADrainThatNeverFoundItsNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	missing, thenContinue := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.ns + "-a"}}, drainFor(time.Minute, v1alpha1.DrainTimeoutContinue)
	noNode, noSecret := w.retire(missing, thenContinue), w.retire(missing, thenContinue, w.through("mistyped"))
	w.reaches(noNode, "Waiting NodeNotFound")
	w.reaches(noSecret, "Waiting NotFound")

	w.clock.Advance(time.Hour)
	w.reaches(noNode, "Stalled NodeNotFound")
	w.reaches(noSecret, "Stalled NotFound")
	w.node("a")
	w.Expect(w.reaches(noNode, "Ready").Drain).To(Equal(v1alpha1.DrainDone))
}

func TestVolumesOfSkippedPodsAreIgnoredAndOthersBounded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a", func(n *corev1.Node) {
		for _, handle := range []string{"logs", "agent-scratch", "data", "unknown"} {
			n.Status.VolumesAttached = append(n.Status.VolumesAttached, corev1.AttachedVolume{Name: corev1.UniqueVolumeName("kubernetes.io/csi/disk^" + handle)})
		}
	})
	w.attach(n, "logs")
	w.attach(n, "agent-scratch")
	w.SetStatus(w.attach(n, "data"), `{"detachError":{"message":"the disk is busy"}}`)
	w.daemonPod(n, "agent", func(pod *corev1.Pod) {
		scratch := testbed.Read(w, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "agent-scratch"}}).Spec
		scratch.VolumeName = ""
		pod.Spec.Volumes = []corev1.Volume{
			{Name: "logs", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "logs"}}},
			{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: scratch}}}},
		}
	})
	inline := testbed.Create(w, &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: w.ns + "-inline"}, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: "disk", NodeName: n.Name, Source: storagev1.VolumeAttachmentSource{InlineVolumeSpec: &corev1.PersistentVolumeSpec{
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk", VolumeHandle: "inline"}},
		}},
	}})
	w.SetStatus(inline, `{"attached":true}`)

	ret := w.retire(n, func(ret *retirement) { ret.Spec.VolumeDetachTimeout = &metav1.Duration{Duration: time.Hour} })
	w.Expect(w.reaches(ret, "Waiting WaitingForVolumeDetach").BlockingVolumes).To(ConsistOf(
		"kubernetes.io/csi/disk^unknown", HaveSuffix("/data (detaching failed: the disk is busy)"), HaveSuffix(inline.Name)))
	w.SetStatus(n, `{"volumesAttached":null}`)
	w.Eventually(func() []string { return testbed.Read(w, ret).Status.BlockingVolumes }).Should(HaveLen(2))
	w.clock.Advance(time.Hour + time.Minute)
	w.reaches(ret, "Ready")
	w.Eventually(w.events(ret, "Warning", "FailedWaitForVolumeDetach")).Should(ConsistOf(ContainSubstring("the disk is busy")))
}

func TestClusterAPIsAnnotationsPauseAndSkip(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	pod := w.pod(n, "web", "web")
	w.attach(n, "data")
	ret := w.retire(n, annotated(v1alpha1.ClusterAPIPausedAnnotation), annotated(v1alpha1.ExcludeDrainAnnotation))
	w.Eventually(func() string { return condition(testbed.Read(w, ret).Status, belay.ConditionPaused).Message }).Should(ContainSubstring("cluster.x-k8s.io/paused"))
	w.Expect(testbed.Read(w, ret).Status.NodeUID).To(BeEmpty())
	testbed.Update(w, ret, without(v1alpha1.ClusterAPIPausedAnnotation))
	w.reaches(ret, "Waiting WaitingForVolumeDetach")
	testbed.Update(w, ret, annotated(v1alpha1.ExcludeVolumeWaitAnnotation))
	w.Expect(w.reaches(ret, "Ready").Drain).To(Equal(v1alpha1.DrainSkipped))
	w.untouched(n, pod)
}

func TestOnlyAMachineSeenToGoEndsTheDrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	w.pod(n, "web", "web", stuck)
	machine, ofMachine := w.machine()
	mistyped := w.retire(n, ofMachine, func(ret *retirement) { ret.Spec.InfrastructureRef.Name = "mistyped" })
	ret := w.retire(n, ofMachine)
	w.Expect(w.reaches(mistyped, "Stalled InfrastructureNotFound").DrainStartTime).To(BeNil())
	w.blockedBy(ret, "web Terminating")
	w.Delete(machine)
	w.Expect(w.reaches(ret, "Ready")).To(And(HaveField("Drain", v1alpha1.DrainSkipped), HaveField("Node", v1alpha1.NodeDeleted)))
}

func TestCancellingLeavesADyingMachineCordoned(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	_, ofMachine := w.machine("example.com/power-off")
	ret := w.retire(n, ofMachine)
	w.Eventually(func() string { return message(testbed.Read(w, ret).Status) }).Should(ContainSubstring("example.com/power-off"))
	w.Delete(ret)
	w.goes(ret)
	w.Expect(testbed.Read(w, n).Spec.Unschedulable).To(BeTrue())
}

func TestRefusalsComeBeforeAnyChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	managed := w.node("managed", func(n *corev1.Node) { n.Annotations = map[string]string{"cluster.x-k8s.io/machine": "md-0"} })
	w.reaches(w.retire(n, deleting, func(ret *retirement) {
		ret.Spec.InfrastructureRef = &v1alpha1.InfrastructureRef{Kind: "Namespace", Name: w.ns}
	}), "Stalled InfrastructureKindNotAllowed")
	w.reaches(w.retire(n, deleting, func(ret *retirement) {
		ret.Spec.InfrastructureRef = &v1alpha1.InfrastructureRef{Kind: "ConfigMap", Name: "machine"}
	}), "Stalled InvalidSpec")
	w.reaches(w.retire(n, func(ret *retirement) {
		ret.Spec.DrainRules = []v1alpha1.DrainRule{{PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"not a key": "x"}}}}
	}), "Stalled InvalidSpec")
	now, standing := w.retire(managed, deleting), w.retire(managed, deleting, onDelete)
	w.Expect(message(w.reaches(now, "Stalled ManagedByClusterAPI"))).To(ContainSubstring("md-0"))
	w.reaches(standing, "Stalled ManagedByClusterAPI")

	w.Delete(standing)
	w.Eventually(func() string { return condition(testbed.Read(w, standing).Status, belay.ConditionProgress).Reason }).Should(Equal("CheckingNode"))
	testbed.Update(w, standing, func(ret *retirement) { ret.Spec.Trigger = v1alpha1.TriggerNow })
	w.goes(standing)
	w.untouched(n, managed)

	testbed.Update(w, now, func(ret *retirement) { ret.Spec.Mode = v1alpha1.ModeDrain })
	w.Expect(w.reaches(now, "Ready").Drain).To(Equal(v1alpha1.DrainDone))
}

func TestTheAPIServerRefusesBadSpecs(t *testing.T) {
	t.Parallel()
	w := newCluster(t, cp)
	t.Cleanup(w.clear)
	ret := w.retire(w.node("a"))
	w.Expect(ret.Spec).To(And(HaveField("Trigger", v1alpha1.TriggerNow), HaveField("Mode", v1alpha1.ModeDrain),
		HaveField("OnDrainTimeout", v1alpha1.DrainTimeoutHold), HaveField("NodeDeletionTimeout.Duration", 10*time.Second)))
	for want, edit := range map[string]func(*retirement){
		"nodeName cannot be changed":   func(ret *retirement) { ret.Spec.NodeName = "other" },
		"trigger cannot change":        onDelete,
		"mode cannot change":           deleting,
		"must be a duration":           drainFor(-time.Second, ""),
		"infrastructureRef needs mode": func(ret *retirement) { ret.Spec.InfrastructureRef = &v1alpha1.InfrastructureRef{Kind: "A", Name: "a"} },
		"order needs behavior Drain":   func(ret *retirement) { ret.Spec.DrainRules = []v1alpha1.DrainRule{{Behavior: "Skip", Order: 1}} },
	} {
		w.Expect(testbed.TryUpdate(w, ret, edit)).To(MatchError(ContainSubstring(want)))
	}
}

func TestOneDrainAtATimeInOrderOfAge(t *testing.T) {
	w := newWorldWith(t, 1)
	w.stop()
	var nodes []*corev1.Node
	var pods []*corev1.Pod
	var rets []*retirement
	for _, name := range []string{"a", "b", "c", "d"} {
		n := w.node(name)
		nodes, pods, rets = append(nodes, n), append(pods, w.pod(n, name, name, stuck)), append(rets, w.retire(n, drainFor(time.Hour, "")))
	}
	w.start() // all four race for the slot
	var first int
	w.Eventually(func() (states []v1alpha1.DrainState) {
		for _, ret := range rets {
			states = append(states, testbed.Read(w, ret).Status.Drain)
		}
		first = slices.Index(states, v1alpha1.DrainRunning)
		return states
	}).Should(ConsistOf(v1alpha1.DrainRunning, v1alpha1.DrainQueued, v1alpha1.DrainQueued, v1alpha1.DrainQueued))
	holder, pod := rets[first], pods[first]
	nodes, pods, rets = slices.Delete(nodes, first, first+1), slices.Delete(pods, first, first+1), slices.Delete(rets, first, first+1)

	w.stop()
	w.clock.Advance(2 * time.Hour)
	w.start()
	w.reaches(holder, "Stalled DrainingNode")
	w.Eventually(func() string { return message(w.reaches(rets[0], "Waiting WaitingForDrainSlot")) }).Should(ContainSubstring(holder.Name))
	w.untouched(nodes[0], nodes[1], nodes[2])

	w.finishDeleting(pod)
	w.Expect(state(w.blockedBy(rets[0], pods[0].Name+" Terminating"))).To(Equal("Waiting DrainingNode"), "its time in the queue does not count")
	w.untouched(nodes[1], nodes[2])

	testbed.Update(w, rets[1], annotated(v1alpha1.ClusterAPIPausedAnnotation))
	w.Eventually(func() string { return condition(testbed.Read(w, rets[1]).Status, belay.ConditionPaused).Message }).ShouldNot(BeEmpty())
	w.Delete(rets[0])
	w.blockedBy(rets[2], pods[2].Name+" Terminating")
	w.untouched(nodes[1])
}

func TestAHookAddedInTheQueueHoldsUpNoOther(t *testing.T) {
	w := newWorldWith(t, 1)
	busy, hookedNode := w.node("a"), w.node("b")
	pod := w.pod(busy, "web", "web", stuck)
	w.blockedBy(w.retire(busy), "web Terminating")
	hooked, younger := w.retire(hookedNode), w.retire(w.node("c"))
	w.reaches(hooked, "Waiting WaitingForDrainSlot")
	w.reaches(younger, "Waiting WaitingForDrainSlot")
	testbed.Update(w, hooked, annotated(preDrain))
	w.reaches(hooked, "Waiting WaitingForPreDrainHook")

	w.finishDeleting(pod)
	w.reaches(younger, "Ready")
	w.untouched(hookedNode)
	testbed.Update(w, hooked, without(preDrain))
	w.reaches(hooked, "Ready")
}

func TestControlPlaneNodesKeepTheirMajority(t *testing.T) {
	w := newWorld(t)
	controlPlane := func(n *corev1.Node) { n.Labels["node-role.kubernetes.io/control-plane"] = "" }
	a := w.retire(w.node("a", controlPlane), deleting)
	w.reaches(a, "Stalled LastControlPlaneNode")
	w.stop()
	b := w.retire(w.node("b", controlPlane), deleting)
	w.node("c", controlPlane)
	w.start() // each would be safe alone
	states := func() []string {
		w.clock.Advance(time.Second) // refills the allowance of a stalled object
		return []string{state(testbed.Read(w, a).Status), state(testbed.Read(w, b).Status)}
	}
	w.Eventually(states).Should(ConsistOf("Ready", "Stalled ControlPlaneMajority"))
	down := w.node("d", controlPlane, func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown })
	w.Consistently(states).Should(ContainElement("Stalled ControlPlaneMajority"))
	w.SetStatus(down, `{"conditions":[{"type":"Ready","status":"True"}]}`)
	w.Eventually(states).Should(HaveEach("Ready"))
}
