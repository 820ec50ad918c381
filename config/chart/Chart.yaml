# This directory is only half of the chart. make chart adds the manifests, which it renders from the kustomizations
# beside this directory, and the versions. See operator/internal/dist.
apiVersion: v2
name: belay
description: Belay's controllers for secondary networks, IP addresses, Node retirement, OKE node pools and add-ons
type: application
home: https://github.com/belay-k8s/belay
sources: [https://github.com/belay-k8s/belay]
version: 0.0.0-dev
