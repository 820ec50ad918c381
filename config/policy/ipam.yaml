# belay.dev/infoblox-login-in-use has no policy, since only Go can ask its Only: use OnlyWhere.
# belay.dev/protect-address has no policy, since only Go can ask its Only: use OnlyWhere.
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.ippool-in-use
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "IPPool" &&
      !("belay.dev/ippool-in-use" in object.metadata.?finalizers.orValue([])) &&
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
        + ["belay.dev/ippool-in-use"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.ippool-in-use
spec:
  policyName: belay.dev.ippool-in-use
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.globalippool-in-use
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "GlobalIPPool" &&
      !("belay.dev/globalippool-in-use" in object.metadata.?finalizers.orValue([])) &&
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
        + ["belay.dev/globalippool-in-use"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.globalippool-in-use
spec:
  policyName: belay.dev.globalippool-in-use
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.infobloxippool-in-use
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "InfobloxIPPool" &&
      !("belay.dev/infobloxippool-in-use" in object.metadata.?finalizers.orValue([])) &&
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
        + ["belay.dev/infobloxippool-in-use"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.infobloxippool-in-use
spec:
  policyName: belay.dev.infobloxippool-in-use
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.infobloxinstance-in-use
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "InfobloxInstance" &&
      !("belay.dev/infobloxinstance-in-use" in object.metadata.?finalizers.orValue([])) &&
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
        + ["belay.dev/infobloxinstance-in-use"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.infobloxinstance-in-use
spec:
  policyName: belay.dev.infobloxinstance-in-use
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.ipaddressclaim
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: |-
      request.kind.kind == "IPAddressClaim" &&
      !("belay.dev/release-address" in object.metadata.?finalizers.orValue([])) &&
      !(string(object[?"metadata"][?"annotations"][?"belay.dev/paused"].orValue("")) in ["true"]) &&
      string(object[?"spec"][?"poolRef"][?"apiGroup"].orValue("")) in ["belay.dev"] &&
      string(object[?"spec"][?"poolRef"][?"kind"].orValue("")) in ["IPPool", "GlobalIPPool", "InfobloxIPPool"]
    name: needs-finalizer
  matchConstraints:
    matchPolicy: Exact
    resourceRules:
    - apiGroups:
      - ipam.cluster.x-k8s.io
      apiVersions:
      - v1beta2
      operations:
      - CREATE
      resources:
      - '*'
  mutations:
  - jsonPatch:
      expression: '[JSONPatch{op: "add", path: "/metadata/finalizers", value: object.metadata.?finalizers.orValue([])
        + ["belay.dev/release-address"]}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  labels:
    belay.dev/finalizer-policy: belay.dev
  name: belay.dev.ipaddressclaim
spec:
  policyName: belay.dev.ipaddressclaim
