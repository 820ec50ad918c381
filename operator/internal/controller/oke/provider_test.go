package oke_test

import (
	"crypto/tls"
	"net/http"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/oke"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

func TestReadsComeFromMemory(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 0, func(p *okeapi.Pool) {
		for _, state := range []string{"ACTIVE", "CREATING", "UPDATING", "DELETING", "DELETED", "FAILING", "INACTIVE"} {
			p.Nodes = append(p.Nodes, okeapi.Node{ID: state, State: state})
		}
		p.Nodes = append(p.Nodes, okeapi.Node{ID: "quota", State: "FAILING", ErrorCode: "QuotaExceeded"}, okeapi.Node{ID: "other", State: "ACTIVE", ErrorCode: "InternalError"})
	})
	var told []string
	for _, instance := range w.instances(id) {
		told = append(told, instance.GetId()+" "+instance.GetStatus().GetState().String())
	}
	w.Expect(told).To(HaveExactElements("ACTIVE RUNNING", "CREATING CREATING", "UPDATING CREATING", "DELETING DELETING", "FAILING RUNNING", "INACTIVE RUNNING", "quota CREATING", "other CREATING"))
	w.Expect(w.instances(id)[6:]).To(HaveExactElements(HaveField("Status.ErrorInfo.Class", int32(1)), HaveField("Status.ErrorInfo.Class", int32(99))))
	w.Expect(*w.status(obj)().Nodes).To(Equal(v1alpha1.OKENodeCounts{Running: 1, Creating: 2, Deleting: 1, Failed: 2, Inactive: 2}))

	annotated := map[string]string{"oci.oraclecloud.com/node-pool-id": id}
	for node, want := range map[*pb.Node]string{
		{ProviderId: "ACTIVE"}:                      id,
		{ProviderId: "oci://ACTIVE"}:                id,
		{ProviderId: "new", Annotations: annotated}: id,
		{ProviderId: "DELETED"}:                     "",
		{}:                                          "",
		{ProviderId: "ocid1.virtualnode.oc1.phx.a", Annotations: annotated}:                             "",
		{ProviderId: "ACTIVE", Labels: map[string]string{"oci.oraclecloud.com/node.info.byon": "true"}}: "",
	} {
		w.Expect(w.groupOf(node)).To(Equal(want), "%v", node)
	}
	w.Expect(w.ca.GPULabel(w.ctx, &pb.Empty{})).To(HaveField("Label", "nvidia.com/gpu"))
	w.Expect(w.ca.GetAvailableGPUTypes(w.ctx, &pb.Empty{})).To(HaveField("Types", BeEmpty()))
	w.Expect(w.ca.Cleanup(w.ctx, &pb.Empty{})).NotTo(BeNil())
	w.Expect(w.ca.NodeGroupGetOptions(w.ctx, &pb.Empty{})).NotTo(BeNil())
	w.Expect(w.oke.Calls("", "")).To(HaveLen(1))
}

func (w *world) template(id string) *corev1.Node {
	res, err := w.ca.NodeGroupTemplateNodeInfo(w.ctx, &pb.GroupRequest{Id: id})
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(res.GetEmbeddedNode()).To(Equal(res.GetNode()))
	var node corev1.Node
	w.Expect(node.Unmarshal(res.GetNode())).To(Succeed())
	return &node
}

func amounts(list corev1.ResourceList) map[string]string {
	texts := map[string]string{}
	for name, quantity := range list {
		texts[string(name)] = quantity.String()
	}
	return texts
}

func fixedShape(name string) func(*okeapi.Pool) {
	return func(p *okeapi.Pool) { p.Shape, p.OCPUs, p.MemoryGB = name, 0, 0 }
}

