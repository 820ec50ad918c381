package upgrade

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/network"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

func TestNetworks(t *testing.T) {
	t.Parallel()
	const ns = "networks"
	r := testbed.Restore(t, cp, format1+"network.yaml")
	pod := func(name string) *corev1.Pod { return testbed.Live[corev1.Pod](r, "Pod/"+name) }
	gate := func(name string) corev1.PodCondition {
		conditions := pod(name).Status.Conditions
		i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == v1alpha1.NetworksReadinessGate })
		r.Expect(i).NotTo(Equal(-1), "pod %s has lost the condition of its gate", name)
		return conditions[i]
	}
	open := gate("ready")
	r.At(testbed.Outage)
	start(t, r, network.Setup, network.Options{})

	t.Log("A stall ends with a new spec. No check or gate moves before its time.")
	r.Patch(`{"spec":{"podSelector":{"matchExpressions":null,"matchLabels":{"app":"stalled"}}}}`, "NetworkCheck/stalled")
	r.Become("Ready", "NetworkCheck/stalled")
	r.At(9 * time.Minute)
	r.StayAsStored("NetworkCheck/ready", "NetworkCheck/waiting", "NetworkCheck/overdue", "NetworkCheck/paused")
	r.Expect(gate("waiting").Status).To(Equal(corev1.ConditionFalse))
	r.Expect(gate("overdue").Status).To(Equal(corev1.ConditionFalse))
	r.Expect(pod("gated").Spec.SchedulingGates).To(HaveLen(1))

	t.Log("The time is the pod's, so it runs on through a restart and through a pause.")
	r.At(10*time.Minute + time.Second)
	r.Become("Stalled WaitingForInterfaces", "NetworkCheck/waiting")
	r.Unannotate(belay.AnnotationPaused, "NetworkCheck/paused")
	r.Become("Stalled WaitingForInterfaces", "NetworkCheck/paused")

	t.Log("The pods get their networks, and the gates open.")
	cp.Manager(t, ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{ns: {}}}},
		func(mgr ctrl.Manager) error { return kubelet.Setup(mgr, kubelet.Options{}) })
	r.Unannotate(kubelet.Hold, "Pod/waiting", "Pod/overdue", "Pod/paused")
	testbed.Create(r, kubelet.Network(ns, "late", kubelet.Whereabouts("10.20.0.0/24")))
	r.End("Ready", "NetworkCheck/waiting", "NetworkCheck/overdue", "NetworkCheck/paused", "Pod/waiting", "Pod/overdue", "Pod/paused", "Pod/gated")
	r.Expect(gate("ready")).To(And(HaveField("Status", corev1.ConditionTrue), HaveField("LastTransitionTime", open.LastTransitionTime)))
}
