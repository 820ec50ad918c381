package e2e

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func beginWithMultus(t *testing.T) *trial {
	if *multus == "" {
		t.Skip("give MULTUS, the path of multus or multus-daemon")
	}
	return begin(t)
}

func network(name, config string) string {
	return fmt.Sprintf(`
---
{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: %s}, spec: {config: %q}}`, name, config)
}

// gatedPod is a pod with the readiness gate, and whatever more annotations and spec hold.
func gatedPod(name, networks, annotations, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {pod: %[1]s}, annotations: {k8s.v1.cni.cncf.io/networks: %q, %s}}
spec: {readinessGates: [{conditionType: %s}], containers: [{name: main, image: "$IMAGE"}], %s}`, name, networks, annotations, v1alpha1.NetworksReadinessGate, spec)
}

func check(pod string) string {
	return fmt.Sprintf(`
---
{apiVersion: belay.dev/v1alpha1, kind: NetworkCheck, metadata: {name: %s}, spec: {podSelector: {matchLabels: {pod: %[1]s}}}}`, pod)
}

func (tr *trial) gate(pod string) func() (string, error) {
	return tr.condition("pod/"+pod, v1alpha1.NetworksReadinessGate)
}

// bridged is the config of a network of its own, whose addresses are in 10.0.n.0/24.
func bridged(n int, version string) string {
	return fmt.Sprintf(`{%s "name": "net%d", "type": "bridge", "bridge": "br%[2]d", "ipam": {"type": "host-local", "subnet": "10.0.%[2]d.0/24"}}`, version, n)
}

const modern = `"cniVersion": "0.4.0",`

func TestMultusAttachesAPodAndItsGateOpens(t *testing.T) {
	tr := beginWithMultus(t)
	cases := map[string]struct{ config, networks, inPod string }{
		"plain":       {bridged(1, modern), "plain", "inet 10.0.1."},
		"named":       {bridged(2, `"cniVersion": "1.0.0",`), "named@storage0", "storage0"},
		"twice":       {bridged(3, modern), "twice,twice", "net2"},
		"v020":        {bridged(4, `"cniVersion": "0.2.0",`), "v020@old0", "inet 10.0.4."},
		"unversioned": {bridged(5, ""), "unversioned", "inet 10.0.5."},
		"layer2":      {`{` + modern + `"type": "bridge", "bridge": "br6"}`, "layer2", "net1"},
		"static": {
			`{` + modern + `"plugins": [{"type": "bridge", "bridge": "br7", "capabilities": {"ips": true}, "ipam": {"type": "static"}}, {"type": "tuning", "capabilities": {"mac": true}}]}`,
			`[{"name": "static", "ips": ["10.0.7.7/24", "fd00::7/64"], "mac": "02:00:00:00:00:07"}]`, "02:00:00:00:00:07",
		},
		// This plugin makes no interface at all, as those for DPDK and vhost-user do not.
		"silent": {`{` + modern + `"type": "static", "ipam": {"type": "static", "addresses": [{"address": "10.0.8.8/24"}]}}`, "silent", "eth0"},
	}
	var networks, pods string
	for name, tc := range cases {
		networks, pods = networks+network(name, tc.config), pods+gatedPod(name, tc.networks, "", "")+check(name)
	}
	tr.apply(networks + pods)
	for name, tc := range cases {
		tr.Eventually(tr.gate(name)).Should(HavePrefix("True"), name)
		tr.awaitReady("pod/" + name)
		tr.awaitReady("networkcheck/" + name)
		tr.Expect(tr.kubectl("exec", name, "--", "ip", "address")).To(ContainSubstring(tc.inPod), name)
	}
	tr.Expect(tr.now("networkcheck/plain", "{.status.networkAttachments.*[*]}")).To(HavePrefix("10.0.1."))

	// Multus acts only when a sandbox is made, so a later request is not met, even by a network that it never reports.
	tr.kubectl("annotate", "pod/plain", "--overwrite", "k8s.v1.cni.cncf.io/networks=plain,v020")
	tr.Eventually(tr.gate("plain")).Should(MatchRegexp("^False InterfaceMissing: .*v020"))
}

func TestMultusFailsAndThePodSaysWhy(t *testing.T) {
	tr := beginWithMultus(t)
	tr.in("kube-public").apply(network(tr.namespace, bridged(11, modern)))
	tr.apply(network("fine", bridged(12, modern)) + network("garbled", `{"type": `) +
		network("no-link", `{`+modern+`"type": "macvlan", "master": "absent0"}`) +
		network("no-plugin", `{`+modern+`"type": "absent"}`) +
		network("refusing", `{`+modern+`"type": "bridge", "bridge": "br13", "vlan": 9999}`) +
		network("small", `{`+modern+`"type": "bridge", "bridge": "br14", "ipam": {"type": "host-local", "subnet": "10.0.14.0/30"}}`) +
		gatedPod("first", "small", "", "nodeName: n1"))
	tr.awaitReady("pod/first")

	cases := map[string]struct{ networks, annotations, spec, reason string }{
		"absent":        {"absent", "", "", v1alpha1.ReasonNetworkNotFound},
		"garbled":       {"garbled", "", "", v1alpha1.ReasonInvalidNetworkConfig},
		"no-link":       {"fine,no-link", "", "", v1alpha1.ReasonHostLinkNotFound},
		"no-plugin":     {"no-plugin", "", "", v1alpha1.ReasonPluginNotFound},
		"refusing":      {"refusing", "", "", v1alpha1.ReasonAttachmentFailed},
		"second":        {"small", "", "nodeName: n1", v1alpha1.ReasonAddressPoolExhausted},
		"foreign":       {"kube-public/" + tr.namespace, "", "", v1alpha1.ReasonNetworkNotAllowed},
		"malformed":     {"a/b/c", "", "", v1alpha1.ReasonInvalidAnnotation},
		"empty-default": {"fine", `v1.multus-cni.io/default-network: ""`, "", v1alpha1.ReasonInvalidAnnotation},
		"host":          {"fine", "", "hostNetwork: true", v1alpha1.ReasonInterfaceMissing},
	}
	var pods string
	for name, tc := range cases {
		pods += gatedPod(name, tc.networks, tc.annotations, tc.spec)
	}
	tr.apply(pods)
	for name, tc := range cases {
		tr.Eventually(tr.gate(name)).Should(HavePrefix("False "+tc.reason), name)
		if name != "host" { // what we call a failure is one for the kubelet too
			tr.Eventually(tr.get("events", `{.items[?(@.involvedObject.name=="`+name+`")].reason}`)).Should(ContainSubstring("FailedCreatePodSandBox"), name)
		}
	}

	tr.kubectl("delete", "pod/first")
	tr.awaitReady("pod/second")
}

func TestMultusGivesTwoNodesOneAddress(t *testing.T) {
	tr := beginWithMultus(t)
	tr.apply(network("local", strings.Replace(bridged(21, modern), "/24", "/30", 1)) + gatedPod("a", "local", "", "nodeName: n1") + gatedPod("b", "local", "", "nodeName: n2") + `
---
{apiVersion: belay.dev/v1alpha1, kind: NetworkCheck, metadata: {name: all}, spec: {podSelector: {}}}`)
	tr.Eventually(tr.condition("networkcheck/all", "Ready")).Should(MatchRegexp("^False DuplicateAddress: .*10.0.21.2"))
}

func TestMultusIsNotCalledUntilAHeldPodsNetworkExists(t *testing.T) {
	tr := beginWithMultus(t)
	tr.apply(gatedPod("held", "late", "", "schedulingGates: [{name: "+v1alpha1.NetworksSchedulingGate+"}]"))
	reasons := tr.get("events", "{.items[*].reason}")
	tr.Eventually(reasons).Should(ContainSubstring(v1alpha1.ReasonNetworkNotFound))
	tr.apply(network("late", bridged(31, modern)))
	tr.awaitReady("pod/held")
	tr.Expect(reasons()).NotTo(ContainSubstring("NoNetworkFound"))
}

func TestWithoutMultusAPodThatAsksForANetworkIsNotReady(t *testing.T) {
	if *multus != "" || *kubeContext != "" {
		t.Skip("it needs nodes that are known to lack Multus")
	}
	tr := begin(t)
	tr.apply(gatedPod("asks", "storage", "", "") + gatedPod("content", "", "", ""))
	tr.awaitReady("pod/content")
	tr.Eventually(tr.condition("pod/asks", "ContainersReady")).Should(HavePrefix("True"))
	tr.Eventually(tr.gate("asks")).Should(HavePrefix("False " + v1alpha1.ReasonMultusNotInstalled))
	tr.Expect(tr.condition("pod/asks", "Ready")()).To(HavePrefix("False"))
}
