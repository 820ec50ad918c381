package upgrade

import (
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/oke"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

func TestOKENodePools(t *testing.T) {
	t.Parallel()
	r := testbed.Restore(t, cp, format1+"oke.yaml")
	oracle := okeapi.Start(r.Clock.Now)
	t.Cleanup(oracle.Close)
	oracle.Load(testbed.ReadYAML[okeapi.State](r, format1+"oracle.yaml"))
	opts := oke.Options{Auth: oke.ConfigFile, ConfigFile: filepath.Join(t.TempDir(), "config"), Endpoint: oracle.URL, Transport: oracle.Transport()}
	r.Expect(okeapi.WriteConfig(opts.ConfigFile)).To(Succeed())
	pool := func(name string) *v1alpha1.OKENodePool {
		return testbed.Live[v1alpha1.OKENodePool](r, "OKENodePool/"+name)
	}
	id := func(name string) string { return pool(name).Spec.NodePoolID }

	t.Log("A cool-down lasts until its stored end, and no longer.")
	until := pool("cooling").Status.NextAttempt.Time
	oracle.Edit(id("cooling"), func(p *okeapi.Pool) { p.Gone = false })
	r.Clock.Freeze().Advance(until.Sub(r.Clock.Now()) - time.Second)
	_, stop := start(t, r, oke.Setup, opts)
	r.Eventually(oracle.Calls).WithArguments(okeapi.GetNodePool, id("ready")).ShouldNot(BeEmpty())
	r.StayAsStored("OKENodePool/cooling", "OKENodePool/ready", "OKENodePool/stalled", "OKENodePool/resizing")
	r.Expect(oracle.Calls("", id("cooling"))).To(BeEmpty())
	r.Expect(oracle.Calls("", id("paused"))).To(BeEmpty())
	r.Clock.Advance(2 * time.Second)
	r.Become("Ready", "OKENodePool/cooling")

	t.Log("A stored work request is followed to its end, and not sent again.")
	r.Expect(pool("resizing").Status.WorkRequests).To(HaveLen(1))
	oracle.Settle(id("resizing"))
	r.Eventually(func() v1alpha1.OKENodePoolStatus {
		r.Clock.Advance(time.Second)
		return pool("resizing").Status
	}).Should(And(HaveField("WorkRequests", BeEmpty()), HaveField("Nodes.Running", 3)))
	r.Expect(oracle.Calls(okeapi.GetWorkRequest, id("resizing"))).NotTo(BeEmpty())
	r.Expect(oracle.Calls(okeapi.UpdateNodePool, "")).To(BeEmpty())
	stop()

	t.Log("A stall ends with its cause, and waits keep their clocks.")
	r.At(testbed.Outage)
	start(t, r, oke.Setup, opts)
	r.Remove("OKENodePool/ready")
	r.Become("Ready", "OKENodePool/stalled")
	r.PassDeadline("NodesFailing", "OKENodePool")
	r.Resume("NodesFailing", "OKENodePool")
	for _, name := range []string{"waiting", "overdue", "paused"} {
		oracle.Edit(id(name), func(p *okeapi.Pool) { p.Resize(1) })
		oracle.Settle(id(name))
	}
	r.End("Ready", "OKENodePool/waiting", "OKENodePool/overdue", "OKENodePool/paused")
}
