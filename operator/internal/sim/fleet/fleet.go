// Package fleet plays the kubelets of many Nodes, and the controllers of their workloads, against a real API
// server, for tests and the demo. No container runs.
package fleet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// Annotations that steer the play for one pod.
const (
	// Stuck keeps a terminating pod, as a dead kubelet does.
	Stuck = "sim.belay.dev/stuck"
	// ReplaceAfter is a duration. A copy of the pod is ready on [SpareNode] that long after the pod began to terminate.
	ReplaceAfter = "sim.belay.dev/replace-after"
	// StartAfter is a duration. The pod is ready that long after it was seen on a Node.
	StartAfter = "sim.belay.dev/start-after"
)

// SpareNode is where replacements run. A drain evicts a workload only if that Node, or another, has been made.
const SpareNode = "spare"

// Node returns a Node that is ready.
func Node(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// Pod returns a pod on a Node, with the label app and a controller that exists only by name.
func Pod(namespace, name, app, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{"app": app}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: uuid.NewUUID(), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "never-pulled"}}},
	}
}

// Run creates a pod, and reports it running and ready.
func Run(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	if err := c.Create(ctx, pod); err != nil {
		return err
	}
	return start(ctx, c, pod)
}

func start(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return c.Status().Patch(ctx, pod, patch)
}

// Setup ends each terminating pod in mgr's cache at once, and replaces those that ask for it.
func Setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("played-fleet").For(&corev1.Pod{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 32}).Complete(player{mgr.GetClient()})
}

type player struct{ client.Client }

// readyAt holds the time at which a replacement starts.
const readyAt = "sim.belay.dev/ready-at"

func (p player) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	if err := p.Get(ctx, req.NamespacedName, pod); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if pod.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(p.end(ctx, pod))
	}
	if delay, err := time.ParseDuration(pod.Annotations[StartAfter]); err == nil && pod.Spec.NodeName != "" && pod.Annotations[readyAt] == "" {
		patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
		pod.Annotations[readyAt] = time.Now().Add(delay).Format(time.RFC3339Nano)
		return ctrl.Result{}, client.IgnoreNotFound(p.Patch(ctx, pod, patch))
	}
	if at, err := time.Parse(time.RFC3339Nano, pod.Annotations[readyAt]); err == nil && pod.Status.Phase == corev1.PodPending {
		if wait := time.Until(at); wait > 0 {
			return ctrl.Result{RequeueAfter: wait}, nil
		}
		return ctrl.Result{}, client.IgnoreNotFound(start(ctx, p, pod))
	}
	return ctrl.Result{}, nil
}

func (p player) end(ctx context.Context, pod *corev1.Pod) error {
	if delay, err := time.ParseDuration(pod.Annotations[ReplaceAfter]); err == nil {
		replacement := Pod(pod.Namespace, pod.Name+"-new", pod.Labels["app"], SpareNode)
		replacement.Annotations[readyAt] = time.Now().Add(delay).Format(time.RFC3339Nano)
		if err := p.Create(ctx, replacement); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	if metav1.HasAnnotation(pod.ObjectMeta, Stuck) {
		return nil
	}
	return p.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
}
