# Has ipam serve other providers' kinds too. List it after that component, and see docs/ipam-in-place.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ../rbac/ipam-in-place
  - binding.yaml
patches:
  - target: {kind: Deployment, name: belay-ipam}
    patch: | # in-cluster, infoblox, or both with a comma between them
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --in-place-of=in-cluster}
