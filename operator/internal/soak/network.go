package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

// network: two gated pods and a NetworkCheck, which must report the addresses that Multus gave.
func network(ctx context.Context, setup *life) *workload {
	const ns, shared = "network", "storage"
	working := kubelet.Whereabouts("10.10.0.0/24")
	setup.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, kubelet.Network(ns, shared, working))
	hang := setup.simulate(ctx, ns, func(mgr ctrl.Manager) error { return kubelet.Setup(mgr, kubelet.Options{Retry: time.Second}) })
	configure := func(ctx context.Context, config string) {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"config":%q}}`, config))
		// If this never succeeds, the lives get stuck and say so.
		_ = retry(ctx, func() error { return setup.client.Patch(ctx, kubelet.Network(ns, shared, ""), patch) })
	}
	loseLink := func(ctx context.Context) func() {
		configure(ctx, strings.Replace(working, "eth1", kubelet.AbsentLink, 1))
		return func() { configure(ctx, working) }
	}

	live := func(ctx context.Context, l *life) {
		labels := map[string]string{"app": l.name}
		check := &v1alpha1.NetworkCheck{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: l.name},
			Spec:       v1alpha1.NetworkCheckSpec{PodSelector: metav1.LabelSelector{MatchLabels: labels}},
		}
		// The second pod's network is its own, and comes last.
		late := kubelet.Network(ns, l.name, kubelet.Whereabouts("10.20.0.0/24"))
		pods := map[string]*corev1.Pod{}
		for _, network := range []string{shared, late.Name} {
			pod := kubelet.Pod(ns, l.name+"-"+network, network)
			pod.Labels = labels
			pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.NetworksReadinessGate}}
			pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.NetworksSchedulingGate}}
			pods[ns+"/"+network] = pod
			l.create(ctx, pod)
		}
		l.create(ctx, check, late)
		l.twice(func() {
			for network, pod := range pods {
				l.until(ctx, pod.Name+" is Ready, at the address in its check", func() error {
					if err := errors.Join(l.get(ctx, pod), l.get(ctx, check)); err != nil {
						return err
					}
					return attached(pod, check.Status.NetworkAttachments[network])
				})
			}
			l.ready(ctx, check, &check.Status.Conditions)
		})
		l.remove(ctx, check)
		for _, pod := range pods {
			l.remove(ctx, pod)
			// Its events would expire in an hour, and until then the controller rightly holds them.
			l.until(ctx, "deleting events", func() error {
				return l.client.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace(ns), client.MatchingFields{"involvedObject.name": pod.Name})
			})
		}
		l.remove(ctx, late)
	}
	stillbirth := func(ctx context.Context, l *life) {
		l.abort(ctx, &v1alpha1.NetworkCheck{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: l.name}})
	}
	return &workload{
		controller: ns, live: live, stillbirth: stillbirth, workers: 3, faults: []func(context.Context) func(){hang, loseLink},
		audit: func(ctx context.Context, l *life) { l.none(ctx, ns, &corev1.PodList{}, &v1alpha1.NetworkCheckList{}) },
	}
}

// attached checks that a pod is Ready, and that Multus gave it the reported addresses.
func attached(pod *corev1.Pod, reported []string) error {
	if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	}) {
		return fmt.Errorf("it has the gates %v and the conditions %v", pod.Spec.SchedulingGates, pod.Status.Conditions)
	}
	var answer []nadv1.NetworkStatus
	if err := json.Unmarshal([]byte(pod.Annotations[multus.StatusAnnotation]), &answer); err != nil {
		return err
	}
	return same(reported, answer[len(answer)-1].IPs)
}
