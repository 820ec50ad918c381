package node_test

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A link is a loopback proxy to a control plane. Once cut, it accepts connections and never answers.
type link struct {
	address string
	cut     atomic.Bool
	open    atomic.Int64
}

func (w *world) linkTo(target *belaytest.ControlPlane) *link {
	server, err := url.Parse(target.Config.Host)
	w.Expect(err).NotTo(HaveOccurred())
	listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", "127.0.0.1:0")
	w.Expect(err).NotTo(HaveOccurred())
	l := &link{address: listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			running.Go(func() { w.relay(l, near, server.Host) })
		}
	})
	w.t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return l
}

func (w *world) relay(l *link, near net.Conn, server string) {
	l.open.Add(1)
	defer l.open.Add(-1)
	defer near.Close()
	far, err := new(net.Dialer).DialContext(w.ctx, "tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	ended := make(chan struct{}, 2)
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			_, _ = io.Copy(lossy{to, l}, from)
			if from == near || !l.cut.Load() {
				ended <- struct{}{}
			}
		}()
	}
	select {
	case <-ended:
	case <-w.ctx.Done():
	}
}

type lossy struct {
	to   io.Writer
	link *link
}

func (w lossy) Write(p []byte) (int, error) {
	if w.link.cut.Load() {
		return len(p), nil
	}
	return w.to.Write(p)
}

// kubeconfig is a user's, through a link.
func (w *world) kubeconfig(target *belaytest.ControlPlane, user string, l *link, edits ...func(*clientcmdapi.AuthInfo)) map[string][]byte {
	data, err := target.UserKubeconfig(user)
	w.Expect(err).NotTo(HaveOccurred())
	config, err := clientcmd.Load(data)
	w.Expect(err).NotTo(HaveOccurred())
	current := config.Contexts[config.CurrentContext]
	config.Clusters[current.Cluster].Server = "https://" + l.address
	for _, edit := range edits {
		edit(config.AuthInfos[current.AuthInfo])
	}
	data, err = clientcmd.Write(*config)
	w.Expect(err).NotTo(HaveOccurred())
	return map[string][]byte{"value": data}
}

func (w *world) secret(name string, data map[string][]byte) *corev1.Secret {
	return testbed.Create(w, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: name}, Type: "cluster.x-k8s.io/secret", Data: data})
}

func (w *world) through(secret string) func(*retirement) {
	return func(ret *retirement) {
		ret.Spec.KubeconfigSecretRef = &v1alpha1.KubeconfigSecretRef{Namespace: w.ns, Name: secret}
	}
}

func secondControlPlane(t testing.TB) *belaytest.ControlPlane {
	g := NewWithT(t)
	other, err := belaytest.Start(t.Context(), belaytest.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(other.Stop()).To(Succeed()) })
	return other
}