func TestAnEmptyPoolHasATemplate(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("arm", 0, func(p *okeapi.Pool) {
		p.Shape, p.Labels, p.KubeletArgs = "VM.Standard.A1.Flex", map[string]string{"team": "a"}, "--v=2 --register-with-taints=team=a:NoSchedule"
		p.Tags = map[string]string{"cluster-autoscaler/node-ephemeral-storage": "40Gi"}
	})
	node := w.template(id)
	w.Expect(amounts(node.Status.Allocatable)).To(Equal(map[string]string{"cpu": "2", "memory": "16Gi", "pods": "110", "ephemeral-storage": "40Gi"}))
	for key, value := range map[string]string{
		"kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux", "kubernetes.io/hostname": node.Name, "team": "a",
		"node.kubernetes.io/instance-type": "VM.Standard.A1.Flex", "oci.oraclecloud.com/fault-domain": "FAULT-DOMAIN-1",
		"topology.kubernetes.io/zone": "PHX-AD-1", "topology.kubernetes.io/region": "phx",
	} {
		w.Expect(node.Labels).To(HaveKeyWithValue(key, value))
	}
	w.Expect(node.Spec.Taints).To(ConsistOf(corev1.Taint{Key: "team", Value: "a", Effect: "NoSchedule"}))
	w.Expect(w.oke.Calls(okeapi.ListShapes, "")).To(BeEmpty())

	w.Expect(w.patch(obj, `{"spec":{"template":{"labels":{"team":"b"},"taints":[{"key":"team","value":"b","effect":"NoSchedule"}],
		"capacity":{"memory":"20Gi"},"allocatable":{"cpu":"1900m"}}}}`)).To(Succeed())
	w.Eventually(w.template).WithArguments(id).Should(HaveField("Labels", HaveKeyWithValue("team", "b")))
	node = w.template(id)
	w.Expect(node.Spec.Taints).To(ConsistOf(HaveField("Value", "b")))
	w.Expect(amounts(node.Status.Allocatable)).To(And(HaveKeyWithValue("cpu", "1900m"), HaveKeyWithValue("memory", "20Gi")))
	w.Expect(amounts(node.Status.Capacity)).To(HaveKeyWithValue("cpu", "2"))

	_, fixed := w.offer("fixed", 0, fixedShape("VM.Standard2.4"), func(p *okeapi.Pool) { p.BootVolumeGB, p.MaxPods = 200, 31 })
	w.Expect(amounts(w.template(fixed).Status.Capacity)).To(Equal(map[string]string{"cpu": "8", "memory": "60Gi", "pods": "31", "ephemeral-storage": "200Gi"}))
	_, gpu := w.offer("gpu", 0, fixedShape("VM.GPU.A10.2"))
	node = w.template(gpu)
	w.Expect(amounts(node.Status.Capacity)).To(And(HaveKeyWithValue("nvidia.com/gpu", "2"), HaveKeyWithValue("ephemeral-storage", "50Gi")))
	w.Expect(node.Spec.Taints).To(ConsistOf(corev1.Taint{Key: "nvidia.com/gpu", Effect: "NoSchedule"}))
	w.Expect(node.Labels).To(HaveKeyWithValue("kubernetes.io/arch", "amd64"), "the A10 is the GPU")
	w.Expect(w.oke.Calls(okeapi.ListShapes, "")).To(HaveLen(3), "three pages, once")
}

func TestAPoolWithoutATemplateIsStillScaledAndRefreshed(t *testing.T) {
	w := newWorld(t)
	w.oke.Inject(okeapi.Fault{Operation: okeapi.ListShapes, Status: http.StatusNotFound})
	obj, id := w.offer("a", 1, fixedShape("VM.Standard2.4"))
	w.Expect(w.await(obj, v1alpha1.ReasonTemplateIncomplete)).To(ContainSubstring("ListShapes: 404"))
	w.Expect(w.template(id).Status.Allocatable).To(BeEmpty(), "an error would stop an old autoscaler in every pool")
	w.run(30 * time.Minute)
	w.Expect(w.reads(id)).To(BeNumerically(">=", 30))
	w.Expect(len(w.oke.Calls(okeapi.ListShapes, ""))).To(BeNumerically("<=", 14))
	w.Expect(w.increase(id, 1)).To(Succeed())

	w.Expect(w.patch(obj, `{"spec":{"template":{"capacity":{"cpu":"8","memory":"60Gi"}}}}`)).To(Succeed())
	w.await(obj, ready)
	w.Expect(amounts(w.template(id).Status.Capacity)).To(HaveKeyWithValue("cpu", "8"))
}

