# The controllers that need no credentials and no wide rights. Each of the others is one line more.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - ../components/network
  - ../components/ipam
  - ../credentials
  # - ../webhook
  # - ../in-place
  # - ../components/node
  # - ../components/oke
  # - ../autoscaler
  # - ../components/addon
  # - ../components/addon-wide
images:
  - {name: belay-operator, newName: belay-operator, newTag: dev}
