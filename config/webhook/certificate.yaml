# cert-manager, which Cluster API needs as well, issues and renews the certificate.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: belay-webhook
  namespace: belay-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: belay-webhook
  namespace: belay-system
spec:
  secretName: belay-webhook-tls
  dnsNames: [belay-webhook.belay-system.svc]
  issuerRef: {kind: Issuer, name: belay-webhook}
