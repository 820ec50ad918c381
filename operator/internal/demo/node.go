package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

func init() {
	scenes = append(scenes, scene{
		order:  30,
		title:  "Drain and remove a Node, without hanging and without hiding why",
		played: "the kubelet and the disruption controller (no container runs)",
		play:   playNode,
	})
}

func playNode(ctx context.Context, s *stage) {
	const ns, name = "nodes", "noderetirement/worker-1"
	node := fleet.Node("worker-1")
	node.Finalizers = []string{"example.com/never-removed"}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "db"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(2)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
		},
	}
	healthy := func(pods int) {
		s.setStatus(ctx, budget, `{"observedGeneration":1,"desiredHealthy":2,"currentHealthy":%d,"disruptionsAllowed":%d}`, pods, pods-2)
	}
	run := func(pods ...*corev1.Pod) {
		for _, pod := range pods {
			s.do(func() error { return fleet.Run(ctx, s.client, pod) })
		}
	}
	debug := fleet.Pod(ns, "debug", "debug", node.Name)
	debug.OwnerReferences = nil
	s.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, node, fleet.Node(fleet.SpareNode), budget)
	run(debug, fleet.Pod(ns, "web-0", "web", node.Name), fleet.Pod(ns, "db-0", "db", node.Name), fleet.Pod(ns, "db-1", "db", fleet.SpareNode))
	healthy(2)
	s.simulate(ctx, ns, fleet.Setup)
	follow(ctx, s, "noderetirement", "", &v1alpha1.NodeRetirementList{}, describeRetirement)
	follow(ctx, s, "pod", ns, &corev1.PodList{}, func(pod *corev1.Pod) (string, string) {
		if pod.DeletionTimestamp == nil {
			return "", ""
		}
		return "evicted", ""
	})

	s.act("The operator starts, and worker-1 is to be deleted. It has web-0, db-0 under a PodDisruptionBudget\n" +
		"with nothing to spare, and a pod that no controller would make again.")
	s.startOperator(ctx, "node")
	retirement := &v1alpha1.NodeRetirement{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name},
		Spec:       v1alpha1.NodeRetirementSpec{NodeName: node.Name, Mode: v1alpha1.ModeDelete, NodeDeletionTimeout: &metav1.Duration{Duration: 2 * time.Second}},
	}
	s.create(ctx, retirement)
	s.expect(ctx, name, "Waiting: DrainingNode (2 to go)")

	s.act("A third database pod is ready elsewhere, so the budget allows one eviction.")
	run(fleet.Pod(ns, "db-2", "db", fleet.SpareNode))
	healthy(3)
	s.expect(ctx, name, "Stalled: PodsWouldBeLost")

	s.act("Someone allows the bare pod's loss. The Node has a finalizer that nobody will remove, and 2 s to go in.")
	s.patch(ctx, retirement, `{"spec":{"evictBarePods":true}}`)
	s.expect(ctx, name, "Ready: Drained, Node Left")
}

func describeRetirement(ret *v1alpha1.NodeRetirement) (state, detail string) {
	status := ret.Status
	switch state, detail = describeConditions(status.Conditions); {
	case len(ret.OwnerReferences) > 0:
		return "", "" // a rollout's, which tells of it
	case state == "Ready":
		state = fmt.Sprintf("Ready: %s, Node %s", status.Drain, status.Node)
		if abandoned := meta.FindStatusCondition(status.Conditions, belay.ConditionAbandoned); abandoned != nil {
			detail = abandoned.Message
		}
	case strings.HasPrefix(detail, "running step"), strings.Contains(detail, "is terminating"):
		return "", "" // over in a moment
	case status.RemainingPods > 0:
		state += fmt.Sprintf(" (%d to go)", status.RemainingPods)
	}
	return state, detail
}
