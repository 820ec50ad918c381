package oke_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

// eitherWay runs a test on an OKE that shows a new size at once, and on one that shows it late.
func eitherWay(t *testing.T, test func(w *world, behave func(*okeapi.Pool))) {
	t.Parallel()
	for _, late := range []bool{false, true} {
		t.Run(fmt.Sprint("late-", late), func(t *testing.T) {
			test(newWorld(t), func(p *okeapi.Pool) { p.LateSize, p.NullIDs = late, late })
		})
	}
}

func (w *world) expectSize(id string, size int) {
	w.t.Helper()
	w.Expect(w.oke.Pool(id).Size).To(Equal(size), "in OKE")
	w.Expect(w.target(id)).To(Equal(size), "for the autoscaler")
}

func fake(node *pb.Node, reason string) *pb.Node {
	node.Annotations = map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": reason}
	return node
}

func TestConcurrentIncreasesAddUp(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		obj, id := w.offer("a", 1, behave)
		var all errgroup.Group
		for delta := range int32(10) {
			all.Go(func() error { return w.increase(id, delta+1) })
		}
		w.Expect(all.Wait()).To(Succeed())
		w.expectSize(id, 56)
		w.Expect(w.increase(id, 45)).To(mention("above maxSize 100"))
		w.Expect(w.increase(id, 1<<31-1)).To(mention("above maxSize 100"))
		w.Expect(w.increase(id, 0)).To(mention("must be positive"))
		w.Eventually(w.status(obj)).Should(HaveField("WorkRequests", HaveLen(10)))

		w.oke.Settle(id)
		inTime(w, w.status(obj)).Should(And(HaveField("WorkRequests", BeEmpty()), HaveField("Nodes.Running", 56)))
		w.expectSize(id, 56)
	})
}

func TestAnOutsideResizeIsNotOverwritten(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		_, id := w.offer("a", 2, behave)
		resize := func(size int) { w.oke.Edit(id, func(p *okeapi.Pool) { p.Resize(size) }) }
		resize(5) // since the last refresh
		w.Expect(w.increase(id, 1)).To(Succeed())
		w.expectSize(id, 6)

		// Between our read and our write.
		w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, Before: func(context.Context) { resize(20) }})
		w.Expect(w.increase(id, 1)).To(Succeed())
		w.expectSize(id, 21)

		w.oke.Settle(id)
		resize(20) // back to where our change began
		w.Expect(w.increase(id, 2)).To(Succeed())
		w.expectSize(id, 22)
	})
}

func TestALostReplyAddsNothingTwice(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		_, id := w.offer("a", 2, behave)
		w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, Drop: true})
		w.Expect(w.increase(id, 3)).To(Succeed())
		w.expectSize(id, 5)

		w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, Status: http.StatusBadGateway})
		w.Expect(w.increase(id, 1)).To(Succeed())
		w.expectSize(id, 6)

		w.oke.Inject(okeapi.Fault{Operation: okeapi.DeleteNode, Times: 1, Drop: true})
		w.Expect(w.delete(id, w.nodes(id)[0])).To(Succeed())
		w.expectSize(id, 5)

		// The reply never comes, so the autoscaler gives up and asks again.
		call, giveUp := context.WithCancel(w.ctx)
		defer giveUp()
		w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, After: func(ctx context.Context) {
			giveUp()
			okeapi.Hang(ctx)
		}})
		_, err := w.ca.NodeGroupIncreaseSize(call, &pb.ResizeRequest{Id: id, Delta: 2})
		w.Expect(err).To(HaveOccurred())
		w.Expect(w.increase(id, 2)).To(Succeed())
		w.expectSize(id, 7)
		w.Expect(w.increase(id, 2)).To(Succeed())
		w.expectSize(id, 9)
	})
}

func TestALostReplyAndAnOutsideResizeEndTheChange(t *testing.T) {
	w := newWorld(t)
	_, id := w.offer("a", 2)
	w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, Drop: true, After: func(context.Context) {
		w.oke.Edit(id, func(p *okeapi.Pool) { p.Resize(9) })
	}})
	w.Expect(w.increase(id, 1)).To(mention("someone else has since set the size to 9"))
	w.expectSize(id, 9)
}

