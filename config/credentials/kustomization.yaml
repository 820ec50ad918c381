# Gives the grids' credentials a namespace of their own, so that ipam cannot read the other controllers' Secrets. List it after that component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - namespace.yaml
patches:
  - target: {kind: "Role|RoleBinding", name: belay-ipam}
    patch: '[{"op": "replace", "path": "/metadata/namespace", "value": "belay-ipam"}]'
  - target: {kind: Deployment, name: belay-ipam}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--credentials-namespace=belay-ipam"}]'
