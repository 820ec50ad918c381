package addon_test

import (
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon"
)

func TestExplore(t *testing.T) {
	repo := &site{}
	repo.publish("1", configMap("kept", "1"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}")
	repo.publish("2", configMap("kept", "2"))
	repo.put("/licence", `{"tier": "gold"}`)
	server := httptest.NewServer(repo)
	defer server.Close()

	cp.Explore(t, belaytest.Search{Scheme: scheme, Config: cp.UserWith(t, t.Name(), role, wideRole), Sample: 8}, func(tr *belaytest.Trial) {
		tr.Start(func(mgr ctrl.Manager) error { return addon.Setup(mgr, addon.Options{Transport: tr.Transport}) })
		a := &v1alpha1.Addon{ObjectMeta: metav1.ObjectMeta{Name: tr.Namespace}, Spec: v1alpha1.AddonSpec{
			Source: v1alpha1.AddonSource{URL: v1alpha1.HTTPURL(server.URL)}, Package: "app", Version: "1", TargetNamespace: tr.Namespace,
			Prune: true, DeletionPolicy: v1alpha1.AddonDelete, Interval: &metav1.Duration{Duration: 24 * time.Hour},
			Preflight: []v1alpha1.PreflightCheck{
				{Name: "licence", HTTP: &v1alpha1.HTTPCheck{URL: v1alpha1.HTTPURL(server.URL + "/licence"), Capture: map[string]string{"tier": "body.tier"}}},
				{Name: "login", Object: &v1alpha1.ObjectCheck{APICheck: v1alpha1.APICheck{APIVersion: "v1", Kind: "Secret"}, Name: "login"}},
			},
		}}
		tr.Create(a)
		tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}})
		tr.Edit(a, func() { a.Spec.Version = "" })
		tr.Delete(a)
	})
}
