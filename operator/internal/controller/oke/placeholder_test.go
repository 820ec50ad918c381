package oke_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

func noCapacity(p *okeapi.Pool) { p.NoCapacity, p.DropsMachines = true, true }

var outOfResources = HaveField("Status", And(HaveField("State", pb.State_CREATING), HaveField("ErrorInfo.Class", int32(1))))

func TestNodesWithoutAnInstanceLowerTheSizeOfAnEmptyPoolOnce(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		obj, id := w.offer("a", 0, behave, noCapacity)
		w.Expect(w.increase(id, 4)).To(Succeed())
		w.Expect(w.await(obj, v1alpha1.ReasonNodesFailing)).To(ContainSubstring("Out of host capacity"))
		w.Expect(w.instances(id)).To(And(HaveLen(4), HaveEach(outOfResources)))
		failed := fake(w.nodes(id)[3], "create-error") // not the one that OKE will drop
		w.Expect(w.groupOf(failed)).To(Equal(id))
		for range 2 {
			w.Expect(w.delete(id, failed, failed)).To(Succeed())
			w.expectSize(id, 3)
		}

		w.oke.Settle(id)
		inTime(w, w.status(obj)).Should(And(HaveField("Nodes.Failed", 3), HaveField("WorkRequests", BeEmpty())))
		w.Expect(w.decrease(id, 1)).To(mention("must be negative"))
		w.Expect(w.decrease(id, -9)).To(Succeed())
		w.expectSize(id, 0)
		w.await(obj, ready)
	})
}

func TestNodesWithoutAnInstanceAreWrittenOffWhereASmallerSizeCouldCostAMachine(t *testing.T) {
	eitherWay(t, func(w *world, behave func(*okeapi.Pool)) {
		obj, id := w.offer("a", 1, behave, noCapacity)
		w.Expect(w.increase(id, 3)).To(Succeed())
		w.oke.Settle(id)
		inTime(w, w.status(obj)).Should(And(HaveField("Nodes.Failed", 3), HaveField("WorkRequests", BeEmpty())))
		nodes := w.nodes(id)
		w.Expect(w.delete(id, nodes[1], nodes[2])).To(Succeed())
		w.Expect(w.decrease(id, -2)).To(Succeed())
		w.Expect(w.target(id)).To(Equal(1))
		w.Expect(w.instances(id)).To(ConsistOf(HaveField("Status.State", pb.State_RUNNING)))
		w.Expect(w.oke.Calls(okeapi.UpdateNodePool, id)).To(HaveLen(1))
		w.Eventually(w.status(obj)).Should(HaveField("Nodes.WrittenOff", 3))
		w.Expect(w.await(obj, v1alpha1.ReasonNodesFailing)).To(ContainSubstring("set the pool's size to 1"))

		w.Expect(w.patch(obj, `{"spec":{"minSize":1}}`)).To(Succeed())
		w.Eventually(w.status(obj)).Should(HaveField("ObservedGeneration", int64(2)))
		w.Expect(w.delete(id, nodes[0])).To(mention("minSize of 1"))

		// OKE has been asked for more than this already, so it is only asked to try again.
		w.Expect(w.increase(id, 2)).To(Succeed())
		w.Expect(w.oke.Calls(okeapi.UpdateNodePool, id)).To(HaveLen(2))
		w.Expect([]int{w.oke.Pool(id).Size, w.target(id)}).To(Equal([]int{4, 3}))

		w.oke.Edit(id, func(p *okeapi.Pool) { p.NoCapacity = false })
		w.oke.Reconcile(id)
		w.oke.Settle(id)
		inTime(w, w.status(obj)).Should(HaveField("Nodes", HaveValue(Equal(v1alpha1.OKENodeCounts{Running: 4}))))
		w.expectSize(id, 4)
	})
}

func TestANodeThatOKEFailedToMakeAndDoesNotListIsAFailedPlaceholder(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 1, noCapacity, func(p *okeapi.Pool) { p.Unlisted, p.Size = true, 3 })
	w.oke.Reconcile(id)
	w.Expect(w.instances(id)[1:]).To(And(HaveLen(2), HaveEach(HaveField("Status.ErrorInfo", BeNil()))))
	w.Expect(w.delete(id, w.nodes(id)[2])).To(Succeed())
	w.Expect([]int{w.oke.Pool(id).Size, w.target(id)}).To(Equal([]int{3, 2}), "OKE may be making it")

	w.oke.Settle(id)
	inTime(w, w.status(obj)).Should(HaveField("NodeErrors", ContainElement(ContainSubstring("LimitExceeded"))))
	w.await(obj, v1alpha1.ReasonNodesFailing)
	w.Expect(w.instances(id)[1:]).To(ConsistOf(outOfResources))
	w.Expect(w.delete(id, fake(w.nodes(id)[1], "create-error"))).To(Succeed())
	w.Expect(w.oke.Pool(id)).To(And(HaveField("Size", 1), HaveField("Nodes", ConsistOf(HaveField("State", okeapi.Active)))))
	w.Expect(w.target(id)).To(Equal(1))
}