func TestAnOlderReadDoesNotUndoAChange(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 2)
	read, release := make(chan struct{}), make(chan struct{})
	w.oke.Inject(okeapi.Fault{Operation: okeapi.GetNodePool, Times: 1, After: func(context.Context) {
		close(read)
		<-release
	}})
	w.clock.Advance(w.nextAlarm())
	<-read
	w.Expect(w.increase(id, 1)).To(Succeed())
	w.oke.Inject(okeapi.Fault{Operation: okeapi.GetNodePool, Before: okeapi.Hang}) // no newer read mends it
	close(release)
	w.Eventually(w.status(obj)).Should(HaveField("WorkRequests", HaveLen(1)))
	w.expectSize(id, 3)
}

func TestAChangeEndsWithItsCauseBeforeTheCallersDeadline(t *testing.T) {
	w := newWorld(t)
	w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Before: okeapi.Hang})
	// The answer has half a second to arrive. A busy machine may miss that, so each try has a pool of its own.
	var id string
	w.Eventually(func() error {
		_, id = w.offer(fmt.Sprint("p", len(w.oke.Calls("", ""))), 2)
		call, cancel := context.WithTimeout(w.ctx, 5*time.Second)
		defer cancel()
		return errorOf(w.ca.NodeGroupIncreaseSize(call, &pb.ResizeRequest{Id: id, Delta: 1}))
	}).Should(And(mention("UpdateNodePool"), Not(mention("held back"))))
	w.expectSize(id, 2)
}

func TestAPoolThatTakesOneChangeAtATimeIsTriedAgain(t *testing.T) {
	w := newWorld(t)
	_, id := w.offer("a", 2, func(p *okeapi.Pool) { p.Exclusive = true })
	w.Expect(w.increase(id, 1)).To(Succeed())
	w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, After: func(context.Context) { w.oke.Settle(id) }})
	w.Expect(w.increase(id, 1)).To(Succeed())
	w.Expect(w.increase(id, 1)).To(mention("409 IncorrectState"))
	w.expectSize(id, 4)
}

func TestAQuotaStopsGrowthAlone(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 2)
	lift := w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Status: http.StatusBadRequest, Code: "QuotaExceeded"})
	for range 6 {
		w.Expect(w.increase(id, 1)).To(mention("400 QuotaExceeded"))
	}
	w.Expect(w.oke.Calls(okeapi.UpdateNodePool, id)).To(HaveLen(3))
	w.Expect(w.delete(id, w.nodes(id)[0])).To(Succeed())
	lift()
	w.annotate(obj, belay.AnnotationRetry, "now")
	w.Eventually(w.increase).WithArguments(id, int32(1)).Should(Succeed())
}

func TestABatchDeleteStopsAtMinSize(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		obj, id := w.offer("a", 5, behave)
		w.Expect(w.patch(obj, `{"spec":{"minSize":3}}`)).To(Succeed())
		w.Eventually(w.status(obj)).Should(HaveField("ObservedGeneration", int64(2)))
		nodes := w.nodes(id)
		w.Expect(w.delete(id, nodes[1:]...)).To(And(mention("deleted 2 of 4 nodes"), mention("minSize of 3")))
		w.expectSize(id, 3)
		w.Expect(w.oke.Pool(id).Nodes).To(HaveExactElements(HaveField("State", okeapi.Active),
			HaveField("State", okeapi.Deleting), HaveField("State", okeapi.Deleting), HaveField("State", okeapi.Active), HaveField("State", okeapi.Active)))
		w.Expect(w.instances(id)[2].GetStatus().GetState()).To(Equal(pb.State_DELETING))
		w.Expect(w.delete(id, nodes[1], nodes[2])).To(Succeed())
		w.Expect(w.oke.Calls(okeapi.DeleteNode, id)).To(HaveLen(2))

		w.Expect(w.delete(id, fake(nodes[0], "unregistered"))).To(Succeed())
		w.expectSize(id, 3)
		w.oke.Settle(id)
		inTime(w, w.status(obj)).Should(HaveField("Nodes", HaveValue(Equal(v1alpha1.OKENodeCounts{Running: 3}))))
		w.Expect(w.instances(id)).To(HaveLen(3))
	})
}

