// Package kubelet plays the scheduler, a kubelet and Multus against a real API server, for tests and the demo.
//
// No container runs and no interface exists. It writes what the real ones would: the binding, Multus's answer
// through pods/status, sandbox events, and the pod's status with its readiness gates honoured.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/internal/multus"
)

// NodeName is the node that every pod is bound to. No Node object is made.
const NodeName = "played-node"

// Annotations that steer the play for one pod, by being present.
const (
	// Hold leaves the pod scheduled, with its sandbox not yet attempted.
	Hold = "sim.belay.dev/hold"
	// BypassMultus starts the pod on the cluster network alone, as a runtime does that finds another CNI config first.
	BypassMultus = "sim.belay.dev/bypass-multus"
)

// Options describe the played node.
type Options struct {
	// Retry is the time between tries at a sandbox. The default is 200 ms; a real kubelet takes over 10 s.
	Retry time.Duration
	// NamespaceIsolation forbids networks of namespaces other than the pod's and "default".
	NamespaceIsolation bool
	// AttachHostNetwork calls Multus for hostNetwork pods too, which containerd does not do.
	AttachHostNetwork bool
	// Reword replaces the text of each sandbox error, since that of real plugins is partly assumed.
	Reword func(string) string
}

type player struct {
	Options
	client    client.Client
	addresses addresses
}

// Setup plays the node for every pod in mgr's cache.
func Setup(mgr ctrl.Manager, opts Options) error {
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		return err
	}
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: scheme, HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	opts.Retry = cmp.Or(opts.Retry, 200*time.Millisecond)
	return ctrl.NewControllerManagedBy(mgr).Named("played-kubelet").For(&corev1.Pod{}).
		Complete(&player{Options: opts, client: live, addresses: addresses{}})
}

func (p *player) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	if err := p.client.Get(ctx, req.NamespacedName, pod); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	switch {
	case pod.DeletionTimestamp != nil:
		p.addresses.release(pod)
		return ctrl.Result{}, client.IgnoreNotFound(p.client.Delete(ctx, pod, client.GracePeriodSeconds(0)))
	case len(pod.Spec.SchedulingGates) > 0:
		return ctrl.Result{}, nil
	case pod.Spec.NodeName == "":
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: NodeName}}
		return ctrl.Result{}, p.client.SubResource("binding").Create(ctx, pod, binding)
	case pod.Status.Phase == corev1.PodRunning:
		return ctrl.Result{}, p.patchStatus(ctx, pod, func() { setReady(pod) })
	case pod.Status.Phase != corev1.PodPending || metav1.HasAnnotation(pod.ObjectMeta, Hold):
		return ctrl.Result{}, nil
	}

	if err := p.start(ctx, pod); err != nil {
		p.addresses.release(pod)
		return ctrl.Result{RequeueAfter: p.Retry}, p.reportFailure(ctx, pod, err)
	}
	return ctrl.Result{}, nil
}

func (p *player) start(ctx context.Context, pod *corev1.Pod) error {
	ip, err := p.addresses.allocate(pod, clusterNetwork, clusterRange)
	if err != nil {
		return err
	}
	if !metav1.HasAnnotation(pod.ObjectMeta, BypassMultus) && (!pod.Spec.HostNetwork || p.AttachHostNetwork) {
		answer, err := p.attach(ctx, pod, ip)
		if err != nil {
			return err
		}
		if err := p.patchStatus(ctx, pod, func() { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, multus.StatusAnnotation, answer) }); err != nil {
			return err
		}
	}
	return p.patchStatus(ctx, pod, func() {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.PodIP, pod.Status.PodIPs = ip.String(), []corev1.PodIP{{IP: ip.String()}}
		for _, container := range pod.Spec.Containers {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
				Name: container.Name, Image: container.Image, Ready: true,
				State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
			})
		}
		setCondition(pod, corev1.PodReadyToStartContainers, true)
		setCondition(pod, corev1.ContainersReady, true)
		setReady(pod)
	})
}

func (p *player) reportFailure(ctx context.Context, pod *corev1.Pod, cause error) error {
	text := fmt.Sprintf(`Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox: `+
		`plugin type="multus" name="multus-cni-network" failed (add): %v`, cause)
	if p.Reword != nil {
		text = p.Reword(text)
	}
	return errors.Join(
		p.patchStatus(ctx, pod, func() { setCondition(pod, corev1.PodReadyToStartContainers, false) }),
		p.record(ctx, pod, text),
	)
}

// record keeps one event for a pod's repeated failures, as a kubelet does once it merges similar ones.
func (p *player) record(ctx context.Context, pod *corev1.Pod, text string) error {
	event := &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "sandbox-" + string(pod.UID)}}
	_, err := ctrl.CreateOrUpdate(ctx, p.client, event, func() error {
		event.InvolvedObject = corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
		event.Source = corev1.EventSource{Component: "kubelet", Host: NodeName}
		event.Type, event.Reason, event.Message = corev1.EventTypeWarning, multus.EventSandboxFailed, text
		event.LastTimestamp = metav1.Now()
		event.Count++
		return nil
	})
	return err
}

func (p *player) patchStatus(ctx context.Context, pod *corev1.Pod, edit func()) error {
	before := pod.DeepCopy()
	edit()
	return p.client.Status().Patch(ctx, pod, client.StrategicMergeFrom(before))
}

func setReady(pod *corev1.Pod) {
	closed := slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		})
	})
	setCondition(pod, corev1.PodReady, !closed)
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		want.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	switch {
	case i < 0:
		pod.Status.Conditions = append(pod.Status.Conditions, want)
	case pod.Status.Conditions[i].Status != want.Status:
		pod.Status.Conditions[i] = want
	}
}
