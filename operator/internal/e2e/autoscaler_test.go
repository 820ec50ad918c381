package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

// provisionTime is how long the autoscaler waits for a node before it sets about mending the pool. Its default is 15 minutes.
const provisionTime = 15 * time.Second

// An oracle is a simulated OKE, whose machines join the cluster as Nodes with no kubelet.
type oracle struct {
	*okeapi.Server
	tr *trial
	// pools has the ID of each by its name.
	pools sync.Map
	// log is the autoscaler's.
	log string
}

// TestClusterAutoscaler has one autoscaler serve healthy pools beside one in each kind of trouble.
func TestClusterAutoscaler(t *testing.T) {
	if *autoscaler == "" {
		t.Skip("give CLUSTER_AUTOSCALER, the path of the program")
	}
	tr := beginAlone(t)
	o := &oracle{Server: okeapi.Start(time.Now), tr: tr}
	t.Cleanup(o.Close)
	failed := func(p *okeapi.Pool) { p.NoCapacity, p.DropsMachines = true, true }

	// Each of these lacks a node, which the autoscaler will want to mend.
	troubles := map[string]okeapi.Fault{
		"forbidden": {Status: http.StatusForbidden}, "gone": {Status: http.StatusNotFound}, "hanging": {Before: okeapi.Hang},
		"locked": {Operation: okeapi.UpdateNodePool, Status: http.StatusConflict, Code: "Conflict"},
	}
	for name := range troubles {
		o.add(name, 1, 1, failed, func(p *okeapi.Pool) { p.Unlisted, p.Size = true, 2 })
	}
	undeletable := o.add("undeletable", 2, 1, func(p *okeapi.Pool) { p.Nodes[1].State, p.Nodes[1].ErrorCode = "FAILING", "InternalError" })
	o.Inject(okeapi.Fault{Pool: undeletable, Operation: okeapi.DeleteNode, Status: http.StatusForbidden})
	stopped := o.add("stopped", 2, 1, func(p *okeapi.Pool) { p.Nodes[1].State = "INACTIVE" })
	o.add("shapeless", 0, 0, func(p *okeapi.Pool) { p.Shape, p.OCPUs, p.MemoryGB = "VM.Unknown", 0, 0 })
	web := o.add("web", 0, 0, func(p *okeapi.Pool) { p.MaxPods, p.BootVolumeGB = 2, 200 })
	// The autoscaler chooses the pool that wastes least, so it tries these two before the third.
	serves := func(ocpus float32) func(*okeapi.Pool) {
		return func(p *okeapi.Pool) { p.Labels["serves"], p.OCPUs = "batch", ocpus }
	}
	full := o.add("full", 1, 1, failed, serves(1))
	unlisted := o.add("unlisted", 0, 0, failed, serves(1), func(p *okeapi.Pool) { p.Unlisted = true })
	spare := o.add("spare", 0, 0, serves(8))

	o.runMachines()
	cloudConfig := o.runOperator()
	tr.Eventually(tr.get("okenodepools", "{.items[?(@.status.offered==true)].metadata.name}")).Should(WithTransform(strings.Fields, HaveLen(11)))
	for name, fault := range troubles {
		fault.Pool = "ocid1.nodepool.oc1.phx." + name
		o.Inject(fault)
	}
	o.log = tr.run("cluster-autoscaler", nil, absolute(*autoscaler), "--kubeconfig="+work("kubeconfig"), "--cloud-provider=externalgrpc", "--cloud-config="+cloudConfig,
		"--leader-elect=false", "--address=127.0.0.1:0", "--namespace="+tr.namespace, "--v=4", "--scan-interval=1s", "--expander=least-waste",
		"--max-node-provision-time="+provisionTime.String(), "--scale-down-unneeded-time=2s", "--scale-down-delay-after-add=1s",
		"--scale-down-delay-after-failure=1s", "--unremovable-node-recheck-timeout=1s")
	size := func(id string) func() int { return func() int { return o.Pool(id).Size } }
	running := func(id string) (count int) {
		for _, n := range o.Pool(id).Nodes {
			if n.State == okeapi.Active {
				count++
			}
		}
		return count
	}

	t.Log("a stopped instance is deleted, and the autoscaler sets about mending a pool whose failed instance cannot be")
	tr.Eventually(func() []okeapi.Node { return o.Pool(stopped).Nodes }).Should(HaveExactElements(HaveField("State", okeapi.Active), HaveField("State", okeapi.Deleted)))
	tr.Eventually(func() int { // old releases take it for unregistered
		return o.said("Decreasing size of "+undeletable) + o.said("Failed to remove node "+o.Pool(undeletable).Nodes[1].ID)
	}).ShouldNot(BeZero())

	t.Log("beside all that trouble, a pool grows from zero by its template, and shrinks again")
	o.demand("web", 5, "ephemeral-storage: 60Gi")
	tr.Expect(size(web)()).To(Equal(3), "five pods, two to a node")
	tr.kubectl("delete", "deployment/web")
	tr.Eventually(size(web)).Should(BeZero())

	t.Log("pods go to another pool when two have no capacity, and no machine is lost")
	o.demand("batch", 2, "cpu: 1500m")
	tr.Expect(running(spare)).To(Equal(1))
	tr.Expect(o.Pool(full).Nodes[0].State).To(Equal(okeapi.Active))
	tr.Expect(o.Calls(okeapi.UpdateNodePool, full)).NotTo(BeEmpty())
	tr.Expect(o.Calls(okeapi.UpdateNodePool, unlisted)).NotTo(BeEmpty())
	tr.Eventually(size(unlisted)).Should(BeZero())

	for _, loopLost := range []string{
		"Failed to fix node group sizes", "Failed to update cluster state", "Failed to refresh cloud provider", "Unable to build proper template",
		"Failed to get node infos", "has no known nodegroup", "Failed to scale down", "panic",
	} {
		tr.Expect(o.said(loopLost)).To(BeZero(), loopLost)
	}
	tr.kubectl("delete", "okenodepooldiscovery/tagged")
	tr.Eventually(tr.get("okenodepools", "{.items[*].metadata.name}")).Should(BeEmpty())
	t.Logf("of %d loops, %d ended early to mend a size", o.said("Starting main loop"), o.said("target size was fixed"))
}

