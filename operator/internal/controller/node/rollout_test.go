package node_test

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	hook         = "example.com/patch"
	jobStarted   = `{"startTime":"2026-01-01T00:00:00Z",`
	jobSucceeded = jobStarted + `"completionTime":"2026-01-01T00:00:00Z","conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}`
)

// rollOut makes a rollout over the world's Nodes, and has the controller serve its retirements.
func (w *world) rollOut(spec string) (*v1alpha1.NodeRollout, belaytest.Expectation[*v1alpha1.NodeRollout]) {
	w.stop()
	w.selector = labels.SelectorFromSet(labels.Set{v1alpha1.RolloutLabel: w.ns})
	w.start()
	ro := &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: w.ns, Labels: w.labels()}}
	w.Expect(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(spec, "$NS", w.ns)), &ro.Spec)).To(Succeed())
	ro.Spec.NodeSelector.MatchLabels = w.labels()
	w.t.Cleanup(func() {
		w.Expect(client.IgnoreNotFound(w.API.Delete(context.Background(), ro))).To(Succeed())
	})
	return testbed.Create(w, ro), belaytest.Expect(w.t, w.API, ro)
}

func (w *world) hooked(n *corev1.Node, version string) {
	w.t.Helper()
	w.Eventually(func() map[string]string { return testbed.Read(w, n).Annotations }).Should(HaveKeyWithValue(hook, version))
	w.Expect(testbed.Read(w, n).Spec.Unschedulable).To(BeTrue())
}

func (w *world) unhook(n *corev1.Node) {
	testbed.Update(w, n, func(n *corev1.Node) { delete(n.Annotations, hook) })
}

func TestARolloutWithAHookIsPausedResumedRunAgainAndCancelled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a, b := w.node("a"), w.node("b", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	pod := w.pod(a, "web", "web")
	ro, expect := w.rollOut("maintenance: {hook: " + hook + "}")
	edit := func(f func(*v1alpha1.NodeRolloutSpec)) {
		testbed.Update(w, ro, func(ro *v1alpha1.NodeRollout) { f(&ro.Spec) })
	}
	expect.ToWaitFor("fill the limit of 1: " + b.Name)
	w.untouched(a)
	testbed.Update(w, b, func(n *corev1.Node) { n.Spec.Unschedulable = false })
	w.hooked(a, "1")
	w.Expect(w.present(pod)).To(BeFalse())

	edit(func(s *v1alpha1.NodeRolloutSpec) { s.Paused = true })
	expect.ToWaitFor("spec.paused")
	w.stop()
	w.SetStatus(a, `{"conditions":[{"type":"Ready","status":"False"}]}`)
	w.unhook(a)
	w.start()
	expect.ToWaitFor("waiting for it to be Ready")
	w.SetStatus(a, `{"conditions":[{"type":"Ready","status":"True"}]}`)
	w.Eventually(func() v1alpha1.NodeRolloutStatus { return testbed.Read(w, ro).Status }).Should(HaveField("Progress", "1/2"))
	w.Expect([]bool{testbed.Read(w, a).Spec.Unschedulable, testbed.Read(w, b).Spec.Unschedulable}).To(HaveEach(false))

	edit(func(s *v1alpha1.NodeRolloutSpec) { s.Paused = false })
	w.hooked(b, "1")
	w.unhook(b)
	expect.ToBeReady()

	opens := w.clock.Now().Add(3 * time.Hour).In(time.FixedZone("", 9*3600))
	edit(func(s *v1alpha1.NodeRolloutSpec) {
		s.Version, s.TimeZone, s.Windows = "2", "Asia/Tokyo", []v1alpha1.Window{{Start: opens.Format("15:04"), End: opens.Add(time.Hour).Format("15:04")}}
	})
	expect.ToWaitFor(opens.Format("15:04") + " JST")
	w.clock.Advance(3 * time.Hour)
	w.hooked(a, "2")
	w.clock.Advance(31 * time.Minute)
	expect.ToBeStalled("Maintaining")
	w.Delete(ro)
	expect.ToBeGone()
	w.Expect(testbed.Read(w, a)).To(And(HaveField("Spec.Unschedulable", false), HaveField("Annotations", Not(HaveKey(hook)))))
}

