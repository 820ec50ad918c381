package node_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

// follow calls f with each change to a list from now on, until stop returns.
func follow[T client.Object](w *world, list client.ObjectList, f func(obj T, gone bool), opts ...client.ListOption) (stop func()) {
	w.Expect(w.API.List(w.ctx, list, opts...)).To(Succeed())
	// The server ends a watch that falls behind.
	watcher, err := watchtools.NewRetryWatcherWithContext(w.ctx, list.GetResourceVersion(), &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return w.API.Watch(ctx, list, append([]client.ListOption{&client.ListOptions{Raw: &from}}, opts...)...)
		},
	})
	w.Expect(err).NotTo(HaveOccurred())
	var running sync.WaitGroup
	running.Go(func() {
		for event := range watcher.ResultChan() {
			if obj, ok := event.Object.(T); ok {
				f(obj, event.Type == watch.Deleted)
			}
		}
	})
	return func() {
		watcher.Stop()
		running.Wait()
	}
}

// loaded returns a Node with pods of an app of its own.
func (w *world) loaded(app string, pods int, edits ...func(*corev1.Pod)) *corev1.Node {
	n := w.node(app)
	for i := range pods {
		w.pod(n, fmt.Sprint(app, "-", i), app, edits...)
	}
	return n
}

// timeRetirement runs from the request that creates it until a watch shows it Ready.
func (w *world) timeRetirement(n *corev1.Node) time.Duration {
	ret := w.retirement(n)
	ret.Name = n.Name
	ready := make(chan time.Time, 1)
	done := sync.OnceFunc(func() { ready <- time.Now() })
	defer follow(w, &v1alpha1.NodeRetirementList{}, func(ret *retirement, _ bool) {
		if state(ret.Status) == "Ready" {
			done()
		}
	}, client.MatchingFields{"metadata.name": ret.Name})()
	start := time.Now()
	testbed.Create(w, ret)
	var end time.Time
	w.Eventually(ready).Should(Receive(&end))
	w.Expect(testbed.Read(w, ret).Status.Drain).To(Equal(v1alpha1.DrainDone))
	return end.Sub(start)
}