func TestRemoteClusters(t *testing.T) {
	t.Parallel()
	other := secondControlPlane(t)

	t.Run("the kubeconfig is awaited, checked and followed", func(t *testing.T) {
		w, far := newWorld(t), newCluster(t, other)
		n := far.node("a")
		pod, l := far.pod(n, "web", "web", stuck), w.linkTo(other)
		ret := w.retire(n, deleting, w.through("far"))
		w.Expect(message(w.reaches(ret, "Waiting NotFound"))).To(ContainSubstring("secrets/%s/far", w.ns))
		secret := w.secret("far", w.kubeconfig(other, far.ns, l, func(user *clientcmdapi.AuthInfo) {
			user.Exec = &clientcmdapi.ExecConfig{Command: "no-such-plugin", APIVersion: "client.authentication.k8s.io/v1"}
		}))
		w.Expect(message(w.reaches(ret, "Stalled InvalidKubeconfig"))).To(ContainSubstring("exec plugin"))
		rotate := func(data map[string][]byte) {
			testbed.Update(w, secret, func(s *corev1.Secret) { s.Data = data })
			w.clock.Advance(10 * time.Second) // refills the allowance of a failing object
		}
		rotate(w.kubeconfig(other, "nobody", l))
		w.reaches(ret, "Waiting Forbidden")
		rotate(w.kubeconfig(other, far.ns, l))
		w.reaches(ret, "Waiting DrainingNode")
		far.Eventually(func() *metav1.Time { return testbed.Read(far, pod).DeletionTimestamp }).ShouldNot(BeNil())

		rotate(w.kubeconfig(cp, w.ns, w.linkTo(cp)))
		w.reaches(ret, "Stalled ClusterChanged")
		rotate(w.kubeconfig(other, far.ns, l))
		w.reaches(ret, "Waiting DrainingNode")

		far.finishDeleting(pod)
		w.Expect(w.reaches(ret, "Ready").Node).To(Equal(v1alpha1.NodeDeleted))
		w.Expect(far.present(n)).To(BeFalse())
		w.Eventually(func() int64 {
			w.clock.Advance(time.Minute)
			return l.open.Load()
		}).Should(BeZero(), "a finished retirement keeps no connection")
	})

	// No disruption controller runs there, so every budget lags, and the Retry-After is the server's own.
	t.Run("a budget that really lags is not slept on", func(t *testing.T) {
		w, far := newWorld(t), newCluster(t, other)
		w.secret("far", w.kubeconfig(other, far.ns, w.linkTo(other)))
		n := far.node("a")
		far.pod(n, "db", "db")
		everything := testbed.Create(far, &budget{ObjectMeta: metav1.ObjectMeta{Namespace: far.ns, Name: "all"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}})
		ret := w.retire(n, w.through("far"))
		w.Expect(w.reaches(ret, "Waiting DrainingNode").BlockingPods).To(ConsistOf(
			And(HaveField("DisruptionBudgets", ConsistOf("all")), HaveField("Cause", ContainSubstring("still being processed")))))
		far.SetStatus(everything, `{"observedGeneration":1,"disruptionsAllowed":1,"currentHealthy":1}`)
		w.reaches(ret, "Ready")
	})

	t.Run("Continue deletes no machine for want of access", func(t *testing.T) {
		w, far := newWorld(t), newCluster(t, other)
		n, l := far.node("a"), w.linkTo(other)
		pod := far.pod(n, "web", "web")
		machine, ofMachine := w.machine()
		ret := w.retire(n, ofMachine, w.through("far"), drainFor(time.Minute, v1alpha1.DrainTimeoutContinue), annotated(preDrain))
		holds := func(stage, cause string) {
			t.Helper()
			w.Eventually(func() string {
				w.clock.Advance(time.Minute)
				s := testbed.Read(w, ret).Status
				return condition(s, belay.ConditionProgress).Reason + " " + state(s) + " " + message(s)
			}).WithPolling(100 * time.Millisecond).Should(And(HavePrefix(stage+" Stalled"), ContainSubstring(cause)))
			w.clock.Advance(time.Hour)
			w.Consistently(func() metav1.Condition { return condition(testbed.Read(w, ret).Status, belay.ConditionAbandoned) }).Should(BeZero())
			w.untouched(machine)
		}
		holds("FindingNode", "not found")
		secret := w.secret("far", nil)
		holds("FindingNode", "has nothing under the key")
		rotate := func(data map[string][]byte) { testbed.Update(w, secret, func(s *corev1.Secret) { s.Data = data }) }
		rotate(w.kubeconfig(other, "nobody", l))
		holds("FindingNode", "Forbidden")
		rotate(w.kubeconfig(other, far.ns, l, func(user *clientcmdapi.AuthInfo) { *user = clientcmdapi.AuthInfo{Token: "expired"} }))
		holds("FindingNode", "Unauthorized")
		rotate(w.kubeconfig(cp, w.ns, l))
		holds("FindingNode", "certificate")

		rotate(w.kubeconfig(other, far.ns, w.linkTo(other)))
		w.clock.Advance(time.Hour)
		w.Eventually(func() string { return message(testbed.Read(w, ret).Status) }).Should(ContainSubstring(preDrain))
		w.Delete(secret)
		testbed.Update(w, ret, without(preDrain))
		holds("DrainingNode", "not found")
		far.untouched(n, pod)

		testbed.Update(w, ret, func(ret *retirement) {
			ret.Annotations = map[string]string{belay.AnnotationAbandon: "DrainingNode,WaitingForVolumeDetach"}
		})
		w.goes(machine)
	})

	t.Run("a standing retirement waits for access before its drain, unless the machine is gone", func(t *testing.T) {
		w, far := newWorld(t), newCluster(t, other)
		secret := w.secret("far", w.kubeconfig(other, far.ns, w.linkTo(other)))
		machine, ofMachine := w.machine()
		ret := w.retire(far.node("a"), onDelete, ofMachine, w.through("far"), drainFor(time.Minute, v1alpha1.DrainTimeoutContinue))
		w.reaches(ret, "Ready")
		w.Delete(secret)
		w.reaches(ret, "Waiting NotFound")
		w.Delete(ret)
		w.Eventually(func() string { return condition(testbed.Read(w, ret).Status, belay.ConditionProgress).Reason }).Should(Equal("FindingNode"))
		w.clock.Advance(time.Hour)
		w.reaches(ret, "Stalled NotFound")
		w.untouched(machine)

		w.Delete(machine)
		w.Eventually(func() bool {
			w.clock.Advance(10 * time.Second)
			return w.present(ret)
		}).Should(BeFalse())
	})

	t.Run("timeouts are met once the cluster is dead", func(t *testing.T) {
		w, far := newWorldWith(t, 1), newCluster(t, other)
		l := w.linkTo(other)
		w.secret("far", w.kubeconfig(other, far.ns, l))
		w.secret("same", w.kubeconfig(other, far.ns, w.linkTo(other)))
		a, b := far.node("a"), far.node("b")
		far.pod(a, "web", "web", stuck)
		dying := w.retire(a, deleting, w.through("far"), drainFor(time.Hour, v1alpha1.DrainTimeoutContinue), func(ret *retirement) {
			ret.Spec.VolumeDetachTimeout, ret.Spec.NodeDeletionTimeout = &metav1.Duration{Duration: time.Second}, &metav1.Duration{Duration: time.Second}
		})
		w.Eventually(func() []v1alpha1.BlockingPod { return testbed.Read(w, dying).Status.BlockingPods }).Should(HaveLen(1))
		queued := w.retire(b, w.through("same"))
		w.reaches(queued, "Waiting WaitingForDrainSlot") // the cluster counts, not the Secret

		l.cut.Store(true)
		var unpinned []*retirement
		for range 12 {
			unpinned = append(unpinned, w.retire(b, w.through("far"), drainFor(time.Second, v1alpha1.DrainTimeoutHold)))
		}
		for _, ret := range unpinned {
			w.Eventually(func() string { return state(testbed.Read(w, ret).Status) }).Should(HavePrefix("Stalled"))
			w.Delete(ret)
			w.goes(ret)
		}

		w.clock.Advance(time.Hour + time.Minute)
		s := w.reaches(dying, "Ready")
		w.Expect(s).To(And(HaveField("Drain", v1alpha1.DrainIncomplete), HaveField("Node", v1alpha1.NodeLeft)))
		w.Expect(condition(s, belay.ConditionAbandoned).Message).To(ContainSubstring(l.address))
		w.Eventually(w.events(dying, "Warning", "FailedDeleteNode")).Should(ConsistOf(ContainSubstring("reaching the cluster at")))
		w.reaches(queued, "Ready")
	})
}

// The holder's status is written as it would stand had its cluster died in the middle of the drain.
func TestADeadClusterHoldsNoOtherClustersSlot(t *testing.T) {
	w := newWorldWith(t, 1)
	l := w.linkTo(cp)
	l.cut.Store(true)
	w.secret("dead", w.kubeconfig(cp, w.ns, l))
	w.stop()
	holder := w.retire(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "far"}}, w.through("dead"))
	w.SetStatus(holder, `{"clusterID":"far","nodeUID":"1","node":"Found","drain":"Draining","drainStartTime":"2020-01-01T00:00:00Z"}`)
	w.start()
	w.reaches(w.retire(w.node("a")), "Ready")
	w.Expect(testbed.Read(w, holder).Status.Drain).To(Equal(v1alpha1.DrainRunning))
}
