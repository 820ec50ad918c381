package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

var clusterctlPath = flag.String("clusterctl", "", "install, move and upgrade the provider with this program")

func renderProvider(t *testing.T) string {
	return shell{t: t}.run(cp.Kubectl(), "kustomize", manifests+"/clusterctl")
}

func TestTheProviderForClusterctlHasOnlyTheKindsOfIPAM(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	var kinds []string
	for document := range strings.SplitSeq(renderProvider(t), "\n---\n") {
		var obj metav1.PartialObjectMetadata
		g.Expect(yaml.Unmarshal([]byte(document), &obj)).To(Succeed())
		g.Expect(obj.Labels).To(HaveKeyWithValue(clusterv1.ProviderNameLabel, "ipam-belay"), obj.Name)
		if obj.Kind == "CustomResourceDefinition" {
			kinds = append(kinds, strings.TrimSuffix(obj.Name, ".belay.dev"))
		}
	}
	g.Expect(kinds).To(ConsistOf("ippools", "globalippools", "infobloxippools", "infobloxinstances"))
}

func TestClusterctlInstallsMovesAndUpgrades(t *testing.T) {
	if *clusterctlPath == "" {
		t.Skip("run make check-clusterctl")
	}
	sh := newRepository(t)
	grid := infoblox.Start(infoblox.Options{Networks: []string{"10.2.0.0/24"}})
	t.Cleanup(grid.Close)
	from, to := newManagementCluster(t, sh), newManagementCluster(t, sh)
	instance, login := grid.Instance("grid", deploy.Namespace)
	testbed.Create(to, login.DeepCopy())
	testbed.Create(from, login)
	testbed.Create(from, instance)
	from.Expect(from.in.cluster.Kubectl(t.Context(), `---
{apiVersion: belay.dev/v1alpha1, kind: IPPool, metadata: {name: pool}, spec: {addresses: [10.0.0.1-10.0.0.9], prefix: 24}}
---
{apiVersion: belay.dev/v1alpha1, kind: GlobalIPPool, metadata: {name: pool}, spec: {addresses: [10.1.0.1-10.1.0.9], prefix: 24}}
---
{apiVersion: belay.dev/v1alpha1, kind: InfobloxIPPool, metadata: {name: pool}, spec: {instance: {name: grid}, subnets: [{cidr: 10.2.0.0/24}]}}
`, "apply", "-f", "-")).Error().NotTo(HaveOccurred())
	cluster := testbed.Create(from, &clusterv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "prod"},
		Spec:       clusterv1.ClusterSpec{ClusterNetwork: clusterv1.ClusterNetwork{ServiceDomain: "cluster.local"}}, // a spec may not be empty
	})
	from.SetStatus(cluster, `{"initialization": {"infrastructureProvisioned": true}, "conditions": [
		{"type": "ControlPlaneInitialized", "status": "True", "reason": "Initialized", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`)

	// Each pool's first address is free again, so a claim that was served anew would show.
	kinds := []string{"IPPool", "GlobalIPPool", "InfobloxIPPool"}
	for _, kind := range kinds {
		first := from.claim(cluster, "first", kind)
		from.claim(cluster, "moved", kind)
		from.in.kubectl("delete", "ipaddressclaim", first.Name)
	}
	before, records := from.bound(), grid.Records()
	from.Expect(before).To(Equal(map[string]string{"moved-ippool": "10.0.0.2", "moved-globalippool": "10.1.0.2", "moved-infobloxippool": "10.2.0.2"}))
	hostCalls := len(grid.Calls("record:host"))

	// The move takes no other step. The global pool goes on in the target, and stops in the source.
	from.clusterctl("move", "--to-kubeconfig", to.in.cluster.KubeconfigFile)
	reason := []string{"get", "globalippool/pool", `-o=jsonpath={.status.conditions[?(@.type=="Ready")].reason}`}
	from.Eventually(func() string { return from.in.kubectl(reason...) }).Should(Equal("PoolCopied"))
	to.Eventually(func() string { return to.in.kubectl(reason...) }).Should(Equal("Reconciled"))
	refused := testbed.Create(from, capi.Claim("default", "refused", "GlobalIPPool", "pool"))
	from.Eventually(func() string { return fmt.Sprint(testbed.Read(from, refused).Status.Conditions) }).Should(ContainSubstring("belay.dev/resume"))

	// These are the steps that its message asks for, if it is to stay in use on both sides.
	from.in.kubectl("patch", "globalippool/pool", "--type=merge", `--patch={"spec":{"addresses":["10.1.0.5-10.1.0.9"]}}`)
	to.in.kubectl("patch", "globalippool/pool", "--type=merge", `--patch={"spec":{"addresses":["10.1.0.1-10.1.0.4"]}}`)
	from.in.kubectl("annotate", "globalippool/pool", "belay.dev/resume=true")
	from.Eventually(from.bound).Should(Equal(map[string]string{"refused": "10.1.0.5"}))
	from.in.kubectl("delete", "ipaddressclaim", refused.Name)
	to.Eventually(to.bound).Should(Equal(before))
	from.Eventually(from.in.kubectl).WithArguments("get", "ipaddressclaims,ipaddresses.ipam.cluster.x-k8s.io,ippools,infobloxippools", "-o=name").Should(BeEmpty())
	to.Expect(grid.Records()).To(Equal(records))
	to.Expect(grid.Calls("record:host")).To(HaveLen(hostCalls))

	to.Expect(to.replica.Close()).To(Succeed())
	to.clusterctl("upgrade", "apply", "--ipam=belay:v0.1.0", "--wait-providers=false")
	to.start()
	to.Expect(to.bound()).To(Equal(before))
	for _, kind := range kinds {
		to.claim(testbed.Read(to, cluster), "new", kind)
	}
	to.Expect(to.bound()).To(And(HaveKeyWithValue("new-ippool", "10.0.0.1"), HaveKeyWithValue("new-globalippool", "10.1.0.1"), HaveKeyWithValue("new-infobloxippool", "10.2.0.1")))
	to.in.kubectl("delete", "ipaddressclaims", "--all")
	to.Expect(grid.Records()).To(BeEmpty())
	to.in.kubectl("delete", "ippools.belay.dev,globalippools.belay.dev,infobloxippools.belay.dev", "--all", "-A")
	to.in.kubectl("delete", "infobloxinstances.belay.dev", "--all")
	to.clusterctl("delete", "--ipam=belay", "--include-crd")
	to.in.kubectl("delete", "clusterrolebinding", "belay-ipam", "belay-metrics-auth-ipam")
	to.in.kubectl("delete", "clusterrole", "belay-ipam", "belay-leader-election-ipam")
	left := to.in.kubectl("get", "deployments,validatingwebhookconfigurations,clusterroles,clusterrolebindings", "-A", "-o=name", "-l", clusterv1.ProviderNameLabel+"=ipam-belay")
	to.Expect(strings.Fields(left)).To(ConsistOf(HaveSuffix("/belay-metrics-reader")))
}

