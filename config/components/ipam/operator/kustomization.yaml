apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -ipam
resources:
  - ../../../deployment
labels:
  - pairs: {app.kubernetes.io/component: ipam}
    includeSelectors: true
patches:
  - target: {kind: ClusterRoleBinding, name: belay}
    patch: '[{"op": "replace", "path": "/roleRef/name", "value": "belay-ipam"}]'
  - target: {kind: ClusterRole, name: belay-leader-election}
    patch: '[{"op": "add", "path": "/rules/0/resourceNames", "value": ["belay-ipam"]}]'