func (o *oracle) said(text string) int { return strings.Count(logOf(o.log), text) }

// add makes a pool whose nodes are for the pods that ask for it by name.
func (o *oracle) add(name string, size, minSize int, edits ...func(*okeapi.Pool)) string {
	id := o.AddPool(name, size)
	o.Edit(id, func(p *okeapi.Pool) {
		p.Labels, p.KubeletArgs = map[string]string{"serves": name}, "--register-with-taints=simulated:NoSchedule"
		p.Tags = map[string]string{"autoscale": "yes", "minSize": fmt.Sprint(minSize)}
		for _, edit := range edits {
			edit(p)
		}
	})
	o.pools.Store(name, id)
	return id
}

// demand waits until some pods for a pool have all been scheduled.
func (o *oracle) demand(serves string, pods int, requests string) {
	o.tr.t.Helper()
	o.tr.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {serves: %[1]s}
      tolerations: [{key: simulated}]
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: "$IMAGE", resources: {requests: {%[3]s}}}]`, serves, pods, requests))
	o.tr.Eventually(o.tr.get("pods", "{.items[*].spec.nodeName}", "app="+serves)).Should(WithTransform(strings.Fields, HaveLen(pods)))
}

// runOperator runs the release's oke controller with its own role and mutual TLS, and returns the autoscaler's --cloud-config.
func (o *oracle) runOperator() string {
	const address = "127.0.0.1:8086"
	tr, dir := o.tr, work("oke")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	tr.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	tr.Expect(err).NotTo(HaveOccurred())
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	tr.Expect(errors.Join(err, write(dir+"/tls.key", string(keyPEM)), write(dir+"/tls.crt", certificate), write(dir+"/ca.crt", certificate),
		write(dir+"/autoscaler.yaml", fmt.Sprintf("{address: %q, cert: %q, key: %q, cacert: %q}", address, dir+"/tls.crt", dir+"/tls.key", dir+"/ca.crt")),
		okeapi.WriteConfig(dir+"/config"))).To(Succeed())

	tr.kubectl("apply", "--kustomize=config/rbac/oke")
	tr.run("oke", tr.kubeconfigWith("belay-oke"), released("belay-operator"), "--controllers=oke", "--leader-elect=false", "--oci-config-file="+dir+"/config", "--oci-endpoint="+o.URL,
		"--autoscaler-bind-address="+address, "--autoscaler-cert-dir="+dir)
	tr.apply(`
apiVersion: belay.dev/v1alpha1
kind: OKENodePoolDiscovery
metadata: {name: tagged}
spec: {compartmentID: ` + okeapi.Compartment + `, clusterID: ` + okeapi.Cluster + `, tags: {autoscale: "yes"}, maxSize: 5, refreshInterval: 2s}`)
	return dir + "/autoscaler.yaml"
}

// runMachines ends OKE's changes, and keeps a Node for each of its running machines, until the case ends.
func (o *oracle) runMachines() {
	api, err := connect()
	o.tr.Expect(err).NotTo(HaveOccurred())
	var running sync.WaitGroup
	o.tr.t.Cleanup(func() {
		running.Wait()
		o.tr.kubectl("delete", "nodes", "--selector=serves")
	})
	ctx, joined := o.tr.t.Context(), map[string]bool{}
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			for _, id := range o.pools.Range {
				if o.Busy(id.(string)) {
					o.Settle(id.(string))
				}
				p := o.Pool(id.(string))
				for _, n := range p.Nodes { // what fails is tried again
					switch {
					case n.State == okeapi.Active && !joined[n.ID]:
						_, err := api.CoreV1().Nodes().Create(context.Background(), machine(p, n), metav1.CreateOptions{})
						joined[n.ID] = err == nil
					case n.State == okeapi.Deleted && joined[n.ID]:
						joined[n.ID] = api.CoreV1().Nodes().Delete(context.Background(), n.Name, metav1.DeleteOptions{}) != nil
					}
				}
			}
		}
	})
}

func machine(p okeapi.Pool, n okeapi.Node) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(fmt.Sprint(2 * p.OCPUs)), corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods: resource.MustParse("2"), corev1.ResourceEphemeralStorage: resource.MustParse("200Gi"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: p.Labels, Annotations: map[string]string{
			"cluster-autoscaler.kubernetes.io/scale-down-disabled": fmt.Sprint(p.Labels["serves"] != "web"), // so any other that goes is lost
		}},
		Spec: corev1.NodeSpec{ProviderID: n.ID, Taints: []corev1.Taint{{Key: "simulated", Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
		}},
	}
}