func TestOnlyAReadSaysThatANodeIsGone(t *testing.T) {
	w := newWorld(t)
	_, id := w.offer("a", 3)
	_, other := w.offer("b", 1)
	nodes := w.nodes(id)
	w.Expect(w.delete(id, nodes[0], w.nodes(other)[0])).To(mention("is not in this pool"))
	w.Expect(w.delete(id, &pb.Node{Name: "no-provider-id"})).To(mention("is not in this pool"))

	for _, status := range []int{http.StatusNotFound, http.StatusConflict} {
		w.oke.Inject(okeapi.Fault{Operation: okeapi.DeleteNode, Times: 1, Status: status})
		w.Expect(w.delete(id, nodes[0])).To(mention(fmt.Sprint("the node is still in the pool: DeleteNode: ", status)))
	}
	w.expectSize(id, 3)
	w.Expect(w.instances(id)[0].GetStatus().GetState()).To(Equal(pb.State_RUNNING))

	w.oke.Inject(okeapi.Fault{Operation: okeapi.DeleteNode, Times: 1, Status: http.StatusNotFound, Before: func(context.Context) {
		w.oke.Edit(id, func(p *okeapi.Pool) { p.Resize(2) }) // takes the oldest
	}})
	w.Expect(w.delete(id, nodes[0])).To(Succeed())
	w.expectSize(id, 2)
}

func TestADeletedNodeIsTainted(t *testing.T) {
	w := newWorld(t)
	_, id := w.offer("a", 2)
	for i, instance := range w.nodes(id) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(w.name, "-", i)}, Spec: corev1.NodeSpec{ProviderID: "oci://" + instance.GetProviderId()}}
		named := &pb.Node{Name: node.Name, ProviderId: node.Spec.ProviderID}
		tainted := ContainElement(HaveField("Key", "ignore-taint.cluster-autoscaler.kubernetes.io/oke-impending-node-termination"))
		if i == 1 {
			node.Spec.ProviderID, tainted = "another machine with the same name", Not(tainted)
		}
		w.Expect(w.client.Create(w.ctx, node)).To(Succeed())
		w.Expect(w.delete(id, named)).To(Succeed())
		w.Expect(w.client.Get(w.ctx, client.ObjectKeyFromObject(node), node)).To(Succeed())
		w.Expect(node.Spec.Taints).To(tainted)
	}
	w.expectSize(id, 0)
}

func TestAFailedWorkRequestIsReportedAcrossARestart(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		obj, id := w.offer("a", 1, behave, func(p *okeapi.Pool) { p.FailWork = true })
		for _, restart := range []bool{false, true} {
			w.Eventually(w.groups).Should(ConsistOf(id))
			w.Expect(w.increase(id, 2)).To(Succeed())
			w.Eventually(w.status(obj)).Should(HaveField("WorkRequests", HaveLen(1)))
			request := w.status(obj)().WorkRequests[0]
			if restart {
				w.stop()
				w.start()
			}
			w.oke.Settle(id)
			inTime(w, w.status(obj)).Should(HaveField("WorkRequestError", ContainSubstring(request+" is FAILED: LimitExceeded")))
			w.Eventually(w.groups).Should(ConsistOf(id))
			w.expectSize(id, 1)
		}
		w.Eventually(func() ([]eventsv1.Event, error) {
			var events eventsv1.EventList
			err := w.client.List(w.ctx, &events, client.MatchingFields{"regarding.name": obj.Name})
			return events.Items, err
		}).Should(ContainElement(HaveField("Reason", v1alpha1.ReasonWorkRequestFailed)))
	})
}

func TestAWorkRequestThatCannotBeReadIsBelievedForAWhile(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 1, func(p *okeapi.Pool) { p.LateSize = true })
	w.oke.Inject(okeapi.Fault{Operation: okeapi.GetWorkRequest, Status: http.StatusNotFound})
	w.Expect(w.increase(id, 2)).To(Succeed())
	w.Eventually(w.status(obj)).Should(HaveField("WorkRequests", HaveLen(1)))
	w.run(4 * time.Minute)
	w.Expect(w.target(id)).To(Equal(3))
	w.run(2 * time.Minute)
	w.Expect(w.target(id)).To(Equal(1))
	w.await(obj, ready)
}
