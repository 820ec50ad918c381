# Bind this to whatever scrapes the metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: belay-metrics-reader
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
