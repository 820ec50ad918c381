# What an administrator adds for a kind in --infrastructure-kinds. In the tests, ConfigMaps stand for machines.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-node-infrastructure
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, delete]
