package belaytest

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
)

// Workloads stands in for Kubernetes' controllers and kubelets: each Deployment, StatefulSet and DaemonSet
// becomes ready, and each Job succeeds. No pod is made. Give it to [Trial.Simulate] or [ControlPlane.Manager].
func Workloads(mgr ctrl.Manager) error { return WorkloadsFailingWith()(mgr) }

// WorkloadsFailingWith is [Workloads], but pods with one of the images never work. A Job with one fails,
// a Deployment passes its progress deadline, and a StatefulSet or a DaemonSet has no pod that is ready.
func WorkloadsFailingWith(images ...string) func(ctrl.Manager) error {
	works := func(pods corev1.PodTemplateSpec) bool {
		return !slices.ContainsFunc(slices.Concat(pods.Spec.InitContainers, pods.Spec.Containers), func(c corev1.Container) bool { return slices.Contains(images, c.Image) })
	}
	ready := func(pods corev1.PodTemplateSpec, wanted int32) int32 {
		if works(pods) {
			return wanted
		}
		return 0
	}
	return func(mgr ctrl.Manager) error {
		return errors.Join(
			play(mgr, func(d *appsv1.Deployment) {
				n := ptr.Deref(d.Spec.Replicas, 1)
				rollOut(d, n, ready(d.Spec.Template, n))
			}),
			play(mgr, func(s *appsv1.StatefulSet) {
				n, revision := ptr.Deref(s.Spec.Replicas, 1), fmt.Sprintf("%s-%x", s.Name, crc32.ChecksumIEEE([]byte(s.Spec.Template.String())))
				up := ready(s.Spec.Template, n)
				s.Status = appsv1.StatefulSetStatus{
					ObservedGeneration: s.Generation, Replicas: n, CurrentReplicas: n, UpdatedReplicas: n, ReadyReplicas: up, AvailableReplicas: up,
					CurrentRevision: revision, UpdateRevision: revision,
				}
			}),
			play(mgr, func(d *appsv1.DaemonSet) {
				up := ready(d.Spec.Template, 1)
				d.Status = appsv1.DaemonSetStatus{
					ObservedGeneration: d.Generation, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1, UpdatedNumberScheduled: 1,
					NumberReady: up, NumberAvailable: up, NumberUnavailable: 1 - up,
				}
			}),
			play(mgr, func(j *batchv1.Job) {
				if len(j.Status.Conditions) == 0 && !ptr.Deref(j.Spec.Suspend, false) {
					runJob(j, works(j.Spec.Template))
				}
			}),
		)
	}
}

func rollOut(d *appsv1.Deployment, wanted, ready int32) {
	conditions := []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"},
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
	}
	if ready < wanted {
		conditions = []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse, Reason: "MinimumReplicasUnavailable"},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded", Message: "its pods do not become ready"},
		}
	}
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: wanted, UpdatedReplicas: wanted, ReadyReplicas: ready, AvailableReplicas: ready,
		UnavailableReplicas: wanted - ready, Conditions: conditions,
	}
}

// losePods gives a workload the status that it has once all its pods have crashed.
func losePods(obj *unstructured.Unstructured) {
	status, _ := obj.Object["status"].(map[string]any)
	for _, count := range []string{"readyReplicas", "availableReplicas", "numberReady", "numberAvailable"} {
		delete(status, count)
	}
	for unavailable, all := range map[string]string{"unavailableReplicas": "replicas", "numberUnavailable": "desiredNumberScheduled"} {
		if n, ok := status[all]; ok && obj.GetKind() != "StatefulSet" { // which has no such count
			status[unavailable] = n
		}
	}
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == string(appsv1.DeploymentAvailable) {
			fields["status"], fields["reason"] = string(corev1.ConditionFalse), "MinimumReplicasUnavailable"
		}
	}
}

func runJob(j *batchv1.Job, works bool) {
	now, n := metav1.Now(), ptr.Deref(j.Spec.Completions, 1)
	// The API server wants each end to be announced by another condition.
	end := func(first, second batchv1.JobConditionType, reason string) []batchv1.JobCondition {
		return []batchv1.JobCondition{
			{Type: first, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: now},
			{Type: second, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: now},
		}
	}
	j.Status = batchv1.JobStatus{StartTime: &now, Failed: 1, Conditions: end(batchv1.JobFailureTarget, batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded)}
	if works {
		j.Status = batchv1.JobStatus{
			StartTime: &now, CompletionTime: &now, Succeeded: n, Conditions: end(batchv1.JobSuccessCriteriaMet, batchv1.JobComplete, batchv1.JobReasonCompletionsReached),
		}
	}
}

func play[T any, P interface {
	*T
	client.Object
}](mgr ctrl.Manager, finish func(P)) error {
	c := mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).For(P(new(T))).Complete(reconcile.AsReconciler(c, objectFunc[P](func(ctx context.Context, obj P) error {
		return client.IgnoreNotFound(belay.Edit(ctx, statusWriter{c}, obj, func() { finish(obj) }))
	})))
}

type objectFunc[T client.Object] func(context.Context, T) error

func (f objectFunc[T]) Reconcile(ctx context.Context, obj T) (reconcile.Result, error) {
	return reconcile.Result{}, f(ctx, obj)
}

// statusWriter patches the status.
type statusWriter struct{ client.Client }

func (w statusWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return w.Status().Patch(ctx, obj, patch)
}
