package node_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

func (w *world) daemonPod(n *corev1.Node, name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	like := fleet.Pod(w.ns, name, name, "")
	testbed.Create(w, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: name}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: like.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: like.Labels}, Spec: like.Spec},
	}})
	return w.pod(n, name, name, append(edits, ofDaemonSet)...)
}

func ofDaemonSet(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" }

func TestDrainEmptiesTheNodeAndCancellingUncordons(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	web, orphan := w.pod(n, "web", "web"), w.pod(n, "orphan", "gone", ofDaemonSet)
	daemon, elsewhere := w.daemonPod(n, "agent"), w.pod(w.node("b"), "elsewhere", "web")
	mirror := w.pod(n, "mirror", "mirror", func(pod *corev1.Pod) { pod.Annotations[corev1.MirrorPodAnnotationKey] = "x" })

	ret := w.retire(n)
	s := w.reaches(ret, "Ready")
	w.Expect(s).To(And(HaveField("NodeUID", n.UID), HaveField("Drain", v1alpha1.DrainDone), HaveField("Node", v1alpha1.NodeFound), HaveField("BlockingPods", BeEmpty())))
	w.Expect(w.present(web) || w.present(orphan)).To(BeFalse())
	w.untouched(daemon, mirror, elsewhere)
	w.Expect(testbed.Read(w, n).Spec.Unschedulable).To(BeTrue())
	w.Eventually(w.events(ret, "Normal", "SuccessfulDrainNode")).Should(HaveLen(1))
	w.Eventually(w.events(ret, "Normal", "NodeVolumesDetached")).Should(HaveLen(1))

	late := w.pod(n, "late", "web")
	testbed.Update(w, ret, func(ret *retirement) { ret.Spec.EvictBarePods = true })
	w.Eventually(func() int64 { return testbed.Read(w, ret).Status.ObservedGeneration }).Should(BeEquivalentTo(2))
	w.untouched(late)

	w.Delete(ret)
	w.goes(ret)
	w.Expect(testbed.Read(w, n)).To(And(HaveField("Spec.Unschedulable", false), HaveField("Annotations", BeEmpty())))
}

func TestCancellingUndoesOnlyOurOwnCordon(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	theirs := w.node("theirs", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	ret := w.retire(theirs)
	w.reaches(ret, "Ready")
	w.Delete(ret)
	w.goes(ret)
	w.untouched(theirs)

	shared := w.node("shared")
	w.pod(shared, "slow", "slow", stuck)
	first, second := w.retire(shared), w.retire(shared)
	w.blockedBy(first, "slow Terminating")
	w.blockedBy(second, "slow Terminating")
	w.Delete(first)
	w.goes(first)
	w.Expect(testbed.Read(w, shared).Spec.Unschedulable).To(BeTrue())
	w.Delete(second)
	w.goes(second)
	w.Expect(testbed.Read(w, shared).Spec.Unschedulable).To(BeFalse())
}

func TestABudgetIsNamedObeyedAndAwaitedQuietly(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	a, b, free := w.pod(n, "db-a", "db"), w.pod(n, "db-b", "db"), w.pod(n, "free", "free")
	w.budget("db", "db", 2)

	ret := w.retire(n, drainFor(time.Hour, v1alpha1.DrainTimeoutHold))
	w.goes(free)
	s := w.blockedBy(ret, "db-a DisruptionBudget", "db-b DisruptionBudget")
	w.Expect(s.BlockingPods).To(HaveEach(And(
		HaveField("DisruptionBudgets", ConsistOf("db")), HaveField("Cause", ContainSubstring("needs 2 healthy pods and has 2")))))
	w.Expect(message(s)).To(ContainSubstring("pods/%[1]s/db-a (poddisruptionbudgets.policy/%[1]s/db) cannot be evicted yet", w.ns))

	w.Eventually(func(g Gomega) { // once the last passes have ended
		w.tap.Reset()
		w.SetStatus(n, fmt.Sprintf(`{"conditions":[{"type":"Ready","status":"True","message":"%s"}]}`, time.Now()))
		g.Consistently(w.tap.Writes, "300ms").Should(BeEmpty())
	}).Should(Succeed())

	w.clock.Advance(time.Hour + time.Minute)
	w.Expect(message(w.reaches(ret, "Stalled DrainingNode"))).To(ContainSubstring("needs 2 healthy pods"))
	w.untouched(a, b)

	spare := w.node("spare")
	w.pod(spare, "db-c", "db")
	w.blockedBy(ret, "db-b DisruptionBudget")
	w.untouched(b)
	w.pod(spare, "db-d", "db")
	w.reaches(ret, "Ready")
}

// A budget's Retry-After makes client-go sleep for 100 s, which is beyond this test's patience.
func TestALaggingBudgetDelaysNoOtherPod(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	lagging, slow := w.pod(n, "a-lagging", "db"), w.pod(n, "b-slow", "web", stuck)
	pdb := w.budget("db", "db", 1)
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 10)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget db is still being processed by the server."}}
	w.refuse(evictionOf(lagging), err)

	ret := w.retire(n)
	s := w.blockedBy(ret, "a-lagging DisruptionBudget", "b-slow Terminating")
	w.Expect(state(s)).To(Equal("Waiting DrainingNode"))
	w.Expect(message(s)).To(ContainSubstring("still being processed"))
	w.finishDeleting(slow)
	w.blockedBy(ret, "a-lagging DisruptionBudget")

	w.clock.Freeze() // so only the budget's change can bring the next try
	w.tap.Intercept(nil)
	testbed.Update(w, pdb, func(pdb *budget) { pdb.Spec.MinAvailable = new(intstr.FromInt32(0)) })
	w.reaches(ret, "Ready")
}

func TestEvictionsRunInParallel(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	const pods = 8
	for i := range pods {
		w.pod(n, fmt.Sprint("web-", i), "web")
	}
	all := make(chan struct{})
	release := sync.OnceFunc(func() { close(all) })
	t.Cleanup(release)
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Subresource == "eviction" {
			<-all
		}
		return send()
	})
	ret := w.retire(n)
	w.Eventually(w.tap.Calls).WithArguments("eviction").Should(HaveLen(pods))
	release()
	w.reaches(ret, "Ready")
}

func TestOverlappingBudgetsAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	w.pod(n, "db", "db")
	w.budget("one", "db", 0)
	two := w.budget("two", "db", 0)
	ret := w.retire(n)
	s := w.blockedBy(ret, "db OverlappingBudgets")
	w.Expect(s.BlockingPods[0].DisruptionBudgets).To(Equal([]string{"one", "two"}))
	w.Delete(two)
	w.reaches(ret, "Ready")
}

func TestARefusedEvictionIsShownAndRetried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	guarded, free := w.pod(n, "guarded", "web"), w.pod(n, "free", "web")
	w.refuse(evictionOf(guarded), apierrors.NewForbidden(corev1.Resource("pods"), "guarded", errors.New("the webhook says 100% no")))
	ret := w.retire(n)
	w.Expect(message(w.reaches(ret, "Waiting FailedDrainNode"))).To(ContainSubstring("the webhook says 100% no"))
	w.goes(free)
	w.Eventually(w.events(ret, "Warning", "FailedDrainNode")).Should(HaveLen(1))
	w.tap.Intercept(nil)
	w.reaches(ret, "Ready")
}

func TestAPodMadeAnewUnderItsNameIsNotEvicted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n, other := w.node("a"), w.node("b")
	old := w.pod(n, "db-0", "db")
	successor := make(chan *corev1.Pod, 1)
	w.before(evictionOf(old), func() {
		w.finishDeleting(old)
		successor <- w.pod(other, "db-0", "db")
	})
	w.reaches(w.retire(n), "Ready")
	w.untouched(<-successor)
}

