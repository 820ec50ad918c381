package guarantees_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/internal/status"
)

func (r *rig) setStatus(obj client.Object, json string) {
	r.t.Helper()
	r.Expect(r.api.Status().Patch(r.ctx, status.Clone(obj), mergePatch(`{"status":%s}`, json))).To(Succeed())
}

// pod makes one of a workload, with its container in a state.
func (r *rig) pod(name string, template corev1.PodTemplateSpec, container string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: r.meta(name), Spec: template.Spec}
	pod.Labels = template.Labels
	r.create(pod)
	r.setStatus(pod, `{"containerStatuses":[{"name":"web","image":"web:1","imageID":"","ready":false,"restartCount":1,`+container+`}]}`)
	return pod
}

func (r *rig) says(w *Widget, state belaytest.State, reason, suffix string) {
	r.t.Helper()
	r.Eventually(func() string { return r.await(w, state, reason) }).Should(HaveSuffix(suffix))
}

func awaiting(obj client.Object) belay.Func[*Widget] {
	return func(ctx context.Context, c belay.Client, _ *Widget) error {
		child := status.Clone(obj)
		if err := children.Declare(ctx, c, child); err != nil {
			return err
		}
		return children.AwaitReady(ctx, c, child)
	}
}

func TestG13WaitingForAWorkloadGivesTheRealCause(t *testing.T) {
	r := newRig(t)
	d := r.deployment()
	r.reconcile(awaiting(d))
	w := r.widget("w")
	r.says(w, belaytest.Waiting, "ObjectNotReady", "has not seen its spec yet")
	r.setStatus(d, `{"observedGeneration":1,"conditions":[{"type":"ReplicaFailure","status":"True","message":"exceeded quota: small"}]}`)
	r.says(w, belaytest.Waiting, "ObjectNotReady", "/web: exceeded quota: small")
	r.setStatus(d, `{"replicas":1,"updatedReplicas":1,"conditions":null}`)
	r.says(w, belaytest.Waiting, "ObjectNotReady", "0 of 1 pods are available")
	r.pod("web-7d9", d.Spec.Template, `"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"exitCode":137,"reason":"OOMKilled"}}`)
	r.says(w, belaytest.Waiting, "ObjectNotReady", "pod web-7d9: OOMKilled in container web")
	r.setStatus(d, `{"conditions":[{"type":"Progressing","status":"False","reason":"ProgressDeadlineExceeded"}]}`)
	r.says(w, belaytest.Stalled, "ObjectFailed", "pod web-7d9: OOMKilled in container web")
	r.setStatus(d, `{"readyReplicas":1,"availableReplicas":1}`)
	r.awaitReady(w)
}

func TestG13ARefusedPodOfAStatefulSetShowsFromItsEvents(t *testing.T) {
	r := newRig(t)
	d := r.deployment()
	set := &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
	r.reconcile(awaiting(set))
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "ObjectNotReady")
	r.create(&corev1.Event{
		ObjectMeta: r.meta("e"), InvolvedObject: corev1.ObjectReference{Namespace: r.ns, UID: read(r, set).UID},
		Type: corev1.EventTypeWarning, Message: "exceeded quota: small", LastTimestamp: metav1.Now(),
	})
	r.run(time.Minute)
	r.says(w, belaytest.Waiting, "ObjectNotReady", "/web: exceeded quota: small")
}

