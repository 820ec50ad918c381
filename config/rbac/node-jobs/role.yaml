# Opt-in, for a NodeRollout whose maintenance is a Job. Whoever may make a Job in a namespace can use
# its accounts and Secrets, so bind this with a RoleBinding in just that one. See docs/rollout.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-node-jobs
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
