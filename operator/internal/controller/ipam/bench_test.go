//go:build unix

package ipam_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
)

// BenchmarkBacklog serves a backlog of claims with a bare client and with the controller.
func BenchmarkBacklog(b *testing.B) {
	for _, n := range []int{1000, 5000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			bare, ours := &entrant{claims: n, serve: serveBare}, &entrant{claims: n, serve: serveController}
			contest(b, bare, ours)
			rounds := float64(b.N)
			b.ReportMetric(float64(ours.claimWrites.Load())/rounds/float64(n), "writes/claim")
			b.ReportMetric(float64(ours.poolWrites.Load())/rounds, "pool-writes")
			report := func(name string, ours, bare float64) {
				b.ReportMetric(ours/rounds, name+"-s")
				b.ReportMetric(bare/rounds, name+"-bare-s")
				b.ReportMetric(ours/bare, name+"-ratio")
			}
			report("time", ours.wall, bare.wall)
			report("cpu", ours.cpu, bare.cpu)
			report("server-cpu", ours.serverCPU, bare.serverCPU)
		})
	}
}

// BenchmarkGrowth compares the controller's time for one claim in a large backlog with that in a smaller one.
func BenchmarkGrowth(b *testing.B) {
	// With a much smaller one, a write would time out while it is held between turns.
	small, large := &entrant{claims: 5000, serve: serveController}, &entrant{claims: 20_000, serve: serveController}
	contest(b, small, large)
	each := func(e *entrant) float64 { return 1000 * e.wall / float64(b.N*e.claims) }
	b.ReportMetric(each(small), "small-ms/claim")
	b.ReportMetric(each(large), "large-ms/claim")
	b.ReportMetric(each(large)/each(small), "ratio")
}

// An entrant is a way to serve a backlog, and what that has cost in all rounds.
type entrant struct {
	claims int
	serve  func(*world, *rest.Config, *v1alpha1.IPPool)

	wall, cpu, serverCPU    float64
	claimWrites, poolWrites atomic.Int64
}

// contest gives each entrant a new control plane in each round. The speed of a shared machine drifts by half within
// a minute, so they take turns of a second, and the turn is always that of the one with the least share served.
func contest(b *testing.B, entrants ...*entrant) {
	for b.Loop() {
		var sides []*side
		for _, e := range entrants {
			sides = append(sides, newSide(b, e))
		}
		// The server's metrics are costly to render, so they are read only twice. All sides span the same time.
		for _, s := range sides {
			s.serverCPU -= serverCPUSeconds(s.world)
		}
		runtime.GC()
		byShare := func(a, b *side) int { return cmp.Compare(a.share(), b.share()) }
		for s := sides[0]; s.share() < 1; s = slices.MinFunc(sides, byShare) {
			s.takeTurn()
		}
		var times []float64
		for _, s := range sides {
			s.serverCPU += serverCPUSeconds(s.world)
			s.wall += s.took.Seconds()
			times = append(times, s.took.Seconds())
		}
		b.Logf("this round took %.1f s", times)
		for _, s := range sides {
			s.finish()
		}
	}
	b.ReportMetric(0, "ns/op")
}

// A side is an entrant's backlog in one round.
type side struct {
	*world
	*entrant
	begin func()
	took  time.Duration
	// between is locked between turns, and holds back every write.
	between sync.RWMutex
	served  atomic.Int64
	// These are closed once the first claim, and the last, is served.
	started, done chan struct{}
}

func newSide(b *testing.B, e *entrant) *side {
	g := NewWithT(b)
	crds, err := capi.CRDs(b.Context())
	g.Expect(err).NotTo(HaveOccurred())
	fresh, err := belaytest.Start(b.Context(), belaytest.Options{CRDPaths: []string{ourCRDs}, CRDs: crds})
	g.Expect(err).NotTo(HaveOccurred())
	s := &side{world: newCluster(b, fresh), entrant: e, started: make(chan struct{}), done: make(chan struct{})}
	pool := ipPool(s.ns, "pool", "10.0.0.0/16")
	pool.Finalizers = []string{"belay.dev/ippool-in-use"} // as after any earlier run of the controller
	s.create(pool)
	s.manyClaims(s.claims, pool)
	s.tap.Intercept(s.count)
	s.begin = sync.OnceFunc(func() { s.serve(s.world, s.tap.Wrap(s.config), pool) })
	s.between.Lock()
	return s
}

func (s *side) count(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
	if !call.Writes() {
		return send()
	}
	s.between.RLock()
	defer s.between.RUnlock()
	resp, err := send()
	if call.Resource == "ippools" {
		s.poolWrites.Add(1)
		return resp, err
	}
	s.claimWrites.Add(1)
	if err == nil && resp.StatusCode == http.StatusOK && call.Subresource == "status" {
		switch s.served.Add(1) {
		case 1:
			close(s.started)
		case int64(s.claims):
			close(s.done)
		}
	}
	return resp, err
}

func (s *side) share() float64 { return float64(s.served.Load()) / float64(s.claims) }

func (s *side) takeTurn() {
	s.cpu -= cpuSeconds(s.WithT)
	began := time.Now()
	s.between.Unlock()
	s.begin()
	<-s.started // so the first turn has all the listing, which nothing holds back
	select {
	case <-time.After(time.Second):
	case <-s.done:
	}
	s.between.Lock()
	s.took += time.Since(began)
	time.Sleep(200 * time.Millisecond) // the last events and collections of this turn are not the other side's to pay for
	s.cpu += cpuSeconds(s.WithT)
}

