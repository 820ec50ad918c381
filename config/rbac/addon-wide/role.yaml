# Opt-in. With this role the addon controller can apply any package, so whoever can write an Addon,
# or a source that one reads, is a cluster administrator. docs/addon.md shows a narrower way.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-addon-wide
rules:
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, watch, create, patch, delete]
# A package's roles may grant what the operator itself does not hold.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, roles]
  verbs: [bind, escalate]
# For spec.serviceAccountName.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
