apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -addon
resources:
  - ../../../deployment
labels:
  - pairs: {app.kubernetes.io/component: addon}
    includeSelectors: true
patches:
  - target: {kind: ClusterRoleBinding, name: belay}
    patch: '[{"op": "replace", "path": "/roleRef/name", "value": "belay-addon"}]'
  - target: {kind: ClusterRole, name: belay-leader-election}
    patch: '[{"op": "add", "path": "/rules/0/resourceNames", "value": ["belay-addon"]}]'
  # Packages are rendered in child processes, each of which may take 768 MiB. This is room for three, and for the operator.
  - target: {kind: Deployment, name: belay}
    patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/resources/limits/memory", "value": "3Gi"}]'