func TestG13UnknownHealthIsNotHealthy(t *testing.T) {
	r := newRig(t)
	other := &Widget{ObjectMeta: r.meta("other")}
	r.start(func(b *builder) {
		b.Reconcile(awaiting(other)).Only(func(w *Widget) bool { return w.Namespace == r.ns && w.Name == "w" })
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "ObjectNotReady")
	r.setStatus(other, `{"observedGeneration":1}`)
	r.await(w, belaytest.Waiting, "HealthUnknown")
	r.setStatus(other, `{"conditions":[{"type":"Ready","status":"True","reason":"Fine","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}`)
	r.awaitReady(w)
}

func TestG13AJobRunsOnceForEachVersion(t *testing.T) {
	r := newRig(t)
	job := &batchv1.Job{ObjectMeta: r.meta("migrate"), Spec: batchv1.JobSpec{TTLSecondsAfterFinished: ptr.To[int32](0), Template: corev1.PodTemplateSpec{
		Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "web"}}},
	}}}
	reconcile := func(ctx context.Context, c belay.Client, w *Widget) error {
		job := job.DeepCopy()
		job.Spec.Template.Spec.Containers[0].Image = "web" + w.Spec["fix"]
		return children.RunJob(ctx, c, job, w.Spec["version"])
	}
	const times = `"startTime":"2026-01-01T00:00:00Z","conditions":`
	succeed := func() {
		r.setStatus(job, `{"completionTime":"2026-01-01T00:00:00Z",`+times+`[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}`)
	}
	stop := r.reconcile(reconcile)
	w := r.widget("w")
	r.says(w, belaytest.Waiting, "ObjectNotReady", "it has not finished")
	r.Expect(read(r, job).Spec.TTLSecondsAfterFinished).To(BeNil(), "its success must be seen first")
	succeed()
	r.awaitReady(w)
	r.Expect(read(r, job).Spec.TTLSecondsAfterFinished).To(HaveValue(BeZero()))

	stop()
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	r.Expect(r.api.Delete(r.ctx, job, background)).To(Succeed())
	r.reconcile(reconcile)
	r.editSpec(w)
	r.awaitReady(w)
	r.awaitGone(job)

	r.edit(w, "version", "2; by x")
	r.await(w, belaytest.Waiting, "ObjectNotReady")
	second := read(r, job)
	r.edit(w, "version", "")
	r.Expect(r.await(w, belaytest.Waiting, "ObjectNotReady")).To(HavePrefix("before the Job"), "a rollback waits too")
	r.edit(w, "version", "3")
	r.Expect(r.await(w, belaytest.Waiting, "ObjectNotReady")).To(HavePrefix("before the Job for 3"))
	r.Expect(read(r, job).UID).To(Equal(second.UID), "one that is running is not cut short")
	succeed()
	r.Eventually(now(r, job)).ShouldNot(HaveField("UID", second.UID))

	third := read(r, job)
	r.pod("migrate-x", third.Spec.Template, `"state":{"terminated":{"exitCode":3}}`)
	r.setStatus(job, `{`+times+`[{"type":"FailureTarget","status":"True"},{"type":"Failed","status":"True","message":"backoff limit"}]}`)
	r.says(w, belaytest.Stalled, "ObjectFailed", "pod migrate-x: exit code 3 in container web")
	r.edit(w, "fix", "ed")
	r.Eventually(now(r, job)).ShouldNot(HaveField("UID", third.UID))
	succeed()
	r.awaitReady(w)
}

func TestG8StepsRunAgainForEachKey(t *testing.T) {
	r := newRig(t)
	migrate := returning(nil)
	describe := func(b *builder) {
		b.Steps(belay.Step("Migrating", migrate.run)).StepsPer(func(w *Widget) string { return w.Spec["version"] })
	}
	stop := r.start(describe)
	w := r.widget("w")
	r.awaitReady(w)
	migrate.set(belay.Wait("Migrating", "not yet"))
	r.edit(w, "version", "2; cleanup")
	r.await(w, belaytest.Waiting, "Migrating")
	migrate.set(nil)
	r.editSpec(w)
	r.awaitReady(w)
	stop()
	r.start(describe)
	r.editSpec(w)
	r.awaitReady(w)
	r.Expect(migrate.calls.Load()).To(BeEquivalentTo(3))
}

func TestG6APhaseAndEventsOfTheAuthorsOwn(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.Summarize(func(w *Widget, s belay.Summary) { w.Status.ID = string(s.State) + "/" + s.Reason }).
			Reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
				if w.Status.ID == "" {
					c.Event(corev1.EventTypeNormal, "Sized", "size %d", 1)
					c.Event(corev1.EventTypeNormal, "Sized", "size %d", 2)
				}
				return needs("login")(ctx, c, w)
			})
	})
	w := r.widget("w")
	phase := func(want string) { r.Eventually(func() string { return r.get(w).Status.ID }).Should(Equal(want)) }
	phase("Waiting/NotFound")
	r.awaitEvents(Equal("Normal Sized: size 1"), Equal("Normal Sized: size 2"))
	r.clock.Advance(time.Hour)
	phase("Overdue/NotFound")
	r.annotate(w, belay.AnnotationPaused, "true")
	phase("Paused/Paused")
	r.secret("login")
	r.annotate(w, belay.AnnotationPaused, "false")
	phase("Ready/Reconciled")
}
