# What every controller needs. Add each controller as a component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - metrics-reader.yaml
