# Serves Cluster Autoscaler from the oke controller, over mutual TLS. List it after that component. See docs/oke.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - target: {kind: Deployment, name: belay-oke}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--autoscaler-bind-address=:8086"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --autoscaler-cert-dir=/tls}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: tls, mountPath: /tls, readOnly: true}}
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: tls, secret: {secretName: belay-autoscaler-tls}}}
