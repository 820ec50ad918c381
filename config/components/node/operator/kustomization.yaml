apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -node
resources:
  - ../../../deployment
labels:
  - pairs: {app.kubernetes.io/component: node}
    includeSelectors: true
patches:
  - target: {kind: ClusterRoleBinding, name: belay}
    patch: '[{"op": "replace", "path": "/roleRef/name", "value": "belay-node"}]'
  - target: {kind: ClusterRole, name: belay-leader-election}
    patch: '[{"op": "add", "path": "/rules/0/resourceNames", "value": ["belay-node"]}]'
