---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.addon
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "Addon" &&
      !("belay.dev/addon" in object.metadata.?finalizers.orValue([])) &&
      !(string(object[?"metadata"][?"annotations"][?"belay.dev/paused"].orValue("")) in ["true"]) &&
      string(object[?"spec"][?"deletionPolicy"].orValue("")) in ["Delete"]
    name: needs-finalizer
  matchConstraints:
    matchPolicy: Exact
    resourceRules:
    - apiGroups:
      - belay.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      resources:
      - '*'
  mutations:
  - jsonPatch:
      expression: '[JSONPatch{op: "add", path: "/metadata/finalizers", value: object.metadata.?finalizers.orValue([])
        + ["belay.dev/addon"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.addon
spec:
  policyName: belay.dev.addon
