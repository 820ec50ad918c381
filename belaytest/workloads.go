package belaytest

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
)

// Workloads stands in for Kubernetes' controllers and kubelets: each Deployment, StatefulSet and DaemonSet
// becomes ready, and each Job succeeds. No pod is made. Give it to [Trial.Simulate] or [ControlPlane.Manager].
func Workloads(mgr ctrl.Manager) error {
	return errors.Join(
		play(mgr, func(d *appsv1.Deployment) {
			n := ptr.Deref(d.Spec.Replicas, 1)
			d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
		}),
		play(mgr, func(s *appsv1.StatefulSet) {
			n := ptr.Deref(s.Spec.Replicas, 1)
			s.Status = appsv1.StatefulSetStatus{ObservedGeneration: s.Generation, Replicas: n, CurrentReplicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
		}),
		play(mgr, func(d *appsv1.DaemonSet) {
			d.Status = appsv1.DaemonSetStatus{
				ObservedGeneration: d.Generation, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberReady: 1, NumberAvailable: 1,
			}
		}),
		play(mgr, func(j *batchv1.Job) {
			if now := metav1.Now(); len(j.Status.Conditions) == 0 {
				j.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
					{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
				}}
			}
		}),
	)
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
