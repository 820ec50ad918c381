package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

// make check-chart sets these, and puts helm and prometheus on PATH.
var (
	programs       = flag.String("programs", "", "the directory with the operator and the demo")
	released       = flag.String("released", "", "the commit from whose manifests to upgrade")
	monitoringCRDs = flag.String("monitoring-crds", "", "a directory with the Prometheus Operator's CRDs (default two that accept anything)")
)

// A trial has a release in a directory, and a control plane to install it on.
type trial struct {
	*WithT
	t          *testing.T
	cluster    *deploy.Cluster
	dir, chart string
}

func init() { ctrl.SetLogger(logr.Discard()) }

func needPrograms(t *testing.T) *WithT {
	if *programs == "" {
		t.Skip("run make check-chart")
	}
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	return g
}

func newTrial(t *testing.T, opts belaytest.Options) *trial {
	tr := &trial{WithT: needPrograms(t), t: t, dir: t.TempDir()}
	tr.Expect(testRelease.write(configDir, tr.dir)).To(Succeed())
	tr.chart, tr.cluster = filepath.Join(tr.dir, "belay-1.2.3.tgz"), must(deploy.Start(t.Context(), opts))
	t.Cleanup(func() { tr.Expect(tr.cluster.Stop()).To(Succeed()) })
	return tr
}

// tryHelm runs Helm with none of the user's settings. It gives the values, if any, as a file.
func (tr *trial) tryHelm(values string, args ...string) (string, error) {
	if args = append(args, "--namespace", namespace); values != "" {
		args = append(args, "--values=-")
	}
	cmd := exec.CommandContext(tr.t.Context(), "helm", args...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + tr.dir, "KUBECONFIG=" + tr.cluster.KubeconfigFile}, strings.NewReader(values)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return string(out), nil
}

func (tr *trial) helm(values string, args ...string) {
	tr.t.Helper()
	tr.Expect(tr.tryHelm(values, args...)).Error().NotTo(HaveOccurred())
}

func (tr *trial) kubectl(args ...string) string {
	tr.t.Helper()
	out, err := tr.cluster.Kubectl(tr.t.Context(), "", args...)
	tr.Expect(err).NotTo(HaveOccurred())
	return out
}

// apply tries again, since a policy has the API server refuse a new CRD's objects for a moment.
func (tr *trial) apply(manifest string) {
	tr.t.Helper()
	tr.Eventually(func() error {
		_, err := tr.cluster.Kubectl(tr.t.Context(), manifest, "apply", "-f", "-")
		return err
	}).Should(Succeed())
}

// run starts a replica of the Deployment belay-NAME, and returns once it leads.
func (tr *trial) run(name string) *deploy.Replica {
	tr.t.Helper()
	r := must(tr.cluster.Run(tr.t.Context(), filepath.Join(*programs, "belay-operator"), name))
	tr.t.Cleanup(func() { tr.Expect(r.Close()).To(Succeed()) })
	tr.Expect(r.Await(tr.t.Context(), deploy.Working)).To(Succeed())
	return r
}

func (tr *trial) names(kinds string) []string {
	return strings.Fields(tr.kubectl("get", kinds, "-A", "-o=jsonpath={.items[*].metadata.name}"))
}

// usersData identifies all that must outlive the chart. It changes if one is made again, or is being deleted.
func (tr *trial) usersData() string {
	return tr.kubectl("get", "crd,namespaces,belay,secrets", "-A", "--selector=owner!=helm", "--field-selector=metadata.name!=belay-scraper",
		`-o=jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}`)
}

const pool = "{apiVersion: belay.dev/v1alpha1, kind: IPPool, metadata: {name: %s}, spec: {addresses: [192.0.2.0/24], prefix: 24}}"

// newPoolsFinalizers returns those that the API server would give a new pool.
func (tr *trial) newPoolsFinalizers() (string, error) {
	return tr.cluster.Kubectl(tr.t.Context(), fmt.Sprintf(pool, "new"), "create", "--dry-run=server", "-f", "-", "-o=jsonpath={.metadata.finalizers}")
}

