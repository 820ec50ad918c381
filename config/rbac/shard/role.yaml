# For --shard-label and --shard-ring, beside the controller's own role. Bind it with a RoleBinding, in the Leases' namespace only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-shard
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
