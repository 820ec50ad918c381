package testbed

import (
	"context"
	"encoding/pem"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/belay-k8s/belay/internal/status"
)

// HoldDelete sends a DELETE for a namespaced object with no finalizer. The API server lets it through, and an admission
// webhook on loopback then holds it until finish is called, which removes the object whatever finalizers it has by then.
func HoldDelete(t testing.TB, c client.Client, obj client.Object) (finish func()) {
	t.Helper()
	g, ctx, namespace := gomega.NewWithT(t), t.Context(), obj.GetNamespace()
	g.SetDefaultEventuallyTimeout(time.Minute)
	arrived, proceed := make(chan struct{}), make(chan struct{})
	var held, consulted atomic.Bool
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		if consulted.Store(true); !*req.DryRun && !held.Swap(true) {
			close(arrived)
			<-proceed
		}
		return admission.Allowed("")
	})})
	t.Cleanup(server.Close)

	gvk, err := c.GroupVersionKindFor(obj)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	g.Expect(c.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "hold.test.belay.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
		TimeoutSeconds: ptr.To[int32](30), FailurePolicy: ptr.To(admissionv1.Ignore), ClientConfig: admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: ca},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": namespace}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: []string{gvk.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}},
		}},
	}}})).To(gomega.Succeed())
	g.Eventually(func() (bool, error) {
		err := c.Delete(ctx, obj, client.DryRunAll)
		return consulted.Load(), err
	}).Should(gomega.BeTrue())

	deleted, doomed := make(chan error, 1), status.Clone(obj)
	go func() { deleted <- c.Delete(context.WithoutCancel(ctx), doomed) }()
	g.Eventually(arrived).Should(gomega.BeClosed())
	finish = sync.OnceFunc(func() {
		close(proceed)
		if err := <-deleted; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(finish)
	return finish
}
