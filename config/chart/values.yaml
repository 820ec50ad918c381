# docs/install.md explains these, and values.schema.json checks them.

image:
  repository: belay-operator
  # The default is the chart's appVersion.
  tag: ""
  # A digest, such as sha256:..., is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# What all controllers share. Each of these may also be given under one controller, and wins there:
# maps are merged, and lists are replaced.
common:
  replicas: 2
  # Flags of belay-operator, without the dashes, such as {zap-log-level: debug, watch-namespaces: [shop, blog]}.
  flags: {}
  # As in a pod. An entry replaces the chart's own of the same name.
  env: []
  volumes: []
  volumeMounts: []
  tolerations: []
  nodeSelector: {}
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  # Merged over the chart's own: requests of 50m and 96Mi, and a memory limit of 1Gi.
  resources: {}

controllers:
  network:
    enabled: true
    # Either {label: KEY, names: [eu, us]} or {ring: NAME}. See docs/sharding.md.
    shards: {}

  # It reads the grids' credentials in the namespace belay-ipam, which the chart makes.
  # To use a namespace that you already have, name it in the flag credentials-namespace.
  ipam:
    enabled: true
    # Refuse a bad pool, or the deletion of one in use, at admission. It needs cert-manager.
    webhook: false
    # Also serve the pools of these providers, which must have stopped: in-cluster, infoblox.
    inPlaceOf: []

  # It may evict any pod and delete any Node.
  node:
    enabled: false
    # The namespaces in which a NodeRollout may run Jobs.
    jobNamespaces: []

  # It reads its OCI configuration from the Secret belay-oci.
  oke:
    enabled: false
    # Serve Cluster Autoscaler on port 8086. It needs the Secret belay-autoscaler-tls.
    autoscaler: false

  addon:
    enabled: false
    # Let it apply any package. Whoever can write an Addon is then a cluster administrator.
    clusterAdmin: false
    # As for network.
    shards: {}
    # It renders packages in child processes, so a limit under common does not replace this one.
    resources:
      limits: {memory: 3Gi}

# Install and upgrade the CRDs. Helm never deletes them.
crds: true

# Have the API server add our finalizers, where it serves MutatingAdmissionPolicy. See docs/finalizer-policy.md.
finalizerPolicies: true

monitoring:
  # A PodMonitor, with a token that may read metrics. It needs the Prometheus Operator.
  podMonitor: false
  # The alerts, as a PrometheusRule. It needs the Prometheus Operator.
  alerts: false
  # The Grafana dashboard, as a ConfigMap with the label that Grafana's sidecar looks for.
  dashboard: false
  # Labels for all three, such as {release: kube-prometheus-stack}, by which your Prometheus selects them.
  labels: {}
