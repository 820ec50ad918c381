apiVersion: v1
kind: Namespace
metadata:
  name: belay-ipam
  labels:
    pod-security.kubernetes.io/enforce: restricted
