package network

import (
	"context"
	"slices"
	"time"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	maxEventBytes = 1024
	// eventRefresh is well within the hour for which the API server keeps an event.
	eventRefresh = 30 * time.Minute
)

var (
	readinessGate  = corev1.PodReadinessGate{ConditionType: v1alpha1.NetworksReadinessGate}
	schedulingGate = corev1.PodSchedulingGate{Name: v1alpha1.NetworksSchedulingGate}
	gatePolicy     = policy{requireIP: v1alpha1.RequireIPAuto, timeout: defaultTimeout}
)

func hasReadinessGate(pod *corev1.Pod) bool {
	return live(pod) && slices.Contains(pod.Spec.ReadinessGates, readinessGate)
}

func hasSchedulingGate(pod *corev1.Pod) bool {
	return live(pod) && slices.Contains(pod.Spec.SchedulingGates, schedulingGate)
}

// ready decides a pod's readiness gate.
func (r *controller) ready(ctx context.Context, c belay.Client, pod *corev1.Pod) error {
	return c.Report(v1alpha1.NetworksReadinessGate, r.attached(ctx, c, pod))
}

func (r *controller) attached(ctx context.Context, c belay.Client, pod *corev1.Pod) error {
	in := r.inspection(c, gatePolicy)
	f := in.pod(ctx, pod)
	if f.problem == nil {
		return nil // even if a read failed: trouble of ours must not take an attached pod out of its Services
	}
	in.explain(ctx, f)
	return in.outcome(f.problem, f.problem.cause)
}

// release lifts a pod's scheduling gate once Multus would find every network that it asks for.
func (r *controller) release(ctx context.Context, c belay.Client, pod *corev1.Pod) error {
	in := r.inspection(c, gatePolicy)
	intent, p := intentOf(pod, nil, r.multusNamespace)
	if p == nil {
		in.define(ctx, intent.requested)
		p = in.definitions.worst(intent.requested)
	}
	switch {
	case p != nil:
		r.sayWhyHeld(c, pod, p)
		return in.outcome(p, p.cause)
	case in.unread != nil:
		r.sayWhyHeld(c, pod, &problem{reason: v1alpha1.ReasonNetworkUnreadable, cause: in.unread.Error()})
		return in.unread
	}

	return belay.Edit(ctx, c, pod, func() {
		pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g == schedulingGate })
	})
}

// sayWhyHeld records an event, since a held pod has no condition of ours to say it.
func (r *controller) sayWhyHeld(c belay.Client, pod *corev1.Pod, p *problem) {
	c.RecheckAfter(eventRefresh)
	// Events that differ only in their text are merged into the first, so each names its network as well.
	var network runtime.Object
	if key := p.request.Network; key.Name != "" {
		network = &nadv1.NetworkAttachmentDefinition{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	}
	r.events.Eventf(pod, network, corev1.EventTypeNormal, p.reason, "HoldScheduling", "%s", clip("not scheduling the pod: "+p.cause, maxEventBytes))
}
