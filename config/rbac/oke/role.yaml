---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-oke
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - patch
- apiGroups:
  - belay.dev
  resources:
  - okenodepooldiscoveries
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - belay.dev
  resources:
  - okenodepooldiscoveries/status
  - okenodepools/status
  verbs:
  - patch
- apiGroups:
  - belay.dev
  resources:
  - okenodepools
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
