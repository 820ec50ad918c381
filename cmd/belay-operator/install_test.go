package main

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
)

// installation is a control plane of its own, with the shipped manifests applied.
type installation struct {
	*WithT
	t  testing.TB
	cp *belaytest.ControlPlane
}

func install(t testing.TB) *installation {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	cp, err := belaytest.Start(t.Context(), belaytest.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cp.Stop()).To(Succeed()) })
	in, config := &installation{g, t, cp}, t.TempDir()
	g.Expect(os.CopyFS(config, os.DirFS("../../config"))).To(Succeed())
	in.kubectl(nil, "apply", "--warnings-as-errors", "-k", filepath.Join(config, "default"))

	// Then every line more, as a user would add them. The webhook's would need cert-manager's kinds.
	file := filepath.Join(config, "default", "kustomization.yaml")
	text, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(file, bytes.ReplaceAll(text, []byte("# - "), []byte("- ")), 0o600)).To(Succeed())
	g.Expect(in.kubectl(nil, "kustomize", filepath.Dir(file))).To(ContainSubstring("--webhook-port=9443"))
	g.Expect(os.WriteFile(file, bytes.ReplaceAll(text, []byte("# - ../components"), []byte("- ../components")), 0o600)).To(Succeed())
	in.kubectl(nil, "apply", "--warnings-as-errors", "-k", filepath.Dir(file))
	return in
}

func (in *installation) kubectl(input []byte, args ...string) string {
	in.t.Helper()
	kubeconfig := filepath.Join(in.t.TempDir(), "kubeconfig")
	in.Expect(os.WriteFile(kubeconfig, in.cp.Kubeconfig(), 0o600)).To(Succeed())
	cmd := exec.CommandContext(in.t.Context(), in.cp.Kubectl(), append([]string{"--kubeconfig", kubeconfig, "--cache-dir", filepath.Dir(kubeconfig)}, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	out, err := cmd.CombinedOutput()
	in.Expect(err).NotTo(HaveOccurred(), "%s", out)
	return strings.TrimSpace(string(out))
}

// replica is a process with the arguments and the ServiceAccount of one of the Deployments.
type replica struct {
	*exec.Cmd
	log            *gbytes.Buffer
	metrics, token string
}

func (in *installation) start(controller string) *replica {
	c, err := client.New(in.cp.Config, client.Options{})
	in.Expect(err).NotTo(HaveOccurred())
	var d appsv1.Deployment
	in.Expect(c.Get(in.t.Context(), client.ObjectKey{Namespace: "belay-system", Name: "belay-" + controller}, &d)).To(Succeed())
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: "p"}, Spec: d.Spec.Template.Spec}
	in.Expect(c.Create(in.t.Context(), pod, client.DryRunAll)).To(Succeed(), "the namespace allows only restricted pods")

	r := &replica{log: gbytes.NewBuffer(), metrics: freeAddress(in.t), token: in.kubectl(nil, "-n", d.Namespace, "create", "token", pod.Spec.ServiceAccountName)}
	config, err := clientcmd.Load(in.cp.Kubeconfig())
	in.Expect(err).NotTo(HaveOccurred())
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo] = d.Namespace, &clientcmdapi.AuthInfo{Token: r.token}
	kubeconfig := filepath.Join(in.t.TempDir(), "kubeconfig")
	in.Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())

	args := strings.NewReplacer("$(CONTROLLER)", d.Spec.Template.Labels["app.kubernetes.io/component"], ":8443", r.metrics, ":8081", "0", "/oci", in.t.TempDir()).
		Replace(strings.Join(pod.Spec.Containers[0].Args, " "))
	r.Cmd = exec.CommandContext(in.t.Context(), os.Args[0], strings.Fields(args)...)
	r.Env, r.Stderr = append(os.Environ(), beTheOperator+"=1", "KUBECONFIG="+kubeconfig), r.log
	in.Expect(r.Start()).To(Succeed())
	in.t.Cleanup(func() { _ = r.Wait() }) // the test's context has killed it
	return r
}

func (in *installation) scrape(r *replica, token string) (int, error) {
	req, err := http.NewRequestWithContext(in.t.Context(), http.MethodGet, "https://"+r.metrics+"/metrics", nil)
	in.Expect(err).NotTo(HaveOccurred())
	if req.Close = true; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}).RoundTrip(req)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}

// Multus, Cluster API and all credentials are absent here, and no controller may mind.
func TestEachInstalledControllerWorksAsItsOwnServiceAccount(t *testing.T) {
	t.Parallel()
	in, replicas := install(t), map[string]*replica{}
	for name := range plugins {
		replicas[name] = in.start(name)
	}
	objects := []byte(`---
{apiVersion: belay.dev/v1alpha1, kind: NetworkCheck, metadata: {name: x}, spec: {podSelector: {}}}
---
{apiVersion: belay.dev/v1alpha1, kind: NodeRetirement, metadata: {name: x}, spec: {nodeName: absent}}
---
{apiVersion: belay.dev/v1alpha1, kind: OKENodePool, metadata: {name: x}, spec: {nodePoolID: ocid1.nodepool.oc1.phx.a, minSize: 0, maxSize: 1}}
---
{apiVersion: belay.dev/v1alpha1, kind: IPPool, metadata: {name: x}, spec: {addresses: [192.0.2.0/24], prefix: 24}}
---
{apiVersion: belay.dev/v1alpha1, kind: Addon, metadata: {name: x}, spec: {package: a, source: {configMap: {namespace: default, name: absent}}}}
`)
	in.kubectl(objects, "apply", "-f", "-")
	in.Eventually(func() []string {
		return strings.Fields(in.kubectl(nil, "get", "belay", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].reason}`))
	}).WithPolling(time.Second).Should(And(HaveLen(len(plugins)), Not(ContainElement("Forbidden"))))
	for name, r := range replicas {
		in.Expect(string(r.log.Contents())).NotTo(ContainSubstring("forbidden"), name)
	}

	leader := replicas["network"]
	in.Eventually(in.scrape).WithArguments(leader, "").Should(Equal(http.StatusUnauthorized))
	in.Expect(in.scrape(leader, leader.token)).To(Equal(http.StatusForbidden))
	in.kubectl(nil, "create", "clusterrolebinding", "scraper", "--clusterrole=belay-metrics-reader", "--serviceaccount=belay-system:belay-node")
	in.Eventually(in.scrape).WithArguments(leader, replicas["node"].token).Should(Equal(http.StatusOK))
	in.handOver(leader)
}

// handOver stops the network controller's leader, and returns its standby once that is at work.
func (in *installation) handOver(leader *replica) (standby *replica, took time.Duration) {
	standby = in.start("network")
	in.Eventually(standby.log).Should(gbytes.Say("Starting EventSource"), "a standby warms up")
	in.Expect(string(standby.log.Contents())).NotTo(ContainSubstring("Starting workers"))
	began := time.Now()
	in.Expect(leader.Process.Signal(syscall.SIGTERM)).To(Succeed())
	in.Eventually(standby.log).Should(gbytes.Say("Starting workers"))
	return standby, time.Since(began)
}

func BenchmarkHandOver(b *testing.B) {
	in := install(b)
	leader, worst := in.start("network"), time.Duration(0)
	in.Eventually(leader.log).Should(gbytes.Say("Starting workers"))
	for b.Loop() {
		var took time.Duration
		leader, took = in.handOver(leader)
		worst = max(worst, took)
	}
	b.ReportMetric(worst.Seconds(), "worst-s")
	b.ReportMetric(0, "ns/op")
}
