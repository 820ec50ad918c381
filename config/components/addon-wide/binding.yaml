apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: belay-addon-wide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: belay-addon-wide}
subjects:
  - {kind: ServiceAccount, name: belay-addon, namespace: belay-system}
