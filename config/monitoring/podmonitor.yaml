# Has the Prometheus Operator scrape every controller.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: belay
  namespace: belay-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: belay-operator}
  podMetricsEndpoints:
    - port: metrics
      scheme: https
      tlsConfig: {insecureSkipVerify: true} # each pod signs its own certificate
      authorization:
        credentials: {name: belay-scraper, key: token}
      honorLabels: true # or the budgets' label "endpoint" is overwritten with the port's name
---
# A PodMonitor cannot use Prometheus's own token, so it gets one that may read metrics and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: belay-scraper
  namespace: belay-system
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: belay-scraper
  namespace: belay-system
  annotations:
    kubernetes.io/service-account.name: belay-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: belay-scraper
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: belay-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: belay-scraper, namespace: belay-system}
