package oke_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

var manyPools = flag.Int("pools", 200, "how many pools are throttled at once, at least 101; a fifth as many share a dead and a hanging one")

// This one is first, since it is the longest.
func TestManyThrottledPoolsProbeAndReturnGradually(t *testing.T) {
	pools := *manyPools
	w := newWorld(t)
	w.SetDefaultEventuallyTimeout(4 * time.Minute)
	lift := w.oke.Inject(okeapi.Fault{Status: http.StatusTooManyRequests, Code: "TooManyRequests"})
	w.addMany(pools, 0)
	w.Eventually(w.writes).WithPolling(200 * time.Millisecond).Should(BeNumerically(">=", pools))
	w.run(10*time.Minute - time.Second)
	t.Logf("%d calls in 10 minutes of 429s", w.reads(""))
	w.Expect(w.reads("")).To(BeNumerically("<=", 50))
	// The clock runs on while a probe is under way, so their least rate is for the budget's own tests.
	inTime(w, func() int { return w.reads("") }).Should(BeNumerically(">", max(w.reads(""), 10)))
	w.Expect(w.await(w.object(fmt.Sprint("p", pools-1), ""), budget.ReasonThrottled)).To(ContainSubstring("429 TooManyRequests"))

	before := len(w.oke.Calls("", ""))
	lift()
	w.Eventually(func() int {
		w.clock.Advance(min(max(w.clock.Next().Sub(w.clock.Now()), 0), 100*time.Millisecond))
		return len(w.oke.Calls("", "")) - before
	}).WithPolling(2 * time.Millisecond).Should(BeNumerically(">", 100))
	after := w.oke.Calls("", "")[before:]
	t.Logf("then 10 calls in %s, and 100 in %s", after[10].At.Sub(after[0].At), after[100].At.Sub(after[0].At))
	w.Expect(after[10].At.Sub(after[0].At)).To(BeNumerically(">", 3*time.Second))
	w.Expect(after[100].At.Sub(after[0].At)).To(BeNumerically(">", 8*time.Second))
	w.clock.Advance(30 * time.Second)
	w.Eventually(func() ([]string, error) {
		w.clock.Advance(250 * time.Millisecond)
		return w.groups()
	}).WithPolling(250 * time.Millisecond).Should(HaveLen(pools))
}

// crowd makes pools, of which the first is then deleted and the second hangs.
func (w *world) crowd(pools int) (ids []string) {
	ids = w.addMany(pools, 10)
	w.Eventually(w.groups).Should(HaveLen(pools))
	w.Eventually(w.writes).WithPolling(200 * time.Millisecond).Should(BeNumerically(">=", pools))
	w.oke.Edit(ids[0], gone)
	w.oke.Inject(okeapi.Fault{Pool: ids[1], Before: okeapi.Hang})
	return ids
}

func TestADeadAndAHangingPoolHoldUpNoOther(t *testing.T) {
	w := newWorld(t)
	ids := w.crowd(*manyPools / 5)
	for minute := 1; minute <= 2; minute++ {
		for _, id := range ids[2:] {
			w.oke.Edit(id, func(p *okeapi.Pool) { p.Resize(10 + minute) })
		}
		w.Eventually(func() bool { // an object that is still in its pass counts its interval from the pass's end
			var list v1alpha1.OKENodePoolList
			w.Expect(w.client.List(w.ctx, &list, w.mine())).To(Succeed())
			return len(slices.DeleteFunc(list.Items, func(p nodePool) bool { return p.Status.TargetSize == nil || int(*p.Status.TargetSize) != 9+minute })) >= len(ids)-2
		}).WithPolling(200 * time.Millisecond).Should(BeTrue())
		w.clock.Advance(time.Minute)
		for _, id := range ids[2:] {
			w.Eventually(w.target).WithArguments(id).Should(Equal(10 + minute))
		}
	}
	w.Expect(w.reads(ids[1])).To(BeNumerically(">", 1))
	w.Eventually(w.groups).Should(ConsistOf(ids[1:]))
	w.Expect(w.target(ids[1])).To(Equal(10), "the last good view")
	w.Expect(w.ca.Refresh(w.ctx, &pb.Empty{})).NotTo(BeNil())
	w.Expect(w.increase(ids[2], 1)).To(Succeed())
}

