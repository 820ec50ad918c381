package node_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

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
