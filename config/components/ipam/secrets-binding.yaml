# The grids' credentials, in the operator's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: belay-ipam
  namespace: belay-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: belay-ipam}
subjects:
  - {kind: ServiceAccount, name: belay-ipam, namespace: belay-system}
