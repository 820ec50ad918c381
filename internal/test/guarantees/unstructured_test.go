package guarantees_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/children"
)

func TestAControllerOfAnUnstructuredKind(t *testing.T) {
	r := newRig(t)
	kind, err := r.api.GroupVersionKindFor(&Widget{})
	r.Expect(err).NotTo(HaveOccurred())
	cleaned := make(chan string, 1)
	r.manager(func(mgr ctrl.Manager) error {
		return belay.ForKind(mgr, r.name, kind).
			Only(func(w *unstructured.Unstructured) bool { return w.GetNamespace() == r.ns }).
			Reconcile(func(ctx context.Context, c belay.Client, w *unstructured.Unstructured) error {
				if err := c.Need(ctx, client.ObjectKey{Namespace: r.ns, Name: "login"}, &corev1.Secret{}); err != nil {
					return err
				}
				r.Expect(unstructured.SetNestedField(w.Object, "made", "status", "id")).To(Succeed())
				return children.Declare(ctx, c, &corev1.ServiceAccount{ObjectMeta: named("a")})
			}).
			Cleanup(belay.Step("Removing", func(_ context.Context, _ belay.Client, w *unstructured.Unstructured) error {
				id, _, err := unstructured.NestedString(w.Object, "status", "id")
				cleaned <- id
				return err
			})).Complete()
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.secret("login")
	r.awaitReady(w)
	r.Expect(r.get(w).Status).To(And(HaveField("ID", "made"), HaveField("ObservedGeneration", BeEquivalentTo(1))))

	r.tap.Reset()
	r.touch(w)
	r.Consistently(r.tap.Calls).ShouldNot(ContainElement(ContainSubstring("widgets "+r.ns)), "a pass that changes nothing makes no request")
	r.delete(w)
	r.awaitGone(w)
	r.Expect(cleaned).To(Receive(Equal("made")))
}