func TestAPoolThatLacksANodeForNoKnownReasonIsNotReady(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 1, func(p *okeapi.Pool) { p.Size = 2 })
	w.Expect(w.await(obj, v1alpha1.ReasonNodesMissing)).To(ContainSubstring("lists 1 of the pool's 2 nodes, and has no work request"))

	w.oke.Inject(okeapi.Fault{Operation: okeapi.ListWorkRequests, Status: http.StatusNotFound})
	inTime(w, w.status(obj)).Should(HaveField("Conditions", ContainElement(HaveField("Message", ContainSubstring("ListWorkRequests: 404")))))
	w.Expect(w.decrease(id, -1)).To(Succeed())
	w.Expect([]int{w.oke.Pool(id).Size, w.target(id)}).To(Equal([]int{2, 1}), "OKE may be making it")
}

func TestASmallerSizeIsNotSentAgainOnceItCouldCostAMachine(t *testing.T) {
	w := newWorld(t)
	_, id := w.offer("a", 0, noCapacity, func(p *okeapi.Pool) { p.Resize(1) })
	w.oke.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, Status: http.StatusBadGateway, After: func(context.Context) {
		w.oke.Edit(id, func(p *okeapi.Pool) { p.Nodes[0] = okeapi.Node{ID: "late", State: okeapi.Active} })
	}})
	w.Expect(w.delete(id, w.nodes(id)[0])).To(Succeed())
	w.expectSize(id, 1)
}

// loop makes the calls by which the autoscaler can lose a whole loop, and returns the groups that it saw.
func (w *world) loop() []string {
	w.t.Helper()
	w.Expect(w.ca.Refresh(w.ctx, &pb.Empty{})).NotTo(BeNil())
	groups, err := w.groups()
	w.Expect(err).NotTo(HaveOccurred())
	for _, id := range groups {
		w.Expect(w.ca.NodeGroupGetOptions(w.ctx, &pb.Empty{})).NotTo(BeNil())
		w.template(id)
		w.Expect(len(w.nodes(id))).To(BeNumerically(">=", w.target(id)))
		for _, node := range w.nodes(id) {
			w.Expect(w.groupOf(node)).To(Equal(id))
		}
	}
	return groups
}

func TestNoStateOfAPoolHasTheAutoscalerAskForADecreaseInEveryLoop(t *testing.T) {
	w := newWorld(t)
	for name, fault := range map[string]okeapi.Fault{
		"forbidden": {Status: http.StatusForbidden},
		"missing":   {Operation: okeapi.UpdateNodePool, Status: http.StatusNotFound},
		"locked":    {Operation: okeapi.UpdateNodePool, Status: http.StatusConflict, Code: "Conflict"},
		"hanging":   {Before: okeapi.Hang},
	} {
		_, id := w.offer(name, 0, noCapacity, func(p *okeapi.Pool) { p.Resize(5) })
		call, giveUp := context.WithCancel(w.ctx)
		if fault.Pool = id; fault.Before != nil { // in place of waiting for the deadline
			fault.Before = func(ctx context.Context) {
				giveUp()
				okeapi.Hang(ctx)
			}
			w.oke.Inject(fault)
			_, _ = w.ca.NodeGroupDecreaseTargetSize(call, &pb.ResizeRequest{Id: id, Delta: -5})
		} else {
			w.oke.Inject(fault)
			for range 5 { // and so into a cool-down
				w.Expect(w.decrease(id, -1)).To(Succeed(), name)
			}
		}
		giveUp()
		w.Eventually(w.target).WithArguments(id).Should(BeZero(), name)
		w.Expect(w.loop()).To(ContainElement(id))
	}

	// Here there is nothing to write off, so the pool sits out one loop.
	_, id := w.offer("full", 2)
	w.Expect(w.decrease(id, -1)).To(Succeed())
	w.expectSize(id, 2)
	w.Expect(w.loop()).To(And(HaveLen(4), Not(ContainElement(id))))
	w.Expect(w.loop()).To(ContainElement(id))
}

// The autoscaler asks for a decrease, and so gives up a loop, for an instance that keeps its error.
func TestAFailedMachineThatCannotBeDeletedComesToCountAsUnregistered(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 3, func(p *okeapi.Pool) { p.Nodes[1].ErrorCode, p.Nodes[2].ErrorCode = "InternalError", "InternalError" })
	w.oke.Inject(okeapi.Fault{Pool: id, Operation: okeapi.DeleteNode, Status: http.StatusForbidden})
	failed := HaveField("Status.ErrorInfo", Not(BeNil()))
	w.Expect(w.delete(id, fake(w.nodes(id)[1], "create-error"))).To(mention("403"))
	w.run(4 * time.Minute)
	w.Expect(w.instances(id)[1:]).To(HaveExactElements(failed, failed), "the pool may only be busy")
	inTime(w, func() []*pb.Instance { return w.instances(id)[1:] }).Should(HaveExactElements(Not(failed), failed))
	w.expectSize(id, 3)
	w.Eventually(w.status(obj)).Should(HaveField("Nodes.Failed", 2))
}

func TestAPoolThatVanishesWithinALoopKeepsItsNodesUntilTheNext(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 1)
	w.oke.Edit(id, gone)
	inTime(w, w.status(obj)).Should(HaveField("Offered", false))
	w.Expect(w.groupOf(w.nodes(id)[0])).To(Equal(id))
	w.Expect(w.loop()).To(BeEmpty())
	w.Expect(w.groupOf(w.nodes(id)[0])).To(BeEmpty())
}
