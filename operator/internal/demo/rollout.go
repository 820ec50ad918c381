package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

func init() {
	scenes = append(scenes, scene{
		order:  31, // it uses the operator of the scene before
		title:  "Take a fleet through maintenance, one Node at a time",
		played: "the Nodes, and the tool that patches them",
		play:   playRollout,
	})
}

func playRollout(ctx context.Context, s *stage) {
	const name, hook = "noderollout/kernel", "example.com/patch"
	pool := map[string]string{"pool": "web"}
	first, second := fleet.Node("web-1"), fleet.Node("web-2")
	first.Labels, second.Labels = pool, pool
	s.create(ctx, first, second)
	follow(ctx, s, "noderollout", "", &v1alpha1.NodeRolloutList{}, func(ro *v1alpha1.NodeRollout) (string, string) {
		switch state, detail := describeConditions(ro.Status.Conditions); state {
		case "Ready", "Waiting: Maintaining", "Waiting: NodesUnavailable":
			return state + " (" + ro.Status.Progress + ")", detail
		}
		return "", ""
	})
	patched := func(node *corev1.Node) { s.patch(ctx, node, `{"metadata":{"annotations":{"`+hook+`":null}}}`) }

	s.act("A rollout begins. It drains web-1, and hands that to an outside tool.")
	s.create(ctx, &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "kernel"}, Spec: v1alpha1.NodeRolloutSpec{
		NodeSelector: metav1.LabelSelector{MatchLabels: pool}, Maintenance: v1alpha1.Maintenance{Hook: hook},
	}})
	s.expectDetail(ctx, name, "nodes/web-1: waiting for its annotation")

	s.act("The tool is done, but someone has cordoned web-2. That counts against maxUnavailable.")
	s.patch(ctx, second, `{"spec":{"unschedulable":true}}`)
	patched(first)
	s.expect(ctx, name, "Waiting: NodesUnavailable")

	s.act("They uncordon it, and it has its turn.")
	s.patch(ctx, second, `{"spec":{"unschedulable":false}}`)
	s.expectDetail(ctx, name, "nodes/web-2: waiting for its annotation")
	patched(second)
	s.expect(ctx, name, "Ready (2/2)")
}