func TestOnlyAClientWithOurCertificateIsServed(t *testing.T) {
	w := newWorld(t, mutualTLS)
	_, id := w.offer("a", 1)
	rotated := w.issueCertificate(w.opts.Autoscaler.CertDir)
	for name, creds := range map[string]credentials.TransportCredentials{
		"plaintext":      insecure.NewCredentials(),
		"no certificate": credentials.NewTLS(&tls.Config{RootCAs: rotated.RootCAs}),
		"another's":      credentials.NewTLS(&tls.Config{RootCAs: rotated.RootCAs, Certificates: w.issueCertificate(t.TempDir()).Certificates}),
	} {
		_, err := w.dial(creds).NodeGroupIncreaseSize(w.ctx, &pb.ResizeRequest{Id: id, Delta: 1})
		w.Expect(status.Code(err)).To(Equal(codes.Unavailable), name)
	}
	w.ca = w.dial(credentials.NewTLS(rotated))
	w.Expect(w.increase(id, 1)).To(Succeed())
	w.expectSize(id, 2)
}

func TestAStandbyDoesNotListenUntilItLeads(t *testing.T) {
	// The right to the Lease is not in the controller's own role.
	elect := func(w *world) {
		w.mgr.LeaderElection, w.mgr.LeaderElectionReleaseOnCancel, w.mgr.RetryPeriod = true, true, new(100*time.Millisecond)
		w.mgr.LeaderElectionResourceLockInterface = &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: "default", Name: w.name},
			Client:     coordinationv1.NewForConfigOrDie(cp.Config),
			LockConfig: resourcelock.ResourceLockConfig{Identity: w.opts.Autoscaler.BindAddress},
		}
	}
	w := newWorld(t, elect)
	_, id := w.offer("a", 1)
	stopLeader := w.stop
	w.opts.Autoscaler.BindAddress = w.freeAddress()
	elect(w)
	w.start()
	w.ca = w.dial(insecure.NewCredentials())
	w.Consistently(func() error { return w.increase(id, 1) }, 500*time.Millisecond).Should(mention("connection refused"))
	stopLeader()
	w.Eventually(w.groups).Should(ConsistOf(id))
}

func TestBadOptionsAreNamed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const address = "127.0.0.1:0"
	for want, opts := range map[string]oke.Options{
		`"any" is not one of`:         {Auth: "any"},
		"a scheme and a host alone":   {Endpoint: "http://127.0.0.1/20180222"},
		"missing port":                {Autoscaler: oke.ServerOptions{BindAddress: "8086", Insecure: true}},
		"needs --autoscaler-cert-dir": {Autoscaler: oke.ServerOptions{BindAddress: address}},
		"exclude each other":          {Autoscaler: oke.ServerOptions{BindAddress: address, CertDir: t.TempDir(), Insecure: true}},
		"tls.crt":                     {Autoscaler: oke.ServerOptions{BindAddress: address, CertDir: t.TempDir()}},
	} {
		var options ctrl.Options
		options.Metrics.BindAddress = "0"
		mgr, err := ctrl.NewManager(cp.Config, options)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(oke.Setup(mgr, opts)).To(mention(want))
	}
}

// BenchmarkReads times each call at the client, over mutual TLS, among pools of which one is dead and one hangs.
func BenchmarkReads(b *testing.B) { testbed.Sizes(b, 200, timeReads) }

func timeReads(b *testing.B, pools int) {
	w := startWorld(b, mutualTLS)
	ids := w.crowd(pools)
	w.Eventually(func() ([]string, error) {
		w.clock.Advance(w.nextAlarm())
		return w.groups()
	}).WithPolling(time.Second).Should(HaveLen(pools - 1))
	group, node := &pb.GroupRequest{Id: ids[1]}, &pb.NodeRequest{Node: w.nodes(ids[pools/2])[0]}
	for _, read := range []struct {
		name string
		call func() error
	}{
		{"Refresh", func() error { return errorOf(w.ca.Refresh(w.ctx, &pb.Empty{})) }}, // does nothing, so it is the wire's cost
		{"NodeGroups", func() error { return errorOf(w.ca.NodeGroups(w.ctx, &pb.Empty{})) }},
		{"NodeGroupForNode", func() error { return errorOf(w.ca.NodeGroupForNode(w.ctx, node)) }},
		{"TargetSize", func() error { return errorOf(w.ca.NodeGroupTargetSize(w.ctx, group)) }},
		{"Nodes", func() error { return errorOf(w.ca.NodeGroupNodes(w.ctx, group)) }},
		{"TemplateNodeInfo", func() error { return errorOf(w.ca.NodeGroupTemplateNodeInfo(w.ctx, group)) }},
	} {
		b.Run(read.name, func(b *testing.B) {
			w.clock.Advance(time.Minute) // every pool refreshes meanwhile, and the hanging one is asked about
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				if err := read.call(); err != nil {
					b.Fatal(err)
				}
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }
