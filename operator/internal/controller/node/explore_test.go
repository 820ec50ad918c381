package node_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/node"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

func TestExplore(t *testing.T) {
	cp.Explore(t, belaytest.Search{Scheme: everyKind, Config: cp.UserWith(t, t.Name(), role), Sample: 8}, func(tr *belaytest.Trial) {
		name := tr.Namespace + "-n"
		tr.Simulate(fleet.Setup)
		tr.Create(fleet.Node(name), fleet.Node(name+"-spare"), fleet.Pod(tr.Namespace, "a", "web", name), fleet.Pod(tr.Namespace, "b", "web", name))
		tr.Start(func(mgr ctrl.Manager) error { return node.Setup(mgr, node.Options{}) })

		retire := func(suffix string, mode v1alpha1.RetirementMode) *retirement {
			return &retirement{ObjectMeta: metav1.ObjectMeta{Name: name + suffix}, Spec: v1alpha1.NodeRetirementSpec{
				NodeName: name, Mode: mode, NodeDeletionTimeout: &metav1.Duration{}, // giving up would rightly end in another state
			}}
		}
		drain := retire("-drain", v1alpha1.ModeDrain)
		tr.Create(drain)
		tr.Delete(drain)
		tr.Create(retire("-delete", v1alpha1.ModeDelete))
	})
}

func TestExploreARollout(t *testing.T) {
	// Time races ahead in a run, so the rollout's own deadline is out of reach.
	timeout := &metav1.Duration{Duration: 1000 * time.Hour}
	cp.Explore(t, belaytest.Search{Scheme: everyKind, Config: cp.UserWith(t, t.Name(), role, jobsRole), Sample: 4}, func(tr *belaytest.Trial) {
		selected := map[string]string{"world": tr.Namespace}
		for _, suffix := range []string{"-a", "-b"} {
			n := fleet.Node(tr.Namespace + suffix)
			n.Labels = selected
			tr.Create(n)
		}
		tr.Invariant(func() error {
			var nodes corev1.NodeList
			err := tr.Client.List(tr.Context(), &nodes, client.MatchingLabels(selected))
			if len(nodes.Items) == 2 && nodes.Items[0].Spec.Unschedulable && nodes.Items[1].Spec.Unschedulable {
				return errors.New("both Nodes are cordoned")
			}
			return err
		})
		tr.Simulate(belaytest.Workloads)
		tr.Start(func(mgr ctrl.Manager) error { return node.Setup(mgr, node.Options{}) })

		job := fmt.Appendf(nil, `{"metadata": {"namespace": %q}, "spec": {"template": {"spec": {"containers": [{"name": "c", "image": "i"}]}}}}`, tr.Namespace)
		tr.Create(&v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: tr.Namespace}, Spec: v1alpha1.NodeRolloutSpec{
			NodeSelector: metav1.LabelSelector{MatchLabels: selected}, Maintenance: v1alpha1.Maintenance{Job: &runtime.RawExtension{Raw: job}}, Timeout: timeout,
		}})
	})
}
