package guarantees_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/belay-k8s/belay"
)

func TestAWarmStandbyKeepsNothingOfObjectsThatHaveGone(t *testing.T) {
	r := newRig(t)
	lease := &coordinationv1.Lease{ObjectMeta: r.meta("leader"), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: ptr.To("another"), LeaseDurationSeconds: ptr.To(int32(3600)), RenewTime: ptr.To(metav1.NowMicro()),
	}}
	r.Expect(r.api.Create(r.ctx, lease)).To(Succeed())
	r.options.LeaderElection, r.options.LeaderElectionNamespace, r.options.LeaderElectionID = true, r.ns, lease.Name
	r.options.RetryPeriod, r.options.Controller.EnableWarmup = ptr.To(100*time.Millisecond), ptr.To(true)

	told := make(chan string, 100)
	tell := func(what string, obj client.Object) (ours bool) {
		if ours = obj.GetNamespace() == r.ns; ours {
			told <- what + " " + obj.GetName()
		}
		return ours
	}
	r.start(func(b *builder) {
		b.Reconcile(succeed).
			Watches(&Widget{}, belay.Observe(func(w *Widget) { tell("seen", w) }, func(w *Widget) { tell("gone", w) })).
			Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []ctrl.Request {
				if !tell("mapped", obj) {
					return nil
				}
				return []ctrl.Request{{NamespacedName: r.key("never-made")}}
			}))
	})
	stays, goes := r.widget("stays"), r.widget("goes")
	r.Eventually(told).Should(Receive(Equal("seen goes")))
	r.Expect(r.api.Delete(r.ctx, goes)).To(Succeed())
	r.Eventually(told).Should(Receive(Equal("gone goes")))
	r.Expect(r.api.Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: r.meta("account")})).To(Succeed())
	r.Eventually(told).Should(Receive(Equal("mapped account")))
	r.Expect(r.metric("workqueue_depth")).To(BeZero())

	r.Expect(r.api.Delete(r.ctx, lease)).To(Succeed())
	r.awaitReady(stays)
	r.awaitMetric(1, "controller_runtime_reconcile_total")
	r.Consistently(func() float64 { return r.metric("controller_runtime_reconcile_total") }).Should(Equal(1.0))
}
