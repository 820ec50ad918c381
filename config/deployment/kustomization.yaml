# One controller's own Deployment and identity. Each component adds its name to these.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: belay-system
resources:
  - deployment.yaml
  - identity.yaml
  - ../rbac/leader-election
labels:
  - pairs: {app.kubernetes.io/name: belay-operator}
    includeSelectors: true
