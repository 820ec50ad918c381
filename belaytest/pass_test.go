package belaytest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

func ExampleRun() {
	needsLogin := func(ctx context.Context, c belay.Client, pod *corev1.Pod) error {
		return c.Need(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: "db-login"}, &corev1.Secret{})
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "web"}}

	result := belaytest.Run(context.Background(), fake.NewFakeClient(), pod, needsLogin)
	fmt.Println(result.State, result.Reason, result.Reads)
	// Output: Waiting NotFound [secrets/prod/db-login]
}

func TestRunReturnsAllThatTheFunctionAskedFor(t *testing.T) {
	result := belaytest.Run(t.Context(), fake.NewFakeClient(), &corev1.Pod{}, func(ctx context.Context, c belay.Client, pod *corev1.Pod) error {
		c.RecheckAfter(time.Minute)
		pod.Status.Message = "intent"
		err := errors.Join(c.Checkpoint(ctx), c.List(ctx, &corev1.PodList{}, client.InNamespace("prod")), c.List(ctx, &corev1.NodeList{}, belay.Untracked()))
		pod.Status.Message = "later"
		return errors.Join(err, c.Report("DiskReady", belay.Stall("TooLarge", "no")))
	})
	NewWithT(t).Expect(result).To(And(
		HaveField("State", belaytest.Stalled), HaveField("Message", "no"), HaveField("RecheckAfter", time.Minute),
		HaveField("Reads", ConsistOf("pods/prod/*")),
		HaveField("Conditions", ConsistOf(HaveField("Reason", "TooLarge"))),
		HaveField("Checkpoints", ConsistOf(HaveField("Status.Message", "intent")))))
}

func TestRunCountsWhatWasOnlyWrittenAmongTheReads(t *testing.T) {
	named := func(name string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name}}
	}
	result := belaytest.Run(t.Context(), fake.NewFakeClient(named("old"), named("sick")), &corev1.Pod{}, func(ctx context.Context, c belay.Client, _ *corev1.Pod) error {
		return errors.Join(c.Create(ctx, named("new")), c.Delete(ctx, named("old")), c.Status().Update(ctx, named("sick")),
			c.Apply(ctx, corev1ac.ConfigMap("applied", "prod"), client.FieldOwner("test")),
			c.Create(ctx, named("untracked"), belay.Untracked()), c.Create(ctx, named("dry"), client.DryRunAll))
	})
	NewWithT(t).Expect(result).To(And(HaveField("Err", Succeed()), HaveField("Reads", Equal([]string{"pods/prod/new", "pods/prod/old", "pods/prod/sick", "configmaps/prod/applied"}))))
}

func TestAClockRunsUntilItIsFrozen(t *testing.T) {
	g, clock, rang := NewWithT(t), belaytest.NewClock(), make(chan string, 3)
	g.SetDefaultEventuallyTimeout(time.Minute)
	clock.At(clock.Now().Add(time.Hour+time.Millisecond), func() { rang <- "running" })
	clock.Advance(time.Hour)
	g.Eventually(rang).Should(Receive(Equal("running")))

	at := clock.Freeze().Now().Add(time.Millisecond)
	clock.At(at, func() { rang <- "frozen" })
	clock.At(at, func() { rang <- "stopped" })()
	g.Consistently(rang).ShouldNot(Receive())
	g.Expect(clock.Next()).To(Equal(at))
	clock.Advance(time.Millisecond)
	g.Eventually(rang).Should(Receive(Equal("frozen")))
	g.Expect(clock.Next()).To(BeZero())
}
