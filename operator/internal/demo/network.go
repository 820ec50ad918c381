package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

func init() {
	scenes = append(scenes, scene{
		order:  10,
		title:  "Is each pod really on its secondary networks?",
		played: "the scheduler, the kubelet and Multus (no container runs)",
		play:   playNetwork,
	})
}

func playNetwork(ctx context.Context, s *stage) {
	const ns = "networks"
	pod := func(app, name, network string) *corev1.Pod {
		pod := kubelet.Pod(ns, name, network)
		pod.Labels = map[string]string{"app": app}
		return pod
	}
	check := func(app string, timeout time.Duration) *v1alpha1.NetworkCheck {
		return &v1alpha1.NetworkCheck{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: app},
			Spec: v1alpha1.NetworkCheckSpec{
				PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
				Timeout:     &metav1.Duration{Duration: timeout},
			},
		}
	}
	s.do(func() error { return kubelet.AddToScheme(s.client.Scheme()) })
	s.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}})
	s.simulate(ctx, ns, func(mgr ctrl.Manager) error { return kubelet.Setup(mgr, kubelet.Options{Retry: time.Second}) })
	follow(ctx, s, "networkcheck", ns, &v1alpha1.NetworkCheckList{}, describeCheck)
	follow(ctx, s, "pod", ns, &corev1.PodList{}, describeGates)

	s.act("The operator starts before Multus is installed. Two pods ask for the network \"storage\":\n" +
		"web-0 has the readiness gate and a NetworkCheck, and smoke-test has the scheduling gate.")
	s.startOperator(ctx, "network")
	web, test := pod("web", "web-0", "storage"), pod("test", "smoke-test", "storage")
	web.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.NetworksReadinessGate}}
	test.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.NetworksSchedulingGate}}
	s.create(ctx, web, test, check("web", 5*time.Minute))
	s.expect(ctx, "pod/smoke-test", "held")
	s.expect(ctx, "pod/web-0", "networks-ready=False: MultusNotInstalled")
	s.expect(ctx, "networkcheck/web", "Waiting: MultusNotInstalled")

	s.act("Multus's CRD is installed. The NetworkAttachmentDefinition (NAD) is still missing.")
	s.do(func() error { return s.cp.InstallCRDs(kubelet.MultusCRD()) })
	s.expect(ctx, "pod/web-0", "networks-ready=False: NetworkNotFound")
	s.expect(ctx, "networkcheck/web", "Waiting: NetworkNotFound")

	s.act("The wait: two seconds pass. Nothing polls for the NAD, and nothing is logged as an error.")
	s.linger(ctx, 2*time.Second)

	s.act("The NAD arrives. The operator reacts at once; the simulated kubelet tries a sandbox once a second.")
	s.create(ctx, kubelet.Network(ns, "storage", kubelet.Whereabouts("10.10.0.0/24")))
	s.expect(ctx, "pod/smoke-test", "released")
	s.expect(ctx, "pod/web-0", "networks-ready=True")
	s.expect(ctx, "networkcheck/web", "Ready")

	s.act("A faulty NAD: \"backup\" has two addresses for three pods. Their check allows each pod 4 s.")
	backup := kubelet.Network(ns, "backup", kubelet.Whereabouts("10.20.0.0/30"))
	s.create(ctx, backup, pod("db", "db-0", "backup"), pod("db", "db-1", "backup"), pod("db", "db-2", "backup"), check("db", 4*time.Second))
	s.expect(ctx, "networkcheck/db", "Stalled: AddressPoolExhausted")
	s.why(ctx, "-n", ns, "networkcheck/db")

	s.act("Someone widens the range. Nobody touches the check.")
	backup.Spec.Config = kubelet.Whereabouts("10.20.0.0/24")
	s.do(func() error { return s.client.Update(ctx, backup) })
	s.expect(ctx, "networkcheck/db", "Ready")
}

func describeCheck(check *v1alpha1.NetworkCheck) (state, detail string) {
	if state, detail = describeConditions(check.Status.Conditions); state == "Ready" {
		for network, addresses := range check.Status.NetworkAttachments {
			detail += fmt.Sprintln(network, addresses)
		}
	}
	return state, detail
}

func describeGates(pod *corev1.Pod) (state, detail string) {
	for _, c := range pod.Status.Conditions {
		if c.Type == v1alpha1.NetworksReadinessGate {
			return fmt.Sprintf("networks-ready=%s: %s", c.Status, c.Reason), ""
		}
	}
	switch {
	case len(pod.Spec.SchedulingGates) > 0:
		return "held by its scheduling gate", ""
	case pod.Labels["app"] == "test":
		return "released", ""
	}
	return "", ""
}
