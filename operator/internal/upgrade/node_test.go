package upgrade

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/node"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

func TestNodeRetirements(t *testing.T) {
	t.Parallel()
	r := testbed.Restore(t, cp, format1+"node.yaml")
	testbed.Create(r, fleet.Node(fleet.SpareNode))
	status := func(name string) v1alpha1.NodeRetirementStatus {
		return testbed.Live[v1alpha1.NodeRetirement](r, "NodeRetirement/"+name).Status
	}
	cordoned := func(name string) bool { return testbed.Live[corev1.Node](r, "Node/"+name).Spec.Unschedulable }
	// These Nodes' drains have ended, so their new pods would be evicted only if that step ran again.
	for _, name := range []string{"ready", "hooked", "abandoned"} {
		r.Expect(fleet.Run(t.Context(), r.API, fleet.Pod("nodes", "after-"+name, name, name))).To(Succeed())
	}
	r.At(testbed.Outage)
	api, _ := start(t, r, node.Setup, node.Options{MaxConcurrentDrains: 5})

	t.Log("The steps after a hook run. The five stored drains keep their slots.")
	r.Unannotate(v1alpha1.PreTerminateHookPrefix+"/backup", "NodeRetirement/hooked")
	r.Become("Ready", "NodeRetirement/hooked")
	r.Become("Gone", "Node/hooked")
	r.At(9 * time.Minute)
	r.StayAsStored("NodeRetirement/ready", "NodeRetirement/standby", "NodeRetirement/stalled", "NodeRetirement/queued",
		"NodeRetirement/abandoned", "NodeRetirement/deleting", "Node/deleting", "Node/standby", "Pod/stalled")
	r.Expect(cordoned("queued")).To(BeFalse())

	t.Log("Steps become overdue, or are given up, by their stored start.")
	r.PassDeadline("DrainingNode", "NodeRetirement")
	r.Become("Gone", "NodeRetirement/deleting", "Node/deleting")
	r.Become("Ready", "NodeRetirement/abandoned", "NodeRetirement/queued")
	r.Expect(status("abandoned")).To(And(HaveField("Drain", v1alpha1.DrainIncomplete), HaveField("Node", v1alpha1.NodeLeft)))
	r.Expect(meta.FindStatusCondition(status("abandoned").Conditions, belay.ConditionAbandoned)).To(HaveField("Message", ContainSubstring("DrainingNode")))
	r.Resume("DrainingNode", "NodeRetirement")

	t.Log("The drains end with their pods, and a machine that stood by is retired.")
	r.Remove("Pod/waiting", "Pod/overdue", "Pod/paused", "Pod/stalled", "NodeRetirement/standby")
	drained := []string{"NodeRetirement/ready", "NodeRetirement/waiting", "NodeRetirement/overdue", "NodeRetirement/paused", "NodeRetirement/stalled"}
	r.End("Ready", drained...)
	r.End("Gone", "NodeRetirement/standby", "Node/standby")
	r.Expect(api.Calls("eviction")).To(BeEmpty())

	t.Log("The stored cordons are recognised and lifted, and every finalizer comes off.")
	r.Expect(cordoned("ready")).To(BeTrue())
	all := slices.Concat(drained, []string{"NodeRetirement/queued", "NodeRetirement/hooked", "NodeRetirement/abandoned"})
	r.Remove(all...)
	r.End("Gone", all...)
	for _, name := range []string{"ready", "waiting", "overdue", "paused", "stalled"} {
		r.Expect(cordoned(name)).To(BeFalse(), name)
	}
}
