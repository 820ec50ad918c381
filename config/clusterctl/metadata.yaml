# clusterctl installs only a version whose series is here, and upgrades only from one.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 0, minor: 0, contract: v1beta2}
  - {major: 0, minor: 1, contract: v1beta2}
