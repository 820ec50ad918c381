package upgrade

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon"
)

func TestAddons(t *testing.T) {
	t.Parallel()
	r := testbed.Restore(t, cp, format1+"addon.yaml")
	r.At(testbed.Outage)
	api, _ := start(t, r, addon.Setup, addon.Options{})

	t.Log("A stall ends with a new spec. Nothing else moves.")
	r.Patch(`{"spec":{"version":"2.0.0"}}`, "Addon/stalled")
	r.Become("Ready", "Addon/stalled")
	wanted := []string{"ConfigMap/ready-kept", "ConfigMap/ready-dropped", "ConfigMap/upgrading-kept", "Deployment/upgrading"}
	installed := append([]string{"ConfigMap/upgrading-dropped"}, wanted...)
	r.StayAsStored(append(installed, "Addon/ready", "Addon/upgrading", "Addon/deleting", "Addon/abandoned")...)
	r.PassDeadline("NotFound", "Addon")
	r.Become("Stalled ObjectNotReady", "Addon/upgrading")
	r.Become("Stalled DeletingObjects", "Addon/deleting")
	r.Resume("NotFound", "Addon")

	t.Log("Each object that is still wanted is applied once more, which adds an annotation.")
	for _, name := range wanted {
		r.Eventually(func() []string { return api.Calls("patch ", "addons/"+r.Stored(name).GetName()) }).ShouldNot(BeEmpty(), name)
	}
	r.Patch(`{"metadata":{"labels":null},"data":{"key":"drifted"}}`, "ConfigMap/ready-kept")
	r.Eventually(func() string { return testbed.Live[corev1.ConfigMap](r, "ConfigMap/ready-kept").Data["key"] }).Should(Equal("value"))

	t.Log("The upgrade that was under way ends, and prunes what the stored inventory lists.")
	r.SetStatus(r.Stored("Deployment/upgrading"), `{"observedGeneration":2,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1,
		"conditions":[{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}`)
	testbed.Create(r, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "addons", Name: "licence"}})
	living := []string{"Addon/ready", "Addon/upgrading", "Addon/waiting", "Addon/overdue", "Addon/paused", "Addon/stalled"}
	r.End("Ready", living...)
	r.Become("Gone", "ConfigMap/upgrading-dropped")
	r.Expect(testbed.Live[v1alpha1.Addon](r, "Addon/upgrading").Status.Version).To(Equal("2.0.0"))
	r.StayAsStored("ConfigMap/upgrading-kept", "ConfigMap/ready-kept", "ConfigMap/ready-dropped", "Addon/ready", "Addon/abandoned")

	t.Log("Deletion removes what was installed, and every finalizer.")
	r.Unhold("ConfigMap/deleting-kept", "Addon/abandoned")
	r.Remove(living...)
	r.End("Gone", append(living, "Addon/deleting", "Addon/abandoned")...)
	r.Become("Gone", installed...)
}
