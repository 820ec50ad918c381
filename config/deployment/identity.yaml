apiVersion: v1
kind: ServiceAccount
metadata:
  name: belay
---
# Each controller's kustomization points this at the ClusterRole of its own name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: belay
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unset}
subjects:
  - {kind: ServiceAccount, name: belay}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: belay-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: belay-leader-election}
subjects:
  - {kind: ServiceAccount, name: belay}
---
# To ask the API server who is scraping the metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: belay-metrics-auth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: belay}