func (s *side) finish() {
	s.between.Unlock()
	s.stop()
	var addresses ipamv1.IPAddressList
	s.Expect(s.client.List(s.ctx, &addresses)).To(Succeed())
	distinct := map[string]bool{}
	for _, address := range addresses.Items {
		distinct[address.Spec.Address] = true
	}
	s.Expect(len(distinct)).To(Equal(len(addresses.Items)), "an address was handed out twice")
	s.Expect(len(distinct)).To(Equal(s.claims), "some status writes were of failures")
	s.Expect(s.cp.Stop()).To(Succeed())
}

func serveController(w *world, config *rest.Config, _ *v1alpha1.IPPool) {
	w.stop = w.cp.ManagerAs(w.t, config, ctrl.Options{Scheme: scheme}, func(mgr ctrl.Manager) error { return ipam.Setup(mgr, ipam.Options{}) })
}

func (w *world) manyClaims(n int, pool *v1alpha1.IPPool) {
	w.Expect(testbed.Repeat(n, func(i int) error {
		return w.client.Create(w.ctx, capi.Claim(w.ns, fmt.Sprint("claim-", i), "IPPool", pool.Name))
	})).To(Succeed())
}

// BenchmarkWebhooks times, at the client, the refusal to delete a pool with claims, and an edit that adds to it.
func BenchmarkWebhooks(b *testing.B) {
	testbed.Sizes(b, 1000, func(b *testing.B, n int) {
		w := newCluster(b, cp)
		w.startWithWebhooks()
		pool := ipPool(w.ns, "pool", "10.0.0.0/17")
		pool.Labels = w.labels()
		w.create(pool)
		w.manyClaims(n, pool)
		w.Eventually(func() (*v1alpha1.IPAddressCounts, error) { err := w.get(pool); return pool.Status.IPAddresses, err }, time.Hour, time.Second).
			Should(And(Not(BeNil()), HaveField("Used", BeEquivalentTo(n))))
		b.Run("delete", func(b *testing.B) {
			for b.Loop() {
				NewWithT(b).Expect(w.client.Delete(w.ctx, pool, client.DryRunAll)).To(MatchError(ContainSubstring("in use by %d objects", n)))
			}
		})
		b.Run("edit", func(b *testing.B) {
			grow := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"addresses":["10.0.0.0/16"]}}`))
			for b.Loop() {
				NewWithT(b).Expect(w.client.Patch(w.ctx, pool, grow, client.DryRunAll)).To(Succeed())
			}
		})
	})
}

// serveBare lists the claims, and makes only the three writes that the contract needs. It watches nothing.
func serveBare(w *world, config *rest.Config, pool *v1alpha1.IPPool) {
	c, err := client.New(config, client.Options{Scheme: scheme})
	w.Expect(err).NotTo(HaveOccurred())
	var claims ipamv1.IPAddressClaimList
	w.Expect(c.List(w.ctx, &claims)).To(Succeed())
	serve := func(i int) error {
		ctx, cl := w.ctx, &claims.Items[i]
		patch := client.MergeFrom(cl.DeepCopy())
		cl.Finalizers = []string{"belay.dev/release-address"}
		if err := c.Patch(ctx, cl, patch); err != nil {
			return err
		}
		address := handMade(cl, netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}).String())
		address.Spec.Gateway, address.Finalizers = pool.Spec.Gateway, []string{"belay.dev/protect-address"}
		address.OwnerReferences = []metav1.OwnerReference{
			*metav1.NewControllerRef(cl, ipamv1.GroupVersion.WithKind("IPAddressClaim")),
			{APIVersion: v1alpha1.GroupVersion.String(), Kind: "IPPool", Name: pool.Name, UID: pool.UID, Controller: new(false), BlockOwnerDeletion: new(true)},
		}
		if err := c.Create(ctx, address); err != nil {
			return err
		}
		patch = client.MergeFrom(cl.DeepCopy())
		cl.Status.AddressRef.Name = address.Name
		meta.SetStatusCondition(&cl.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", ObservedGeneration: 1})
		return c.Status().Patch(ctx, cl, patch)
	}
	var running sync.WaitGroup
	running.Go(func() { utilruntime.Must(testbed.Repeat(len(claims.Items), serve)) })
	w.stop = running.Wait
}

func cpuSeconds(g *WithT) float64 {
	var usage syscall.Rusage
	g.Expect(syscall.Getrusage(syscall.RUSAGE_SELF, &usage)).To(Succeed())
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func serverCPUSeconds(w *world) float64 {
	server, err := discovery.NewDiscoveryClientForConfig(w.cp.Config)
	w.Expect(err).NotTo(HaveOccurred())
	metrics, err := server.RESTClient().Get().AbsPath("/metrics").DoRaw(w.ctx)
	w.Expect(err).NotTo(HaveOccurred())
	_, value, _ := strings.Cut(string(metrics), "\nprocess_cpu_seconds_total ")
	var seconds float64
	_, err = fmt.Sscan(value, &seconds)
	w.Expect(err).NotTo(HaveOccurred())
	return seconds
}