func TestAPodThatTheCacheLacksIsStillDrained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	w.daemonPod(n, "agent")
	w.reaches(w.retire(w.node("warm")), "Ready")
	release := w.tap.Hold("pods")
	t.Cleanup(release)
	unseen := w.pod(n, "unseen", "web")
	ret := w.retire(n)
	w.goes(unseen)
	release()
	w.reaches(ret, "Ready")
}

func TestPodsThatWouldBeLostBlockUntilAllowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	bare := w.pod(n, "bare", "x", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	scratch := w.pod(n, "scratch", "x", func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	w.pod(n, "web", "web")
	ret := w.retire(n, deleting)
	w.Expect(message(w.reaches(ret, "Stalled PodsWouldBeLost"))).To(And(ContainSubstring("/bare has no controller"), ContainSubstring(`emptyDir "tmp"`)))
	w.untouched(bare, scratch)

	testbed.Update(w, ret, func(ret *retirement) { ret.Spec.EvictBarePods = true })
	w.blockedBy(ret, "scratch EmptyDirData")
	w.untouched(scratch)
	testbed.Update(w, ret, func(ret *retirement) { ret.Spec.DeleteEmptyDirData = true })
	w.reaches(ret, "Ready")
}

func TestRulesOrderTheDrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	first, job := w.pod(n, "first", "first", stuck), w.pod(n, "job", "job")
	last, kept := w.pod(n, "last", "storage"), w.pod(n, "kept", "kept")
	app := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	}
	ret := w.retire(n, func(ret *retirement) {
		ret.Spec.DrainRules = []v1alpha1.DrainRule{
			{PodSelector: app("first"), Order: -1},
			{PodSelector: app("job"), Behavior: v1alpha1.BehaviorWaitCompleted},
			{PodSelector: app("storage"), Order: 10},
			{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.ns}}, Behavior: v1alpha1.BehaviorSkip},
		}
	})
	w.Expect(w.blockedBy(ret, "first Terminating").RemainingPods).To(Equal(3))
	w.finishDeleting(first)
	w.blockedBy(ret, "job WaitingForCompletion")
	w.untouched(last, job)
	w.SetStatus(job, `{"phase":"Succeeded"}`)
	w.reaches(ret, "Ready")
	w.Expect(w.present(last)).To(BeFalse())
	w.untouched(kept, job)
}

func TestAnUnreachableNodeIsNotWaitedForButBudgetsHold(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a", func(n *corev1.Node) {
		n.Status.Conditions[0].Status = corev1.ConditionUnknown
		n.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "kubernetes.io/csi/disk^1"}}
	})
	web, db := w.pod(n, "web", "web", stuck), w.pod(n, "db", "db", stuck)
	pdb := w.budget("db", "db", 1)
	ret := w.retire(n)
	w.blockedBy(ret, "db DisruptionBudget")
	w.Expect(testbed.Read(w, web).DeletionGracePeriodSeconds).To(HaveValue(BeEquivalentTo(1)))
	w.untouched(db)
	w.Delete(pdb)
	w.reaches(ret, "Ready")
}

func TestContinueGoesOnPastABudgetAndSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.node("a")
	db := w.pod(n, "db", "db")
	w.budget("db", "db", 1)
	ret := w.retire(n, deleting, drainFor(time.Hour, v1alpha1.DrainTimeoutContinue))
	w.blockedBy(ret, "db DisruptionBudget")
	w.clock.Advance(time.Hour + time.Minute)
	s := w.reaches(ret, "Ready")
	w.Expect(s).To(And(HaveField("Drain", v1alpha1.DrainIncomplete), HaveField("Node", v1alpha1.NodeDeleted), HaveField("BlockingPods", HaveLen(1))))
	w.Expect(condition(s, belay.ConditionAbandoned).Message).To(ContainSubstring("needs 1 healthy pods"))
	w.Eventually(w.events(ret, "Warning", "FailedDrainNode")).Should(ConsistOf(ContainSubstring("gave up DrainingNode")))
	w.untouched(db)
}
