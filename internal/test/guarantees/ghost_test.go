package guarantees_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

// deleteAtBirth makes an object whose DELETE the API server has let through, for want of a finalizer,
// but not yet carried out. An admission webhook on loopback holds it there until finish is called.
func (r *rig) deleteAtBirth(name string) (w *Widget, finish func()) {
	arrived, proceed := make(chan struct{}), make(chan struct{})
	var held atomic.Bool
	var consulted atomic.Bool
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		if consulted.Store(true); !*req.DryRun && !held.Swap(true) {
			close(arrived)
			<-proceed
		}
		return admission.Allowed("")
	})})
	r.t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	r.create(&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: r.ns}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "hold.test.belay.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
		TimeoutSeconds: ptr.To[int32](30), FailurePolicy: ptr.To(admissionv1.Ignore), ClientConfig: admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: ca},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": r.ns}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: []string{testrig.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"widgets"}},
		}},
	}}})
	w = r.widget(name)
	r.Eventually(func() bool {
		r.Expect(r.api.Delete(r.ctx, w, client.DryRunAll)).To(Succeed())
		return consulted.Load()
	}).Should(BeTrue())
	deleted := make(chan error, 1)
	go func() { deleted <- r.api.Delete(r.ctx, w.DeepCopy()) }()
	r.Eventually(arrived).Should(BeClosed())
	finish = sync.OnceFunc(func() {
		close(proceed)
		r.Expect(<-deleted).To(Succeed())
		r.awaitGone(w)
	})
	r.t.Cleanup(finish)
	return w, finish
}

func TestLEAKADeleteThatRacesTheFinalizerIsCleanedUp(t *testing.T) {
	r := newRig(t)
	_, finish := r.deleteAtBirth("w")
	var outside sync.Map
	flaky := returning(errors.New("not yet"))
	r.start(func(b *builder) {
		b.Reconcile(r.counted(func(_ context.Context, _ belay.Client, w *Widget) error {
			finish() // so the ID cannot be stored any more
			w.Status.ID = fmt.Sprint("disk-", w.UID)
			outside.Store(w.Status.ID, true)
			return nil
		})).Cleanup(belay.Step("Flaky", flaky.run), belay.Step("Dropping", func(_ context.Context, _ belay.Client, w *Widget) error {
			outside.Delete(w.Status.ID)
			return nil
		}))
	})
	disks := func() (n int) {
		for range outside.Range {
			n++
		}
		return n
	}
	r.Eventually(flaky.calls.Load).ShouldNot(BeZero())
	r.awaitMetric(1, "belay_deletions_held")

	heir := r.widget("w")
	r.await(heir, belaytest.Waiting, "EarlierCleanup")
	r.annotate(heir, belay.AnnotationAbandon, "Flaky")
	r.awaitReady(heir)
	r.Expect(disks()).To(Equal(1), "only the new object's")
	r.awaitMetric(0, "belay_deletions_held")
}

func TestLEAKTheCleanupOfAnObjectThatIsGoneIsRetried(t *testing.T) {
	r := newRig(t)
	w, finish := r.deleteAtBirth("w")
	drop := returning(errors.New("not yet"))
	r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", drop.run)) })
	r.awaitReady(w)
	finish()
	r.awaitCount(&drop.calls, 1)
	r.nextAlarm()
	drop.set(nil)
	r.clock.Advance(time.Second)
	r.awaitCount(&drop.calls, 2)
	r.awaitMetric(0, "belay_objects")
}

func TestG7AnObjectThatLeavesTheCacheIsNotCleanedUp(t *testing.T) {
	r := newRig(t)
	r.options.Cache.ByObject = map[client.Object]cache.ByObject{&Widget{}: {Label: labels.SelectorFromSet(labels.Set{"shard": r.ns})}}
	r.start(func(b *builder) { b.Cleanup(belay.Step("Dropping", r.counted(succeed))) })
	w := r.widget("w")
	r.patch(w, `{"metadata":{"labels":{"shard":%q}}}`, r.ns)
	r.awaitReady(w)
	r.patch(w, `{"metadata":{"labels":{"shard":"another"}}}`)
	r.awaitMetric(0, "belay_objects")
	r.awaitPasses(0)
}
