apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: belay-ipam-in-place
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: belay-ipam-in-place}
subjects:
  - {kind: ServiceAccount, name: belay-ipam, namespace: belay-system}
