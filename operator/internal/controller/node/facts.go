package node

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// This file reads what a Node says of itself.

// readiness is the status of the Node's Ready condition, or empty.
func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return ""
}

// unreachable is not the same as not ready: a kubelet that reports False still ends pods.
func unreachable(node *corev1.Node) bool { return readiness(node) == corev1.ConditionUnknown }

// working reports whether a Node is neither failing nor being deleted.
func working(node *corev1.Node) bool {
	return node.DeletionTimestamp == nil && readiness(node) != corev1.ConditionFalse && !unreachable(node)
}

// available reports whether a Node takes pods.
func available(node *corev1.Node) bool { return working(node) && !node.Spec.Unschedulable }

// carriesOn reports whether a Node counts towards the control plane's majority.
func carriesOn(node *corev1.Node) bool {
	return working(node) && isControlPlane(node) && len(cordonHolders(node)) == 0
}

func isControlPlane(node *corev1.Node) bool {
	_, current := node.Labels["node-role.kubernetes.io/control-plane"]
	_, former := node.Labels["node-role.kubernetes.io/master"]
	return current || former
}

// managerOf returns the Cluster API object that manages a Node. One of a MachinePool may have only an owner.
func managerOf(node *corev1.Node) string {
	if machine := node.Annotations["cluster.x-k8s.io/machine"]; machine != "" || node.Annotations["cluster.x-k8s.io/cluster-name"] == "" {
		return machine
	}
	return strings.Trim(node.Annotations["cluster.x-k8s.io/owner-kind"]+"/"+node.Annotations["cluster.x-k8s.io/owner-name"], "/")
}
