package network_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/network"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

func TestExplore(t *testing.T) {
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(network.AddToScheme(scheme)).To(Succeed())
	cp.Explore(t, belaytest.Search{Scheme: scheme, Config: cp.UserWith(t, t.Name(), role), Sample: 8}, func(tr *belaytest.Trial) {
		tr.Simulate(func(mgr ctrl.Manager) error { return kubelet.Setup(mgr, kubelet.Options{}) })
		tr.Start(func(mgr ctrl.Manager) error { return network.Setup(mgr, network.Options{}) })

		pod := kubelet.Pod(tr.Namespace, "web", "storage")
		pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.NetworksReadinessGate}}
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.NetworksSchedulingGate}}
		check := &v1alpha1.NetworkCheck{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
		tr.Create(pod, check)
		tr.Create(kubelet.Network(tr.Namespace, "storage", kubelet.Whereabouts("10.0.0.0/24")))
		tr.Edit(check, func() { check.Spec.Networks = []string{"storage"} })
	})
}
