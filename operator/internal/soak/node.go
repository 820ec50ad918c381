package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

// node: a Node is drained, and then deleted or uncordoned. The pods that are to stay, stay.
func node(ctx context.Context, setup *life) *workload {
	const ns, bystander = "node", "bystander"
	setup.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, fleet.Node(bystander), fleet.Pod(ns, bystander, "web", bystander))
	hang := setup.simulate(ctx, ns, fleet.Setup)

	live := func(ctx context.Context, l *life) {
		node, skipped := fleet.Node(l.name), fleet.Pod(ns, l.name+"-skipped", "agent", l.name)
		skipped.Labels[v1alpha1.DrainLabel] = "skip"
		l.create(ctx, node)
		for _, pod := range []*corev1.Pod{skipped, fleet.Pod(ns, l.name+"-a", "web", l.name), fleet.Pod(ns, l.name+"-b", "web", l.name)} {
			l.until(ctx, "running a pod", func() error { return client.IgnoreAlreadyExists(fleet.Run(ctx, l.client, pod.DeepCopy())) })
		}
		retirement := &v1alpha1.NodeRetirement{
			ObjectMeta: metav1.ObjectMeta{Name: l.name},
			Spec:       v1alpha1.NodeRetirementSpec{NodeName: l.name, NodeDeletionTimeout: &metav1.Duration{}}, // never given up
		}
		if l.even {
			retirement.Spec.Mode = v1alpha1.ModeDelete
		}
		cordoned := func(want bool) {
			l.until(ctx, "reading its Node", func() error {
				node = fleet.Node(l.name)
				return l.get(ctx, node)
			})
			l.must("its Node", func() error {
				if marked := metav1.HasAnnotation(node.ObjectMeta, v1alpha1.CordonedByAnnotation); node.Spec.Unschedulable != want || marked != want {
					return fmt.Errorf("cordoned is %t and marked is %t, want %t", node.Spec.Unschedulable, marked, want)
				}
				return nil
			})
		}
		l.create(ctx, retirement)
		l.twice(func() {
			l.ready(ctx, retirement, &retirement.Status.Conditions)
			l.exactly(ctx, []string{skipped.Name}, &corev1.PodList{}, client.InNamespace(ns), client.MatchingFields{"spec.nodeName": l.name})
			if l.even {
				l.exactly(ctx, nil, &corev1.NodeList{}, client.MatchingFields{"metadata.name": l.name})
			} else {
				cordoned(true)
			}
		})
		if l.remove(ctx, retirement); !l.even {
			cordoned(false)
		}
		l.remove(ctx, skipped, node)
	}
	stillbirth := func(ctx context.Context, l *life) {
		l.create(ctx, fleet.Node(l.name))
		l.abort(ctx, &v1alpha1.NodeRetirement{ObjectMeta: metav1.ObjectMeta{Name: l.name}, Spec: v1alpha1.NodeRetirementSpec{NodeName: l.name}})
		pause(ctx, time.Second) // a pass may still be under way
		l.until(ctx, "its Node is not cordoned", func() error {
			node := fleet.Node(l.name)
			if err := l.get(ctx, node); err != nil || !node.Spec.Unschedulable {
				return err
			}
			return errors.New("it is")
		})
		l.remove(ctx, fleet.Node(l.name))
	}
	flags := []string{"--max-concurrent-drains=2"}
	return &workload{
		controller: ns, live: live, stillbirth: stillbirth, workers: 3, flags: [2][]string{flags, flags}, faults: []func(context.Context) func(){hang},
		audit: func(ctx context.Context, l *life) {
			l.none(ctx, "", &v1alpha1.NodeRetirementList{})
			l.exactly(ctx, []string{bystander}, &corev1.NodeList{}, client.MatchingFields{"spec.unschedulable": "false"})
			l.exactly(ctx, []string{bystander}, &corev1.PodList{}, client.InNamespace(ns))
		},
	}
}
