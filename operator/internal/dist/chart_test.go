package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

const (
	configDir = "../../../config"
	policyAPI = "admissionregistration.k8s.io/"
	allOn     = "controllers: {node: {enabled: true}, oke: {enabled: true}, addon: {enabled: true}}"
)

var testRelease = release{version: "v1.2.3", image: "registry.example:5000/belay", url: "https://example.com/v1.2.3"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var builtChart = sync.OnceValue(func() *helmchart.Chart { return must(testRelease.chart(must(loadConfig(configDir)))) })

// rendered holds objects by Kind/name, or by Kind/namespace/name.
type rendered map[string]object

func byID(objects []object) rendered {
	r := rendered{}
	for _, o := range objects {
		id := strings.Replace(o.GetKind()+"/"+o.GetNamespace()+"/"+o.GetName(), "//", "/", 1)
		if hook := o.GetAnnotations()["helm.sh/hook"]; hook != "" {
			id = hook + "/" + id
		}
		if r[id] != nil {
			panic(id + " is there twice")
		}
		r[id] = o
	}
	return r
}

// render runs Helm's engine, for a cluster that serves MutatingAdmissionPolicy in the given versions.
func render(namespace, values string, policyVersions ...string) (rendered, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = nil
	for _, version := range policyVersions {
		capabilities.APIVersions = append(capabilities.APIVersions, policyAPI+version+"/MutatingAdmissionPolicy")
	}
	top, err := commonutil.ToRenderValues(builtChart(), must(common.ReadValues([]byte(values))), common.ReleaseOptions{Name: "belay", Namespace: namespace}, capabilities)
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(builtChart(), top)
	if err != nil {
		return nil, err
	}
	var c config
	var objects []object
	for name, text := range files {
		if filepath.Ext(name) == ".yaml" {
			objects = append(objects, c.parse(name, []byte(text))...)
		}
	}
	return byID(objects), c.err
}

func (r rendered) names(kind string) (names []string) {
	for id, o := range r {
		if strings.HasPrefix(id, kind+"/") {
			names = append(names, o.GetName())
		}
	}
	return names
}

func (r rendered) deployment(name string) (d appsv1.Deployment, pod corev1.PodSpec, container corev1.Container) {
	must(0, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(r["Deployment/"+namespace+"/"+name].Object, &d, true))
	return d, d.Spec.Template.Spec, d.Spec.Template.Spec.Containers[0]
}

func TestTheChartInstallsWhatKustomizeDoes(t *testing.T) {
	g, c := NewWithT(t), must(loadConfig(configDir))
	everything := strings.ReplaceAll(string(c.read("default/kustomization.yaml")), "# - ", "- ")
	g.Expect(c.copied.WriteFile("/everything/kustomization.yaml", []byte(everything))).To(Succeed())
	for dir, controllers := range map[string]string{
		"default": "{}",
		"everything": `{ipam: {webhook: true, inPlaceOf: [in-cluster]}, node: {enabled: true},
			oke: {enabled: true, autoscaler: true}, addon: {enabled: true, clusterAdmin: true}}`,
	} {
		want := byID(c.kustomize("resources", dir))
		g.Expect(c.err).NotTo(HaveOccurred())
		delete(want, "Namespace/"+namespace)
		got := must(render(namespace, "{image: {repository: belay-operator, tag: dev}, controllers: "+controllers+"}"))
		g.Expect(slices.Collect(maps.Keys(got))).To(ConsistOf(slices.Collect(maps.Keys(want))), dir)
		for id, o := range want {
			if o.GetKind() == "CustomResourceDefinition" || o.GetKind() == "Namespace" {
				g.Expect(unstructured.SetNestedField(o.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy")).To(Succeed())
			}
			text := strings.Replace(string(must(yaml.Marshal(got[id]))), "        imagePullPolicy: IfNotPresent\n", "", 1)
			g.Expect(text).To(Equal(string(must(yaml.Marshal(o)))), id)
		}
	}
}

func TestValuesReachThePods(t *testing.T) {
	g := NewWithT(t)
	r := must(render(namespace, `
image: {pullSecrets: [a, b]}
common:
  priorityClassName: high
  tolerations: [{operator: Exists}]
  flags: {zap-devel: true, watch-namespaces: [a, b]}
  resources: {limits: {cpu: 1}}
  env: [{name: GOMEMLIMIT, value: 100MiB}]
controllers:
  node: {enabled: true, flags: {max-concurrent-drains: 1000000}}
  oke:
    enabled: true
    replicas: 0
    tolerations: []
    nodeSelector: {pool: system}
    flags: {zap-devel: false, oci-config-file: "/oci/{{ .x }}: belay-system"}
    resources: {limits: {memory: 2Gi}}
    volumes: [{name: oci, secret: {secretName: mine}}, {name: ca, configMap: {name: ca}}]
    volumeMounts: [{name: ca, mountPath: /ca}]`))

	d, pod, container := r.deployment("belay-oke")
	g.Expect(d.Spec.Replicas).To(HaveValue(BeZero()))
	g.Expect(pod).To(And(HaveField("PriorityClassName", "high"), HaveField("Tolerations", BeEmpty()),
		HaveField("NodeSelector", HaveKey("pool")), HaveField("ImagePullSecrets", HaveLen(2))))
	g.Expect(pod.Volumes).To(HaveExactElements(HaveField("Secret.SecretName", "mine"), HaveField("ConfigMap.Name", "ca")))
	g.Expect(container.Image).To(Equal("registry.example:5000/belay:v1.2.3"))
	g.Expect(container.VolumeMounts).To(HaveExactElements(HaveField("MountPath", "/oci"), HaveField("MountPath", "/ca")))
	g.Expect(container.Args[4:]).To(ConsistOf("--oci-config-file=/oci/{{ .x }}: belay-system", "--watch-namespaces=a,b", "--zap-devel=false"))
	g.Expect(container.Env).To(And(HaveLen(3), ContainElement(corev1.EnvVar{Name: "GOMEMLIMIT", Value: "100MiB"})))
	g.Expect(fmt.Sprint(container.Resources.Limits.Cpu(), container.Resources.Limits.Memory(), container.Resources.Requests.Memory())).To(Equal("1 2Gi 96Mi"))

	d, pod, container = r.deployment("belay-node")
	g.Expect(d.Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
	g.Expect(pod.Tolerations).To(HaveLen(1))
	g.Expect(container.Args[4:]).To(ConsistOf("--max-concurrent-drains=1000000", "--watch-namespaces=a,b", "--zap-devel=true"))
	g.Expect(container.Resources.Limits.Memory().String()).To(Equal("1Gi"))

	digest := "sha256:" + strings.Repeat("0", 64)
	_, _, container = must(render(namespace, "image: {digest: '"+digest+"'}")).deployment("belay-ipam")
	g.Expect(container.Image).To(Equal("registry.example:5000/belay@" + digest))
}

func TestRaisingTheCommonMemoryLimitDoesNotLowerAddons(t *testing.T) {
	r := must(render(namespace, allOn+"\ncommon: {resources: {limits: {memory: 2Gi}}}"))
	for name, want := range map[string]string{"belay-node": "2Gi", "belay-addon": "3Gi"} {
		_, _, container := r.deployment(name)
		NewWithT(t).Expect(container.Resources.Limits.Memory().String()).To(Equal(want), name)
	}
}

func TestEverythingMovesToTheReleasesNamespace(t *testing.T) {
	g := NewWithT(t)
	r := must(render("123", `{crds: false, monitoring: {podMonitor: true, alerts: true, dashboard: true, labels: {release: x}},
		controllers: {ipam: {webhook: true}, oke: {enabled: true, autoscaler: true}, node: {enabled: true, jobNamespaces: [jobs]}}}`))
	g.Expect(string(must(yaml.Marshal(r)))).To(And(Not(ContainSubstring(namespace)), ContainSubstring("belay-webhook.123.svc")))
	g.Expect(r).To(And(HaveKey("Deployment/123/belay-oke"), HaveKey("Role/belay-ipam/belay-ipam"), HaveKey("PodMonitor/123/belay"),
		HaveKey("ClusterRole/belay-node-jobs"), HaveKey("RoleBinding/jobs/belay-node-jobs-node")))
	g.Expect(r.names("CustomResourceDefinition")).To(BeEmpty())
	g.Expect(r["ConfigMap/123/belay-dashboard"].GetLabels()).To(Equal(map[string]string{"grafana_dashboard": "1", "release": "x"}))
}

func TestTheRightToReadCredentialsFollowsTheFlag(t *testing.T) {
	g := NewWithT(t)
	r := must(render(namespace, "controllers: {ipam: {flags: {credentials-namespace: vault}}}"))
	g.Expect(r).To(And(HaveKey("Role/vault/belay-ipam"), HaveKey("RoleBinding/vault/belay-ipam")))
	g.Expect(r.names("Namespace")).To(BeEmpty())
	g.Expect(must(render("belay-ipam", "")).names("Namespace")).To(BeEmpty(), "Helm would not install into a namespace that is also the chart's")
}

func TestEachNamedShardHasPodsOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	r := must(render(namespace, "controllers: {network: {shards: {label: a/b, names: [eu]}}, addon: {enabled: true, shards: {ring: r}}}"))
	for name, flags := range map[string][]string{
		"network":    {"--controllers=$(CONTROLLER)", "--shard-label=a/b"},
		"network-eu": {"--controllers=network", "--shard-label=a/b", "--shard-name=eu"},
		"addon":      {"--controllers=$(CONTROLLER)", "--shard-ring=r"},
	} {
		d, _, container := r.deployment("belay-" + name)
		g.Expect(container.Args).To(And(ContainElements(flags), HaveLen(len(flags)+3)))
		g.Expect(d.Spec.Selector.MatchLabels).To(HaveKeyWithValue("app.kubernetes.io/component", name))
		g.Expect(fmt.Sprint(r["PodDisruptionBudget/belay-system/belay-"+name].Object["spec"])).To(ContainSubstring("component:%s ", name))
	}
	g.Expect(r).To(And(HaveKey("ClusterRole/belay-shard"), HaveKey("RoleBinding/belay-system/belay-shard-addon")))
}

func TestAFinalizerPolicyComesOnlyWithAControllerThatServesEverything(t *testing.T) {
	g := NewWithT(t)
	const ipam, addon, node = "belay.dev.ipaddressclaim", "belay.dev.addon", "belay.dev.node-retirement"
	for values, want := range map[string][]string{
		"":                                      {ipam},
		allOn:                                   {ipam, addon, node},
		"finalizerPolicies: false":              nil,
		"controllers: {ipam: {enabled: false}}": nil,
		"controllers: {ipam: {replicas: 0}}":    nil,
		"controllers: {ipam: {flags: {watch-filter: a}}}":                       nil,
		allOn + "\ncommon: {flags: {watch-namespaces: a}}":                      nil,
		"controllers: {addon: {enabled: true, shards: {ring: r}}}":              {ipam},
		"controllers: {addon: {enabled: true, shards: {label: l, names: [a]}}}": {ipam},
	} {
		got := must(render(namespace, "crds: false\n"+values, "v1")).names("MutatingAdmissionPolicyBinding")
		for _, name := range []string{ipam, addon, node} {
			g.Expect(slices.Contains(got, name)).To(Equal(slices.Contains(want, name)), "%s with %s", name, values)
		}
	}
	g.Expect(must(render(namespace, "")).names("MutatingAdmissionPolicy")).To(BeEmpty())
	all := must(render(namespace, "", "v1"))
	g.Expect(all.names("pre-delete")).To(And(ContainElement(ipam), ConsistOf(all.names("MutatingAdmissionPolicyBinding"))), "uninstalling removes them first")
	for want, served := range map[string][]string{"v1": {"v1beta1", "v1"}, "v1beta1": {"v1beta1"}} {
		g.Expect(must(render(namespace, "", served...))["MutatingAdmissionPolicy/"+ipam].GetAPIVersion()).To(Equal(policyAPI + want))
	}
}

func TestTheManualsValuesAreAccepted(t *testing.T) {
	g := NewWithT(t)
	samples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../../../docs/install.md")), -1)
	g.Expect(samples).NotTo(BeEmpty())
	for _, sample := range samples {
		g.Expect(render(namespace, string(sample[1]))).Error().NotTo(HaveOccurred(), "%s", sample[1])
	}
}

// badValues are refused, with a message that has the text.
var badValues = map[string]string{
	"replicaCount: 1":                                                             "replicaCount",
	"controllers: {storage: {enabled: true}}":                                     "storage",
	"controllers: {node: {enabled: 'no'}}":                                        "/controllers/node/enabled",
	"controllers: {node: {flags: {max-concurrent-drains: 0}}}":                    "max-concurrent-drains",
	"controllers: {network: {flags: {addon-root: /x}}}":                           "addon-root",
	"controllers: {network: {flags: {leader-elect: false}}}":                      "leader-elect",
	"controllers: {ipam: {shards: {ring: r}}}":                                    "shards",
	"controllers: {ipam: {inPlaceOf: [metal3]}}":                                  "inPlaceOf",
	"controllers: {addon: {shards: {ring: r, label: l, names: [a]}}}":             "shards",
	"controllers: {addon: {shards: {names: [a]}}}":                                "label",
	"common: {replicas: -1}":                                                      "replicas",
	"common: {resources: {limits: {memory: 1GB}}}":                                "memory",
	"common: {resources: {limits: {memroy: 1Gi}}}":                                "memroy",
	"controllers: {addon: {shards: {label: 'bad label!', names: [a]}}}":           "/shards/label",
	"common: {tolerations: [{efect: NoSchedule}]}":                                "efect",
	"common: {volumes: [{name: a}]}":                                              "volumes",
	"common: {priorityClassName: Very High}":                                      "priorityClassName",
	"image: {repository: 'a/b:v1'}":                                               "repository",
	"{common: {flags: {metrics-insecure: true}}, monitoring: {podMonitor: true}}": "scrapes over HTTPS",
}

func TestBadValuesAreNamed(t *testing.T) {
	for values, want := range badValues {
		NewWithT(t).Expect(render(namespace, values)).Error().To(MatchError(ContainSubstring(want)), values)
	}
}

func TestTheKrewManifestNamesEachArchive(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	for _, name := range []string{"linux-amd64.tar.gz", "darwin-arm64.tar.gz", "linux-amd64-image.tar"} {
		g.Expect(os.WriteFile(filepath.Join(dir, "belay-v1.2.3-"+name), []byte(name), 0o600)).To(Succeed())
	}
	plugin := must(testRelease.krew(must(loadConfig(configDir)), dir))
	g.Expect(plugin.Object["spec"]).To(And(HaveKeyWithValue("version", "v1.2.3"), HaveKeyWithValue("platforms", HaveExactElements(And(
		HaveKeyWithValue("uri", "https://example.com/v1.2.3/belay-v1.2.3-darwin-arm64.tar.gz"),
		HaveKeyWithValue("sha256", fmt.Sprintf("%x", sha256.Sum256([]byte("darwin-arm64.tar.gz")))),
		HaveKeyWithValue("selector", HaveKeyWithValue("matchLabels", map[string]any{"os": "darwin", "arch": "arm64"})),
	), HaveKeyWithValue("uri", HaveSuffix("linux-amd64.tar.gz"))))))
}
