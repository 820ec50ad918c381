---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.node-rollout
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "NodeRollout" &&
      !("belay.dev/node-rollout" in object.metadata.?finalizers.orValue([])) &&
      !(string(object[?"metadata"][?"annotations"][?"belay.dev/paused"].orValue("")) in ["true"])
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
        + ["belay.dev/node-rollout"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.node-rollout
spec:
  policyName: belay.dev.node-rollout
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.node-retirement
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "NodeRetirement" &&
      !("belay.dev/node-retirement" in object.metadata.?finalizers.orValue([])) &&
      !(string(object[?"metadata"][?"annotations"][?"belay.dev/paused"].orValue("")) in ["true"])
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
        + ["belay.dev/node-retirement"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.node-retirement
spec:
  policyName: belay.dev.node-retirement