// newRepository returns a shell in which clusterctl finds the provider and Cluster API's CRDs, and goes nowhere else.
func newRepository(t *testing.T) shell {
	g, dir := NewWithT(t), t.TempDir()
	write := func(name, text string) {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	metadata, err := os.ReadFile(manifests + "/clusterctl/metadata.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	components := renderProvider(t)
	for _, version := range []string{"v0.0.1", "v0.1.0"} {
		write("ipam-belay/"+version+"/ipam-components.yaml", strings.ReplaceAll(components, "belay-operator:dev", "registry.example.com/belay-operator:"+version))
		write("ipam-belay/"+version+"/metadata.yaml", string(metadata))
	}
	crds, err := capi.CRDs(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	core := "{apiVersion: v1, kind: Namespace, metadata: {name: capi-system}}\n"
	for _, crd := range crds {
		text, err := yaml.Marshal(crd)
		g.Expect(err).NotTo(HaveOccurred())
		core += "---\n" + string(text)
	}
	write("cluster-api/v1.14.2/core-components.yaml", "---\n"+core)
	write("cluster-api/v1.14.2/metadata.yaml", "---\n{apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3, kind: Metadata, releaseSeries: [{major: 1, minor: 14, contract: v1beta2}]}")
	write("cluster-api/clusterctl.yaml", fmt.Sprintf(`cert-manager: {externallyProvisioned: "true"}
providers:
  - {name: cluster-api, type: CoreProvider, url: %[1]s/cluster-api/v1.14.2/core-components.yaml}
  - {name: belay, type: IPAMProvider, url: %[1]s/ipam-belay/v0.0.1/ipam-components.yaml}
`, dir))
	return shell{t: t, dir: dir, env: []string{"CLUSTERCTL_DISABLE_VERSIONCHECK=true", "HOME=" + dir, "XDG_CONFIG_HOME=" + dir}}
}

// A managementCluster has the provider at work, installed by clusterctl. Of cert-manager it has only the kinds.
type managementCluster struct {
	*testbed.Bed
	in      *installation
	sh      shell
	replica *deploy.Replica
}

func newManagementCluster(t *testing.T, sh shell) *managementCluster {
	in, scheme := newInstallation(t, "garbagecollector"), runtime.NewScheme()
	in.Expect(ipam.AddToScheme(scheme)).To(Succeed())
	in.Expect(admissionv1.AddToScheme(scheme)).To(Succeed())
	m := &managementCluster{Bed: testbed.New(t, in.cluster.Config, client.Options{Scheme: scheme}), in: in, sh: sh}
	m.Expect(in.cluster.InstallCRDs(certManagerKind("Issuer"), certManagerKind("Certificate"))).To(Succeed())
	m.clusterctl("init", "--core=cluster-api:v1.14.2", "--bootstrap=-", "--control-plane=-", "--ipam=belay:v0.0.1")
	m.start()
	return m
}

func certManagerKind(kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".cert-manager.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "cert-manager.io", Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			}}},
		},
	}
}

func (m *managementCluster) clusterctl(args ...string) {
	m.sh.t.Helper()
	m.sh.run(*clusterctlPath, append(args, "--kubeconfig", m.in.cluster.KubeconfigFile)...)
}

// start runs a replica, and leads the installed webhooks to it. They fail closed here, so that none is passed unheard.
func (m *managementCluster) start() {
	serving := envtest.WebhookInstallOptions{LocalServingHost: "127.0.0.1"}
	m.Expect(serving.PrepWithoutInstalling()).To(Succeed())
	m.sh.t.Cleanup(func() { m.Expect(serving.Cleanup()).To(Succeed()) })
	testbed.Update(m, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "belay-ipam"}}, func(config *admissionv1.ValidatingWebhookConfiguration) {
		for i := range config.Webhooks {
			hook := &config.Webhooks[i]
			url := fmt.Sprintf("https://127.0.0.1:%d%s", serving.LocalServingPort, *hook.ClientConfig.Service.Path)
			hook.ClientConfig, hook.FailurePolicy = admissionv1.WebhookClientConfig{URL: &url, CABundle: serving.LocalServingCAData}, new(admissionv1.Fail)
		}
	})
	m.replica = m.in.start("ipam", fmt.Sprint("--webhook-port=", serving.LocalServingPort), "--webhook-cert-dir="+serving.LocalServingCertDir)
	m.Expect(m.replica.Await(m.sh.t.Context(), deploy.Working)).To(Succeed())
	m.Eventually(get).WithArguments(m.sh.t.Context(), m.replica.Probes+"/readyz").Should(Equal("ok"))
}

// claim makes a claim that moves with its cluster, and waits for its address.
func (m *managementCluster) claim(cluster *clusterv1.Cluster, prefix, kind string) *ipamv1.IPAddressClaim {
	claim := capi.Claim(cluster.Namespace, prefix+"-"+strings.ToLower(kind), kind, "pool")
	claim.Spec.ClusterName = cluster.Name
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: cluster.Name, UID: cluster.UID}}
	testbed.Create(m, claim)
	m.Eventually(m.bound).Should(HaveKey(claim.Name))
	return claim
}

// bound returns the address of each claim that is Ready.
func (m *managementCluster) bound() map[string]string {
	var claims ipamv1.IPAddressClaimList
	m.Expect(m.API.List(m.sh.t.Context(), &claims)).To(Succeed())
	addresses := map[string]string{}
	for _, claim := range claims.Items {
		if testbed.State(claim.Status.Conditions) == "Ready" {
			named := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Status.AddressRef.Name}}
			addresses[claim.Name] = testbed.Read(m, named).Spec.Address
		}
	}
	return addresses
}