func TestARolloutStopsAtAFailedJobAndWaitsForAReboot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a, b, c := w.node("a"), w.node("b"), w.node("c")
	ro, expect := w.rollOut(`{maxUnavailable: 70%, maintenance: {reboot: true, job: {metadata: {namespace: $NS}, spec: {template: {spec: {containers: [{name: c, image: i}]}}}}}}`)
	jobOn := func(n *corev1.Node, version string) (found *batchv1.Job) {
		w.t.Helper()
		w.Eventually(func() *batchv1.Job {
			var jobs batchv1.JobList
			w.Expect(w.API.List(w.ctx, &jobs, client.InNamespace(w.ns))).To(Succeed())
			for _, job := range jobs.Items {
				if pod := job.Spec.Template.Spec; pod.NodeName == n.Name && pod.Containers[0].Env[1].Value == version {
					found = &job
				}
			}
			return found
		}).ShouldNot(BeNil())
		return found
	}
	reboot := func(n *corev1.Node, id string) { w.SetStatus(n, `{"nodeInfo":{"bootID":"`+id+`"}}`) }
	w.SetStatus(jobOn(a, "1"), jobStarted+`"conditions":[{"type":"FailureTarget","status":"True"},{"type":"Failed","status":"True","message":"it gave up"}]}`)
	w.SetStatus(jobOn(b, "1"), jobSucceeded)
	expect.ToBeStalled("ObjectFailed")
	progress := func() string {
		w.clock.Advance(time.Second)
		return testbed.Read(w, ro).Status.Progress
	}
	w.Consistently(progress).Should(Equal("0/3"))
	reboot(b, "1")
	w.Eventually(progress).Should(Equal("1/3"))
	w.Eventually(func() []v1alpha1.RolloutTurn {
		w.clock.Advance(10 * time.Second)
		return testbed.Read(w, ro).Status.Active
	}).Should(ConsistOf(HaveField("NoReboot", true)))
	reboot(a, "by hand")
	w.Consistently(progress).Should(Equal("1/3"), "a later reboot does not make a failure a success")
	w.untouched(c)

	testbed.Update(w, ro, func(ro *v1alpha1.NodeRollout) { ro.Spec.Version = "2" })
	for _, n := range []*corev1.Node{a, b, c} {
		jobOn(n, "2")
		reboot(n, "2") // which cuts its Job short
	}
	expect.ToBeReady()
	var jobs batchv1.JobList
	w.Expect(w.API.List(w.ctx, &jobs, client.InNamespace(w.ns))).To(Succeed())
	w.Expect(jobs.Items).To(BeEmpty())
}

func TestARolloutKeepsTrackOfANodeThatChangesInItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a, b := w.node("a"), w.node("b")
	ro, expect := w.rollOut("maintenance: {hook: example.com/earlier}")
	edit := func(f func(*v1alpha1.NodeRolloutSpec)) {
		testbed.Update(w, ro, func(ro *v1alpha1.NodeRollout) { f(&ro.Spec) })
	}
	expect.ToWaitFor("example.com/earlier")
	edit(func(s *v1alpha1.NodeRolloutSpec) { s.Version, s.Maintenance.Hook = "2", hook })
	w.hooked(a, "2")
	w.Expect(testbed.Read(w, a).Annotations).NotTo(HaveKey("example.com/earlier"))

	testbed.Update(w, a, func(n *corev1.Node) { n.Labels = nil })
	edit(func(s *v1alpha1.NodeRolloutSpec) { s.TimeZone = "UTC" })
	expect.ToWaitFor(hook)
	w.Expect(testbed.Read(w, ro).Status.Active).To(HaveLen(1))
	testbed.Update(w, a, func(n *corev1.Node) { n.Spec.Unschedulable = false })
	expect.ToBeStalled("NodeUncordoned")
	w.Delete(a)
	expect.ToBeStalled("NodeLost")
	w.untouched(b)

	edit(func(s *v1alpha1.NodeRolloutSpec) { s.SkipNodes = []string{a.Name} })
	w.hooked(b, "2")
	testbed.Update(w, b, func(n *corev1.Node) {
		delete(n.Annotations, hook)
		n.Annotations["example.com/done"], n.Labels = "", nil
	})
	expect.ToBeReady()
}

// A deposed leader, or a restore of etcd, brings back what a turn had made.
func TestARolloutRemovesWhatComesBackAfterATurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a, _ := w.node("a"), w.node("b")
	_, expect := w.rollOut(`maintenance: {job: {metadata: {namespace: $NS}, spec: {template: {spec: {containers: [{name: c, image: i}]}}}}}`)
	turn := func() (*batchv1.Job, *v1alpha1.NodeRetirement) {
		var jobs batchv1.JobList
		w.Eventually(func() ([]batchv1.Job, error) {
			err := w.API.List(w.ctx, &jobs, client.InNamespace(w.ns))
			return jobs.Items, err
		}).Should(ConsistOf(HaveField("Status.Conditions", BeEmpty())))
		return &jobs.Items[0], testbed.Read(w, &v1alpha1.NodeRetirement{ObjectMeta: metav1.ObjectMeta{Name: jobs.Items[0].Name}})
	}
	oldJob, oldRetirement := turn()
	w.SetStatus(oldJob.DeepCopy(), jobSucceeded)
	job, retirement := turn()

	comeBack := func() {
		bare := func(o metav1.ObjectMeta) metav1.ObjectMeta {
			return metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, Labels: o.Labels, OwnerReferences: o.OwnerReferences}
		}
		strays := []client.Object{
			&batchv1.Job{ObjectMeta: bare(oldJob.ObjectMeta), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: oldJob.Spec.Template.Spec}}},
			&v1alpha1.NodeRetirement{ObjectMeta: bare(oldRetirement.ObjectMeta), Spec: oldRetirement.Spec},
		}
		for _, stray := range strays {
			w.Expect(w.API.Create(w.ctx, stray)).To(Succeed())
		}
		w.goes(strays...)
		w.Eventually(testbed.Latest(w, a)).Should(HaveField("Spec.Unschedulable", false))
	}
	comeBack()
	w.Expect(testbed.Read(w, job).UID).To(Equal(job.UID), "the turn that is under way keeps its own")
	w.Expect(testbed.Read(w, retirement)).To(And(HaveField("UID", retirement.UID), HaveField("DeletionTimestamp", BeNil())))

	w.SetStatus(job, jobSucceeded)
	expect.ToBeReady()
	comeBack()
	expect.ToBeReady()
}
