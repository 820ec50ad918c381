# What ipam needs besides its own role for --in-place-of. See docs/ipam-in-place.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-ipam-in-place
rules:
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [inclusterippools, globalinclusterippools, inclusterprefixpools, globalinclusterprefixpools, infobloxippools]
  verbs: [get, list, watch, patch]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [infobloxinstances]
  verbs: [get, list, watch]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources:
  - inclusterippools/status
  - globalinclusterippools/status
  - inclusterprefixpools/status
  - globalinclusterprefixpools/status
  - infobloxippools/status
  - infobloxinstances/status
  verbs: [patch]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources:
  - inclusterippools/finalizers
  - globalinclusterippools/finalizers
  - inclusterprefixpools/finalizers
  - globalinclusterprefixpools/finalizers
  - infobloxippools/finalizers
  verbs: [update]
# To see whether those providers have stopped, and whether their webhooks are in the way.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [7bb7acb4.ipam.cluster.x-k8s.io]
  verbs: [list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
