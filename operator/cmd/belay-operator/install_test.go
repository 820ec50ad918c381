package main

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

const manifests = "../../../config"

// installation is a control plane of its own, for the shipped manifests.
type installation struct {
	*WithT
	t       testing.TB
	cluster *deploy.Cluster
	// operator is the program that replicas run. By default it is this test's.
	operator string
}

func newInstallation(t testing.TB, controllers ...string) *installation {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	cluster, err := deploy.Start(t.Context(), belaytest.Options{Controllers: controllers})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop()).To(Succeed()) })
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	return &installation{g, t, cluster, self}
}

func (in *installation) kubectl(args ...string) string {
	in.t.Helper()
	out, err := in.cluster.Kubectl(in.t.Context(), "", args...)
	in.Expect(err).NotTo(HaveOccurred())
	return out
}

func (in *installation) start(controller string, flags ...string) *deploy.Replica {
	r, err := in.cluster.Run(in.t.Context(), in.operator, controller, flags...)
	in.Expect(err).NotTo(HaveOccurred())
	in.t.Cleanup(func() { in.Expect(r.Close()).To(Succeed()) })
	return r
}

// Multus, Cluster API and all credentials are absent here, and no controller may mind.
func TestEachInstalledControllerWorksAsItsOwnServiceAccount(t *testing.T) {
	t.Parallel()
	in, ctx := newInstallation(t), t.Context()
	in.kubectl("apply", "--warnings-as-errors", "-k", manifests+"/default")
	in.Expect(strings.Fields(in.kubectl("get", "deployments", "-A", "-o=name"))).To(ConsistOf(HaveSuffix("/belay-network"), HaveSuffix("/belay-ipam")))
	in.Expect(in.cluster.InstallAll(ctx, manifests)).To(Succeed())
	for name := range plugins { // a selector that took in another controller's pods would hold up its drains
		own := `{"app.kubernetes.io/component":"` + name + `","app.kubernetes.io/name":"belay-operator"}`
		in.Expect(strings.Fields(in.kubectl("-n", deploy.Namespace, "get", "deployment,pdb", "belay-"+name, "-o=jsonpath={..matchLabels}"))).To(HaveExactElements(own, own, own))
	}
	for lease, own := range map[string]bool{"belay-network": true, "belay-node": false} {
		_, err := in.cluster.Kubectl(ctx, "", "auth", "can-i", "update", "leases/"+lease, "-n", deploy.Namespace, "--as=system:serviceaccount:belay-system:belay-network")
		in.Expect(err == nil).To(Equal(own), "%s: %v", lease, err)
	}
	for namespace, own := range map[string]bool{deploy.CredentialsNamespace: true, deploy.Namespace: false} {
		_, err := in.cluster.Kubectl(ctx, "", "auth", "can-i", "get", "secrets", "-n", namespace, "--as=system:serviceaccount:belay-system:belay-ipam")
		in.Expect(err == nil).To(Equal(own), "%s: %v", namespace, err)
	}
	everything, err := in.cluster.Uncomment(manifests, "")
	in.Expect(err).NotTo(HaveOccurred())
	in.Expect(in.kubectl("kustomize", everything)).To(And(ContainSubstring("--webhook-port=9443"), ContainSubstring("--autoscaler-cert-dir"), ContainSubstring("--in-place-of")))

	replicas := map[string]*deploy.Replica{}
	for name := range plugins {
		replicas[name] = in.start(name)
	}
	in.Expect(in.cluster.Kubectl(ctx, `---
{apiVersion: belay.dev/v1alpha1, kind: NetworkCheck, metadata: {name: x}, spec: {podSelector: {}}}
---
{apiVersion: belay.dev/v1alpha1, kind: NodeRetirement, metadata: {name: x}, spec: {nodeName: absent}}
---
{apiVersion: belay.dev/v1alpha1, kind: OKENodePool, metadata: {name: x}, spec: {nodePoolID: ocid1.nodepool.oc1.phx.a, minSize: 0, maxSize: 1}}
---
{apiVersion: belay.dev/v1alpha1, kind: IPPool, metadata: {name: x}, spec: {addresses: [192.0.2.0/24], prefix: 24}}
---
{apiVersion: belay.dev/v1alpha1, kind: Addon, metadata: {name: x}, spec: {package: a, source: {configMap: {namespace: default, name: absent}}}}
`, "apply", "-f", "-")).Error().NotTo(HaveOccurred())
	in.Eventually(func() []string {
		return strings.Fields(in.kubectl("get", "belay", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].reason}`))
	}).WithPolling(time.Second).Should(And(
		HaveLen(len(plugins)), Not(ContainElement("Forbidden")), ContainElements("OCICredentialsUnusable", "ClusterAPINotInstalled")))

	// While the operator runs, the manual's way of removing our objects strands no finalizer.
	in.kubectl("delete", "belay", "--all", "-A", "--timeout=2m")
	for name, r := range replicas {
		in.Expect(r.Log()).NotTo(ContainSubstring("forbidden"), name)
		in.Eventually(get).WithArguments(ctx, r.Probes+"/readyz").Should(Equal("ok"), name)
	}

	leader := replicas["network"]
	scrape := func(token string) (int, error) {
		status, _, err := leader.Scrape(ctx, token)
		return status, err
	}
	in.Eventually(scrape).WithArguments("").Should(Equal(http.StatusUnauthorized))
	in.Expect(scrape(leader.Token)).To(Equal(http.StatusForbidden))
	in.kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=belay-metrics-reader", "--serviceaccount=belay-system:belay-node")
	in.Eventually(scrape).WithArguments(replicas["node"].Token).Should(Equal(http.StatusOK))

	t.Log("Two replicas with default flags have one leader.")
	in.kubectl("-n", deploy.Namespace, "patch", "deployment", "belay-network", "--type=json",
		`-p=[{"op": "replace", "path": "/spec/template/spec/containers/0/args", "value": ["--controllers=network"]}]`)
	for range 2 { // the first leader still has the manifests' flags
		standby := in.start("network")
		in.Expect(standby.Await(ctx, "leader lease")).To(Succeed())
		in.Expect(leader.HandOver(ctx, syscall.SIGTERM, standby)).Error().NotTo(HaveOccurred())
		leader = standby
	}
}

func BenchmarkHandOver(b *testing.B) {
	in := newInstallation(b)
	in.kubectl("apply", "-k", manifests+"/default")
	leader := in.start("network")
	in.Expect(leader.Await(b.Context(), deploy.Working)).To(Succeed())
	var worst, total time.Duration
	for b.Loop() {
		standby := in.start("network")
		took, err := leader.HandOver(b.Context(), syscall.SIGTERM, standby)
		in.Expect(err).NotTo(HaveOccurred())
		leader, worst, total = standby, max(worst, took), total+took
	}
	b.ReportMetric(total.Seconds()/float64(b.N), "mean-s")
	b.ReportMetric(worst.Seconds(), "worst-s")
	b.ReportMetric(0, "ns/op")
}