func TestADeletedPoolIsRarelyCalledRestartsIncluded(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(*okeapi.Pool){
		v1alpha1.ReasonNodePoolNotFound: gone,
		v1alpha1.ReasonNodePoolDeleted:  func(p *okeapi.Pool) { p.State = okeapi.Deleted },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			obj, id := w.add("a", 1, kill)
			for hour, limit := range []int{14, 4, 4} {
				before := len(w.oke.Calls("", ""))
				if hour == 0 {
					before = 0
				}
				for range 3 {
					w.run(20 * time.Minute)
					w.stop()
					w.start()
				}
				calls := len(w.oke.Calls("", "")) - before
				t.Logf("hour %d: %d calls", hour+1, calls)
				w.Expect(calls).To(And(BeNumerically("<=", limit), BeNumerically(">=", 3)))
			}
			w.nextAlarm()
			w.await(obj, name)
			status := w.status(obj)()
			w.Expect(status.Failures).To(Equal(w.reads(id)))
			w.Expect(status.NextAttempt.Time).To(BeTemporally(">", w.clock.Now()))
			w.Expect(meta.IsStatusConditionTrue(status.Conditions, belay.ConditionStalled)).To(BeTrue())

			w.oke.Edit(id, func(p *okeapi.Pool) { p.Gone, p.State = false, okeapi.Active })
			w.run(19 * time.Minute)
			w.await(obj, ready)
			w.Expect(w.status(obj)()).To(And(HaveField("Failures", 0), HaveField("NextAttempt", BeNil()), HaveField("LastError", "")))
		})
	}
}

func TestAVanishedPoolIsWithdrawnAndRetriedOnRequest(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 2)
	node := w.nodes(id)[0]
	w.oke.Edit(id, gone)
	w.run(3 * time.Minute)
	w.Expect(w.await(obj, v1alpha1.ReasonNodePoolNotFound)).To(ContainSubstring("is gone, or these credentials may not read it"))
	w.Expect(w.groups()).To(BeEmpty())
	w.Expect(w.groupOf(node)).To(BeEmpty())
	w.Expect(w.target(id)).To(Equal(2), "a loop that began before must not fail")
	calls := len(w.oke.Calls("", ""))
	w.Expect(w.delete(id, node)).To(mention("no longer offered"))
	w.Expect(w.oke.Calls("", "")).To(HaveLen(calls))

	w.oke.Edit(id, func(p *okeapi.Pool) { p.Gone = false })
	w.annotate(obj, belay.AnnotationRetry, "now")
	w.await(obj, ready)
	w.Expect(w.loop()).To(ConsistOf(id))
}

func TestARefreshWithNothingNewWritesNothing(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 2)
	w.Expect(w.status(obj)()).To(And(
		HaveField("LifecycleState", "ACTIVE"), HaveField("TargetSize", HaveValue(BeEquivalentTo(2))), HaveField("Nodes.Running", 2)))
	w.run(time.Hour)
	w.Expect(w.oke.Calls("", "")).To(HaveLen(61))
	w.Expect(w.writes()).To(BeEquivalentTo(1))

	w.Expect(w.patch(obj, `{"spec":{"refreshInterval":"10m"}}`)).To(Succeed())
	w.Eventually(w.nextAlarm).Should(Equal(10 * time.Minute))
	w.Expect(w.reads(id)).To(Equal(62))
}

func TestAFailingServiceIsCalledOnceATryAndTheLastViewStands(t *testing.T) {
	t.Parallel()
	for reason, fault := range map[string]okeapi.Fault{
		"Error":                            {Status: http.StatusBadGateway, Code: "InternalServerError"},
		budget.ReasonThrottled:             {Status: http.StatusTooManyRequests, Code: "TooManyRequests", RetryAfter: "90"},
		v1alpha1.ReasonOCINotAuthenticated: {Status: http.StatusUnauthorized, Code: "NotAuthenticated"},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			obj, id := w.offer("a", 2)
			lift := w.oke.Inject(fault)
			w.run(time.Minute)
			w.Expect(w.await(obj, reason)).To(And(ContainSubstring(fault.Code), ContainSubstring("opc-request-id"), Not(ContainSubstring("\n"))))
			w.Expect(w.reads(id)).To(Equal(2), "the SDK does not retry")
			w.Expect(w.groups()).To(ConsistOf(id))
			w.Expect(w.instances(id)).To(HaveLen(2))
			if fault.RetryAfter != "" {
				w.Expect(w.increase(id, 1)).To(mention("held back"))
				w.run(89 * time.Second)
				w.Expect(w.reads(id)).To(Equal(2))
			}
			lift()
			w.run(time.Minute)
			w.await(obj, ready)
		})
	}
}

func TestTwoObjectsForOnePoolConflictAndRemovalLeavesTheCloudAlone(t *testing.T) {
	w := newWorld(t)
	first, id := w.offer("a", 2)
	second := w.object("b", id)
	second.Spec.MaxSize = 7
	w.Expect(w.client.Create(w.ctx, second)).To(Succeed())
	w.Expect(w.await(second, v1alpha1.ReasonDuplicateNodePool)).To(ContainSubstring(first.Name))
	w.Expect(w.ca.NodeGroups(w.ctx, &pb.Empty{})).To(HaveField("Groups", ConsistOf(HaveField("MaxSize", int32(100)))))

	w.Expect(w.client.Delete(w.ctx, first)).To(Succeed())
	w.await(second, ready)
	w.Expect(w.ca.NodeGroups(w.ctx, &pb.Empty{})).To(HaveField("Groups", ConsistOf(HaveField("MaxSize", int32(7)))))

	w.Expect(w.client.Delete(w.ctx, second)).To(Succeed())
	w.Eventually(w.groups).Should(BeEmpty())
	w.Expect(w.oke.Calls("", id)).To(HaveEach(HaveField("Operation", okeapi.GetNodePool)))

	w.offer("other", 0)
	inTime(w, func() error {
		_, err := w.ca.NodeGroupTargetSize(w.ctx, &pb.GroupRequest{Id: id})
		return err
	}).Should(mention("has no OKENodePool"), "its memory is freed")
}

