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
