apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - operator
  - ../../rbac/oke
patches:
  # Without this Secret the operator runs, and its objects say what is missing.
  - target: {kind: Deployment, name: belay-oke}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --oci-config-file=/oci/config}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts, value: [{name: oci, mountPath: /oci, readOnly: true}]}
      - {op: add, path: /spec/template/spec/volumes, value: [{name: oci, secret: {secretName: belay-oci, optional: true}}]}