func (w *world) timeKubectl(n *corev1.Node) time.Duration {
	dir := w.t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	w.Expect(os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())
	start := time.Now()
	out, err := exec.CommandContext(w.ctx, cp.Kubectl(), "--kubeconfig="+kubeconfig, "--cache-dir="+dir, "drain", n.Name, "--timeout=5m").CombinedOutput()
	w.Expect(err).NotTo(HaveOccurred(), "%s", out)
	return time.Since(start)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// compare drains like Nodes with the controller and with kubectl, in turn, and reports the medians.
func compare(b *testing.B, load func(w *world, app string) *corev1.Node, ours func(*world, *corev1.Node) time.Duration) {
	w := newWorld(b)
	w.timeRetirement(w.loaded("warm", 1)) // starts the watches
	var controller, kubectl []time.Duration
	for b.Loop() {
		controller = append(controller, ours(w, load(w, fmt.Sprint("belay", len(controller)))))
		kubectl = append(kubectl, w.timeKubectl(load(w, fmt.Sprint("kubectl", len(kubectl)))))
	}
	b.Log("belay", controller, "kubectl", kubectl)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(testbed.Median(controller).Seconds(), "belay-s")
	b.ReportMetric(testbed.Median(kubectl).Seconds(), "kubectl-s")
	b.ReportMetric(testbed.Median(kubectl).Seconds()/testbed.Median(controller).Seconds(), "times-faster")
}

func BenchmarkDrainUnderABudget(b *testing.B) {
	const pods = 10
	var reactions []time.Duration
	compare(b, func(w *world, app string) *corev1.Node {
		n := w.loaded(app, pods, func(pod *corev1.Pod) { pod.Annotations[fleet.ReplaceAfter] = "500ms" })
		pdb := w.budget(app, app, pods-1)
		w.Eventually(func() int32 { return testbed.Read(w, pdb).Status.DisruptionsAllowed }).Should(BeEquivalentTo(1))
		return n
	}, func(w *world, n *corev1.Node) time.Duration {
		var freed, evicted []time.Time
		app := strings.TrimPrefix(n.Name, w.ns+"-")
		allowed, seen := true, map[string]bool{}
		stopBudget := follow(w, &policyv1.PodDisruptionBudgetList{}, func(pdb *budget, _ bool) {
			was := allowed
			if allowed = pdb.Status.DisruptionsAllowed > 0; allowed && !was {
				freed = append(freed, time.Now())
			}
		}, client.InNamespace(w.ns), client.MatchingFields{"metadata.name": app})
		stopPods := follow(w, &corev1.PodList{}, func(pod *corev1.Pod, _ bool) {
			if pod.DeletionTimestamp != nil && !seen[pod.Name] {
				seen[pod.Name], evicted = true, append(evicted, time.Now())
			}
		}, client.MatchingFields{"spec.nodeName": n.Name})
		took := w.timeRetirement(n)
		stopBudget()
		stopPods()
		w.Expect(evicted).To(HaveLen(pods))
		w.Expect(freed).To(HaveLen(pods - 1))
		for i, at := range freed {
			reactions = append(reactions, evicted[i+1].Sub(at))
		}
		return took
	})
	b.ReportMetric(ms(testbed.Median(reactions)), "reaction-ms")
}

func BenchmarkDrainOfPods(b *testing.B) {
	testbed.Sizes(b, 100, func(b *testing.B, pods int) {
		compare(b, func(w *world, app string) *corev1.Node { return w.loaded(app, pods) }, (*world).timeRetirement)
	})
}

// BenchmarkDeadCluster has 200 retirements at once on a cluster that accepts connections and never answers.
// A timeout's lateness runs from the stage's stored start plus the timeout, until a watch shows its effect.
func BenchmarkDeadCluster(b *testing.B) {
	other := secondControlPlane(b)
	b.Run("FromTheStart", func(b *testing.B) { deadCluster(b, newCluster(b, other), other, false) })
	b.Run("AfterPinning", func(b *testing.B) { deadCluster(b, newCluster(b, other), other, true) })
}

func deadCluster(b *testing.B, far *world, other *belaytest.ControlPlane, pinned bool) {
	const stuck = 200
	timeouts := map[string]time.Duration{"FindingNode": 20 * time.Second}
	if pinned {
		timeouts = map[string]time.Duration{"DrainingNode": 30 * time.Second, "WaitingForVolumeDetach": 10 * time.Second, "DeletingNode": 10 * time.Second}
	}
	w := newWorldWith(b, stuck)
	nodes := 0
	healthy := func() (times []time.Duration) {
		for range 7 {
			nodes++
			times = append(times, w.timeRetirement(w.loaded(fmt.Sprint("healthy", nodes), 10)))
		}
		return times
	}
	var usual, crowded, late []time.Duration
	for b.Loop() {
		usual = append(usual, healthy()...)
		l, secret := w.linkTo(other), fmt.Sprint("far", nodes)
		w.secret(secret, w.kubeconfig(other, far.ns, l))

		var mu sync.Mutex
		began, met := map[[2]string]time.Time{}, map[[2]string]time.Duration{}
		stop := follow(w, &v1alpha1.NodeRetirementList{}, func(ret *retirement, gone bool) {
			mu.Lock()
			defer mu.Unlock()
			progress := condition(ret.Status, belay.ConditionProgress)
			for stage, timeout := range timeouts {
				key := [2]string{ret.Name, stage}
				_, done := met[key]
				if start, ok := began[key]; ok && !done && (gone || progress.Reason != stage || strings.HasPrefix(state(ret.Status), "Stalled")) {
					met[key] = time.Since(start.Add(timeout))
				} else if !ok && progress.Reason == stage && ret.Spec.KubeconfigSecretRef != nil {
					began[key] = progress.LastTransitionTime.Time
				}
			}
		})
		count := func() (started, ended int) {
			mu.Lock()
			defer mu.Unlock()
			return len(began), len(met)
		}

		l.cut.Store(!pinned)
		var standing []*retirement
		for i := range stuck {
			n := far.node(fmt.Sprint(secret, "-", i))
			if !pinned {
				w.retire(n, w.through(secret), drainFor(timeouts["FindingNode"], v1alpha1.DrainTimeoutHold))
				continue
			}
			standing = append(standing, w.retire(n, w.through(secret), onDelete, deleting, drainFor(timeouts["DrainingNode"], v1alpha1.DrainTimeoutContinue),
				func(ret *retirement) {
					ret.Spec.VolumeDetachTimeout = &metav1.Duration{Duration: timeouts["WaitingForVolumeDetach"]}
				}))
		}
		for _, ret := range standing {
			w.reaches(ret, "Ready")
		}
		l.cut.Store(true)
		for _, ret := range standing {
			w.Delete(ret)
		}
		w.Eventually(func() int { started, _ := count(); return started }).Should(BeNumerically(">=", stuck))
		crowded = append(crowded, healthy()...)
		w.Eventually(func() int { _, ended := count(); return ended }, "3m").Should(Equal(stuck * len(timeouts)))
		stop()
		for _, lateness := range met {
			late = append(late, lateness)
		}
	}
	w.Expect(slices.Min(late)).To(BeNumerically(">=", 0), "a timeout came early")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(testbed.Median(usual)), "usual-ms")
	b.ReportMetric(testbed.Median(crowded).Seconds()/testbed.Median(usual).Seconds(), "times-slower")
	b.ReportMetric(ms(testbed.Median(late)), "median-late-ms")
	b.ReportMetric(ms(slices.Max(late)), "max-late-ms")
}
