# The krew manifest of kubectl-belay. make dist fills in the version, and a platform for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: belay
spec:
  homepage: https://github.com/belay-k8s/belay
  shortDescription: Explain why an object is stuck
  description: |
    "kubectl belay why" follows an object down to its root causes, and says how
    long each has been so and what to do next. "kubectl belay stuck" lists all
    that is stalled, overdue or slow to terminate. The plugin can also pause,
    resume and retry the objects of operators that are built on Belay.
