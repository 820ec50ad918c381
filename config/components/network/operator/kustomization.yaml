apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -network
resources:
  - ../../../deployment
labels:
  - pairs: {app.kubernetes.io/component: network}
    includeSelectors: true
patches:
  - target: {kind: ClusterRoleBinding, name: belay}
    patch: '[{"op": "replace", "path": "/roleRef/name", "value": "belay-network"}]'
  - target: {kind: ClusterRole, name: belay-leader-election}
    patch: '[{"op": "add", "path": "/rules/0/resourceNames", "value": ["belay-network"]}]'