func TestHelmInstallsChangesAndUninstalls(t *testing.T) {
	tr := newTrial(t, belaytest.Options{AdmissionPolicies: true})
	tr.helm("", "lint", "--strict", tr.chart)
	for values, want := range badValues {
		tr.Expect(tr.tryHelm(values, "install", "belay", tr.chart, "--create-namespace")).Error().To(MatchError(ContainSubstring(want)), values)
	}

	t.Log("One command installs network and ipam, with ipam's policy.")
	tr.helm("", "install", "belay", tr.chart, "--create-namespace")
	tr.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	tr.Expect(tr.names("deployments")).To(ConsistOf("belay-network", "belay-ipam"))
	tr.Eventually(tr.newPoolsFinalizers).Should(ContainSubstring("belay.dev/ippool-in-use"))

	t.Log("Every controller, and a shard, works with the chart's flags and rights.")
	tr.installMonitoringCRDs()
	tr.helm(`
monitoring: {podMonitor: true, alerts: true, dashboard: true}
common: {priorityClassName: system-cluster-critical, tolerations: [{operator: Exists}], flags: {zap-log-level: debug}}
controllers:
  network: {shards: {label: belay.dev/shard, names: [eu]}}
  node: {enabled: true, jobNamespaces: [default], flags: {max-concurrent-drains: 3}}
  oke: {enabled: true}
  addon: {enabled: true, volumes: [{name: a, emptyDir: {}}], volumeMounts: [{name: a, mountPath: /a}]}`, "upgrade", "belay", tr.chart)
	var replicas []*deploy.Replica
	for _, name := range []string{"network-eu", "ipam", "node", "oke", "addon"} {
		replicas = append(replicas, tr.run(name))
	}
	tr.apply(fmt.Sprintf(pool, "x") + `
---
{apiVersion: belay.dev/v1alpha1, kind: NetworkCheck, metadata: {name: x, labels: {belay.dev/shard: eu}}, spec: {podSelector: {}}}
---
{apiVersion: belay.dev/v1alpha1, kind: NodeRetirement, metadata: {name: x}, spec: {nodeName: absent}}
---
{apiVersion: belay.dev/v1alpha1, kind: Addon, metadata: {name: x}, spec: {package: a, deletionPolicy: Delete, source: {configMap: {namespace: default, name: absent}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: grid, namespace: belay-ipam}}
---
{apiVersion: v1, kind: Secret, metadata: {name: belay-oci, namespace: belay-system}}`)
	tr.Eventually(func() []string {
		return strings.Fields(tr.kubectl("get", "belay", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].reason}`))
	}).Should(And(HaveLen(4), Not(ContainElement("Forbidden"))))
	status, metrics, err := replicas[0].Scrape(t.Context(), must(tr.cluster.Token(t.Context(), "belay-scraper")))
	tr.Expect(status, err).To(Equal(http.StatusOK))
	tr.Expect(metrics).To(ContainSubstring("belay_objects"))
	for _, r := range replicas {
		tr.Expect(r.Log()).NotTo(ContainSubstring("forbidden"))
	}

	t.Log("A controller that is turned off or narrowed loses its policy, and nothing of the user's.")
	before := tr.usersData()
	tr.Expect(before).To(And(ContainSubstring("ippools.belay.dev"), ContainSubstring("grid"), ContainSubstring("belay-ipam")))
	tr.helm("controllers: {ipam: {enabled: false}, node: {flags: {watch-namespaces: [a]}}}", "upgrade", "belay", tr.chart, "--reuse-values")
	tr.Expect(tr.names("mutatingadmissionpolicies")).To(ConsistOf("belay.dev.addon"))
	tr.Expect(tr.usersData()).To(Equal(before))
	tr.helm("", "rollback", "belay")

	t.Log("Uninstalling, with the controllers at work, takes away the operator and its policies and no more.")
	first, _, _ := strings.Cut(must(tr.tryHelm("", "uninstall", "belay", "--debug")), "kind=Deployment")
	tr.Expect(first).To(MatchRegexp(`delete.* name=belay.dev.ipaddressclaim kind=MutatingAdmissionPolicyBinding`))
	tr.Expect(tr.usersData()).To(Equal(before))
	tr.Expect(tr.names("deployments,mutatingadmissionpolicies,mutatingadmissionpolicybindings,clusterroles,clusterrolebindings,rolebindings,podmonitors")).
		NotTo(ContainElement(HavePrefix("belay")))
	tr.Eventually(tr.newPoolsFinalizers).Should(BeEmpty())

	tr.helm("", "install", "belay", tr.chart)
	tr.Expect(tr.usersData()).To(Equal(before))
}

func (tr *trial) installMonitoringCRDs() {
	if *monitoringCRDs != "" {
		tr.kubectl("create", "-f", *monitoringCRDs)
	} else {
		for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
			tr.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]ss},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
				kind, strings.ToLower(kind)))
		}
	}
	tr.kubectl("wait", "--for=condition=Established", "crd", "--all")
	tr.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", filepath.Join(tr.dir, "monitoring.yaml"))
}

func TestHelmTakesOverTheReleasedManifests(t *testing.T) {
	tr := newTrial(t, belaytest.Options{})
	unpack := exec.CommandContext(t.Context(), "sh", "-c", `git -C ../../.. archive -o "$1/old.tar" "$0" config && tar -C "$1" -xf "$1/old.tar"`, *released, tr.dir)
	out, err := unpack.CombinedOutput()
	tr.Expect(err).NotTo(HaveOccurred(), "%s", out)
	tr.Expect(tr.cluster.InstallAll(t.Context(), filepath.Join(tr.dir, "config"))).To(Succeed())
	tr.apply(fmt.Sprintf(pool, "x") + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: grid, namespace: belay-system}}")
	deployments := func(field string) []string {
		return strings.Fields(tr.kubectl("get", "deployments", "-A", "-o=jsonpath={.items[*]"+field+"}"))
	}
	data, uids := strings.Split(tr.usersData(), "\n"), deployments(".metadata.uid")

	// These are the manual's values and flags.
	const values = `controllers: {ipam: {flags: {credentials-namespace: belay-system}}, node: {enabled: true}, oke: {enabled: true}, addon: {enabled: true, clusterAdmin: true}}`
	tr.Expect(tr.tryHelm(values, "install", "belay", tr.chart)).Error().To(MatchError(ContainSubstring("cannot be imported")))
	tr.helm(values, "install", "belay", tr.chart, "--take-ownership", "--server-side=false")
	diff := exec.CommandContext(t.Context(), tr.cluster.ControlPlane.Kubectl(), "--kubeconfig="+tr.cluster.KubeconfigFile, "--cache-dir="+tr.dir,
		"diff", "--server-side", "--force-conflicts", "--field-manager=test", "-f", "-")
	diff.Stdin = strings.NewReader(must(tr.tryHelm("", "get", "manifest", "belay")))
	out, err = diff.CombinedOutput()
	tr.Expect(err).NotTo(HaveOccurred(), "the cluster differs from the chart: %s", out)
	tr.Expect(deployments(".metadata.uid")).To(Equal(uids))
	tr.Expect(deployments("..image")).To(And(HaveLen(5), HaveEach("registry.example:5000/belay:v1.2.3")))
	tr.Expect(tr.kubectl("auth", "can-i", "patch", "secrets", "-n", namespace, "--as=system:serviceaccount:belay-system:belay-ipam")).To(Equal("yes"))
	tr.run("ipam")
	tr.Eventually(func() string { return tr.kubectl("get", "ippool/x", "-o=jsonpath={.status.observedGeneration}") }).Should(Equal("1"))

	t.Log("Later upgrades need neither flag, and nothing of the old install is left outside Helm's care.")
	tr.helm("{image: {tag: next}, common: {replicas: 3, resources: {requests: {memory: 200Mi}}, flags: {zap-devel: true}}}", "upgrade", "belay", tr.chart, "--reuse-values")
	tr.Expect(deployments("..image")).To(HaveEach(HaveSuffix(":next")))
	tr.helm("", "uninstall", "belay")
	tr.Expect(tr.names("deployments,pdb,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings")).NotTo(ContainElement(HavePrefix("belay")))
	tr.Expect(tr.usersData()).To(WithTransform(func(s string) []string { return strings.Split(s, "\n") }, ContainElements(data)))
}

func TestTheShippedPoliciesAreWhatTheOperatorPrints(t *testing.T) {
	g, dir := needPrograms(t), t.TempDir()
	g.Expect(testRelease.write(configDir, dir)).To(Succeed())
	var c config
	for _, version := range []string{"v1", "v1beta1"} {
		printed := must(exec.CommandContext(t.Context(), filepath.Join(*programs, "belay-operator"), "--controllers=network,ipam", "--print-finalizer-policy="+version).Output())
		shipped := must(os.ReadFile(filepath.Join(dir, "finalizer-policy-"+version+".yaml")))
		g.Expect(c.parse("shipped", shipped), c.err).To(And(Not(BeEmpty()), ConsistOf(c.parse("printed", printed))))
	}
}
