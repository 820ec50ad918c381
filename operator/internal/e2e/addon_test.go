package e2e

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnAddonIsReadyWhenItsPodsAre(t *testing.T) {
	tr := begin(t)
	deployment := func(container string) string {
		return `'{apiVersion: apps/v1, kind: Deployment, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
    template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: "$IMAGE", ` + container + `}]}}}}'`
	}
	tr.apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: repository}
data:
  packages_agent_1.0.0_manifest.yaml: ` + deployment(`args: [serve]`) + `
  packages_agent_2.0.0_manifest.yaml: ` + deployment(`args: [serve], envFrom: [{secretRef: {name: licence}}]`) + `
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata: {name: $NAMESPACE}
spec:
  source: {configMap: {namespace: $NAMESPACE, name: repository}}
  package: agent
  version: 1.0.0
  targetNamespace: $NAMESPACE
  deletionPolicy: Delete`)
	addon := "addon/" + tr.namespace
	tr.awaitReady(addon)
	tr.Expect(tr.now("deployment/agent", "{.status.readyReplicas}")).To(Equal("1"))

	tr.kubectl("patch", addon, "--type=merge", `--patch={"spec":{"version":"2.0.0"}}`)
	tr.Eventually(tr.why(addon)).Should(ContainSubstring("licence"))
	tr.Expect(tr.now(addon, "{.status.version}")).To(Equal("1.0.0"), "the new pod lacks its Secret")

	tr.kubectl("create", "secret", "generic", "licence", "--from-literal=KEY=1")
	tr.Eventually(tr.get(addon, "{.status.version}")).Should(Equal("2.0.0"))
	tr.awaitReady(addon)

	tr.kubectl("delete", addon, "--timeout="+patience.String())
	tr.Eventually(tr.get("pods", "{.items[*].metadata.name}")).Should(BeEmpty())
}
