# Makes the addon controller a cluster administrator. See docs/addon.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ../../rbac/addon-wide
  - binding.yaml