func TestOfTwoObjectsForOnePoolOneIsStalledWhicheverComesFirst(t *testing.T) {
	w := newWorld(t)
	z, id := w.offer("z", 1)
	a := w.object("a", id) // if it is made in the same second, its name makes it the owner
	w.Expect(w.client.Create(w.ctx, a)).To(Succeed())
	owner, other := z, a
	if a.CreationTimestamp.Equal(&z.CreationTimestamp) {
		owner, other = a, z
	}
	w.await(other, v1alpha1.ReasonDuplicateNodePool)
	w.await(owner, ready)
}

func TestAPausedPoolIsNotScaled(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 1)
	w.annotate(obj, belay.AnnotationPaused, "true")
	w.Eventually(w.groups).Should(BeEmpty())
	w.Expect(w.increase(id, 1)).To(mention("paused"))
	w.annotate(obj, belay.AnnotationPaused, "false")
	w.Eventually(w.groups).Should(ConsistOf(id))
}

func TestAPoolsStateDecidesWhetherItIsOffered(t *testing.T) {
	w := newWorld(t)
	var offered []string
	for name, c := range map[string]struct{ state, reason string }{
		"a": {"CREATING", v1alpha1.ReasonNodePoolCreating},
		"b": {"FAILED", v1alpha1.ReasonNodePoolUnusable},
		"c": {"DELETING", v1alpha1.ReasonNodePoolDeleted},
		"d": {"NEEDS_ATTENTION", v1alpha1.ReasonNodePoolNeedsAttention},
		"e": {"UPDATING", ready},
	} {
		obj, id := w.add(name, 1, func(p *okeapi.Pool) { p.State = c.state })
		w.await(obj, c.reason)
		w.Expect(w.status(obj)().LifecycleState).To(Equal(c.state))
		if name >= "d" {
			offered = append(offered, id)
		}
	}
	w.Eventually(w.groups).Should(ConsistOf(offered))
}

func TestAMissingConfigurationIsAWait(t *testing.T) {
	w := newWorld(t, func(w *world) { w.Expect(os.Remove(w.opts.ConfigFile)).To(Succeed()) })
	obj, _ := w.add("a", 1)
	w.Expect(w.await(obj, v1alpha1.ReasonOCICredentialsUnusable)).To(ContainSubstring(w.opts.ConfigFile))
	w.Eventually(w.groups).Should(BeEmpty())
	w.Expect(okeapi.WriteConfig(w.opts.ConfigFile)).To(Succeed())
	w.run(time.Minute)
	w.await(obj, ready)
}

func TestABadSpecIsRefused(t *testing.T) {
	w := newWorld(t)
	obj, _ := w.add("a", 1)
	w.Expect(obj.Spec.RefreshInterval).To(Equal(&metav1.Duration{Duration: time.Minute}))
	for spec, want := range map[string]string{
		`{"nodePoolID":"ocid1.nodepool.oc1.phx.other"}`: "cannot be changed",
		`{"minSize":101}`:            "minSize must not be above maxSize",
		`{"minSize":-1}`:             "minSize",
		`{"refreshInterval":"0s"}`:   "at least 1s",
		`{"refreshInterval":"soon"}`: "at least 1s",
		`{"template":{"taints":[{"key":"a","effect":"Never"}]}}`: "effect must be",
		`{"template":{"capacity":{"cpu":"many"}}}`:               "capacity.cpu",
		// Stored, these could not be decoded, and that would stop the watch of every pool.
		`{"maxSize":2147483648}`:                       "less than or equal to 2147483647",
		`{"template":{"capacity":{"cpu":"1e1.5"}}}`:    "must be a quantity",
		`{"template":{"allocatable":{"cpu":"1e1.5"}}}`: "must be a quantity",
		`{"template":{"taints":[{"key":"a","effect":"NoSchedule","timeAdded":"2020-01-01t00:00:00z"}]}}`: "timeAdded",
	} {
		w.Expect(w.patch(obj, `{"spec":`+spec+`}`)).To(mention(want))
	}
	for _, id := range []string{"", "workers", "ocid1.cluster.oc1.phx.a", "ocid1.nodepool.oc1.phx.a/node/b"} {
		w.Expect(w.client.Create(w.ctx, w.object("bad", id))).To(mention("must be a node pool's OCID"))
	}
}
