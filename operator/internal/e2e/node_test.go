package e2e

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const workers = "!node-role.kubernetes.io/control-plane"

// beginOnWorkers starts a case that drains nodes, with two pods that a PodDisruptionBudget guards.
func beginOnWorkers(t *testing.T) (tr *trial, names []string) {
	tr = beginAlone(t)
	if names = strings.Fields(tr.now("nodes", "{.items[*].metadata.name}", workers)); len(names) < 2 {
		t.Skip("it needs two worker nodes")
	}
	tr.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "$IMAGE"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}`)
	tr.Eventually(tr.get("poddisruptionbudget/web", "{.status.currentHealthy}")).Should(Equal("2"))
	return tr, names
}

// leader returns the pod that runs the node controller, and its node.
func (tr *trial) leader() (pod, node string) {
	system := tr.in("belay-system")
	tr.Eventually(func() (err error) {
		holder, _ := system.get("lease/belay-node", "{.spec.holderIdentity}")()
		pod, _, _ = strings.Cut(holder, "_")
		node, err = system.get("pod/"+pod, "{.spec.nodeName}")()
		return err
	}).Should(Succeed())
	return pod, node
}

func (tr *trial) expectGone(operatorPod string) {
	tr.t.Helper()
	tr.Expect(tr.in("belay-system").now("pods", "{.items[*].metadata.name}")).NotTo(ContainSubstring(operatorPod))
}

func TestADrainEvictsTheOperatorItselfAndHeedsABudget(t *testing.T) {
	tr, _ := beginOnWorkers(t)
	leader, node := tr.leader()
	// Whatever the scheduler chose, a guarded pod is to be on that node.
	tr.apply(`
apiVersion: v1
kind: Pod
metadata: {name: guarded, labels: {app: guarded}}
spec: {nodeName: ` + node + `, containers: [{name: main, image: "$IMAGE"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keep-one}
spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}`)
	tr.awaitReady("pod/guarded")
	tr.apply(`
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata: {name: $NAMESPACE}
spec: {nodeName: ` + node + `, evictBarePods: true, deleteEmptyDirData: true}`)
	retirement := "noderetirement/" + tr.namespace

	tr.Eventually(tr.in("belay-system").get("pods", "{.items[*].spec.nodeName}")).ShouldNot(ContainSubstring(node))
	tr.expectGone(leader)
	tr.Eventually(tr.get(retirement, `{.status.blockingPods[?(@.pod=="`+tr.namespace+`/guarded")].reason}`)).Should(Equal("DisruptionBudget"))
	tr.Eventually(tr.why(retirement)).Should(ContainSubstring("keep-one"))

	tr.kubectl("delete", "poddisruptionbudget/keep-one")
	tr.awaitReady(retirement)
	tr.Expect(tr.now("pods", "{.items[*].spec.nodeName}")).NotTo(ContainSubstring(node))
	tr.kubectl("delete", retirement, "--timeout="+patience.String())
	tr.Expect(tr.now("node/"+node, "{.spec.unschedulable}")).To(BeEmpty())
}

func TestARolloutMaintainsEachNodeOnceThoughItEvictsTheOperator(t *testing.T) {
	tr, names := beginOnWorkers(t)
	leader, _ := tr.leader()
	tr.kubectl("create", "rolebinding", "belay-jobs", "--clusterrole=belay-node-jobs", "--serviceaccount=belay-system:belay-node")
	tr.apply(`
apiVersion: belay.dev/v1alpha1
kind: NodeRollout
metadata: {name: $NAMESPACE}
spec:
  nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]}
  drain: {deleteEmptyDirData: true}
  maintenance:
    job:
      metadata: {namespace: $NAMESPACE}
      spec:
        template:
          spec:
            volumes: [{name: log, hostPath: {path: /run/$NAMESPACE, type: DirectoryOrCreate}}]
            containers:
            - {name: patch, image: "$IMAGE", command: [sh, -c, 'echo $BELAY_NODE >>/log/runs'], volumeMounts: [{name: log, mountPath: /log}]}`)
	tr.awaitReady("noderollout/" + tr.namespace)
	tr.expectGone(leader)
	tr.Expect(tr.now("nodes", "{.items[*].spec.unschedulable}")).To(BeEmpty())
	tr.Eventually(tr.get("deployment/web", "{.status.readyReplicas}")).Should(Equal("2"))

	for _, node := range names {
		tr.apply(`
apiVersion: v1
kind: Pod
metadata: {name: read-` + node + `}
spec:
  nodeName: ` + node + `
  restartPolicy: Never
  volumes: [{name: log, hostPath: {path: /run/$NAMESPACE}}]
  containers: [{name: read, image: "$IMAGE", command: [cat, /log/runs], volumeMounts: [{name: log, mountPath: /log}]}]`)
	}
	for _, node := range names {
		tr.Eventually(tr.get("pod/read-"+node, "{.status.phase}")).Should(Equal("Succeeded"))
		tr.Expect(tr.kubectl("logs", "read-"+node)).To(Equal(node))
	}
}
