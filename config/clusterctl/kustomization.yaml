# The ipam controller alone, as a provider for clusterctl. make dist renders this as ipam-components.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - ../components/ipam
  - ../webhook # clusterctl installs cert-manager
labels:
  - pairs: {cluster.x-k8s.io/provider: ipam-belay}
patches:
  # clusterctl moves the objects of every CRD here, and may be told to delete the CRDs. The other controllers' stay out.
  - target: {kind: CustomResourceDefinition, labelSelector: "!clusterctl.cluster.x-k8s.io"}
    patch: '{"$patch": "delete", "kind": "CustomResourceDefinition", "metadata": {"name": "any"}}'
images:
  - {name: belay-operator, newName: belay-operator, newTag: dev}
