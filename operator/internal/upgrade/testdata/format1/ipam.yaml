# stored until 2027-01-02T19:49:43Z
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T19:39:18Z"
  labels:
    kubernetes.io/metadata.name: machines
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:kubernetes.io/metadata.name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:18Z"
  name: machines
  resourceVersion: "247"
  uid: ed259054-2a3c-4cf3-821d-c696e572787f
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: belay.dev/v1alpha1
kind: IPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/ippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/ippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addressReuseGracePeriodSeconds: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: grace
  namespace: machines
  resourceVersion: "581"
  uid: e8855ad6-7178-48ae-a26d-4e194c73d4b7
spec:
  addressReuseGracePeriodSeconds: 600
  addresses:
  - 10.1.4.1
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  ipAddresses:
    free: 0
    outOfRange: 0
    total: 1
    used: 1
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: IPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/ippool-in-use
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/ippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Released"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:25Z"
  name: held
  namespace: machines
  resourceVersion: "641"
  uid: fb024a77-c6fb-42ec-9bfc-10e171ac187f
spec:
  addresses:
  - 10.1.1.1
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: 'in use by 1 object: ipaddressclaims.ipam.cluster.x-k8s.io/machines/ippool-holder'
    observedGeneration: 2
    reason: InUse
    status: "False"
    type: Released
  ipAddresses:
    free: 0
    outOfRange: 0
    total: 1
    used: 1
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: IPPool
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/ippool-in-use
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/ippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/paused: {}
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: paused
  namespace: machines
  resourceVersion: "562"
  uid: 6e3dcd39-98c2-4ef7-8140-828a6be55293
spec:
  addresses:
  - 10.1.3.1-10.1.3.4
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'paused by the annotation belay.dev/paused: remove it to resume'
    observedGeneration: 2
    reason: Paused
    status: "True"
    type: Paused
  ipAddresses:
    free: 1
    outOfRange: 0
    total: 1
    used: 0
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: IPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/ippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/ippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  name: ready
  namespace: machines
  resourceVersion: "624"
  uid: fe747676-eaa7-4e01-afb4-31a732ef8c74
spec:
  addresses:
  - 10.1.0.1-10.1.0.2
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  ipAddresses:
    free: 0
    outOfRange: 0
    total: 2
    used: 2
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: IPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/ippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/ippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: stalled
  namespace: machines
  resourceVersion: "518"
  uid: c7e0fc48-b672-4d58-8e16-03b3fdfe3196
spec:
  addresses:
  - 10.1.2.9-10.1.2.1
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'spec.addresses[0]: "10.1.2.9-10.1.2.1" is not an address, a CIDR, or
      a range from a lower address to a higher'
    observedGeneration: 1
    reason: InvalidPool
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'spec.addresses[0]: "10.1.2.9-10.1.2.1" is not an address, a CIDR, or
      a range from a lower address to a higher'
    observedGeneration: 1
    reason: InvalidPool
    status: "True"
    type: Stalled
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: resting until the object, or something that it read, changes
    observedGeneration: 1
    reason: Stalled
    status: "False"
    type: Progress
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: GlobalIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:25Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/globalippool-in-use
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/globalippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Released"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  name: held
  resourceVersion: "689"
  uid: 16ba2954-b6e6-45e2-9ef6-ca79ca937f2d
spec:
  addresses:
  - 10.2.1.1
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: 'in use by 1 object: ipaddressclaims.ipam.cluster.x-k8s.io/machines/globalippool-holder'
    observedGeneration: 2
    reason: InUse
    status: "False"
    type: Released
  ipAddresses:
    free: 0
    outOfRange: 0
    total: 1
    used: 1
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: GlobalIPPool
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/globalippool-in-use
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/globalippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/paused: {}
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: paused
  resourceVersion: "664"
  uid: 22fa2590-f579-43a7-85d6-04b273eead40
spec:
  addresses:
  - 10.2.3.1-10.2.3.4
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: 'paused by the annotation belay.dev/paused: remove it to resume'
    observedGeneration: 2
    reason: Paused
    status: "True"
    type: Paused
  ipAddresses:
    free: 1
    outOfRange: 0
    total: 1
    used: 0
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: GlobalIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/globalippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/globalippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:ipAddresses:
          .: {}
          f:free: {}
          f:outOfRange: {}
          f:total: {}
          f:used: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: ready
  resourceVersion: "674"
  uid: 46405d02-84e0-49e6-8b0b-f736aefebf01
spec:
  addresses:
  - 10.2.0.1-10.2.0.2
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  ipAddresses:
    free: 0
    outOfRange: 0
    total: 2
    used: 2
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: GlobalIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/globalippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/globalippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:25Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:addresses: {}
        f:prefix: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: stalled
  resourceVersion: "651"
  uid: 255ad7d4-959b-4f10-9972-bc862c3cd490
spec:
  addresses:
  - 10.2.2.9-10.2.2.1
  prefix: 16
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: 'spec.addresses[0]: "10.2.2.9-10.2.2.1" is not an address, a CIDR, or
      a range from a lower address to a higher'
    observedGeneration: 1
    reason: InvalidPool
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: 'spec.addresses[0]: "10.2.2.9-10.2.2.1" is not an address, a CIDR, or
      a range from a lower address to a higher'
    observedGeneration: 1
    reason: InvalidPool
    status: "True"
    type: Stalled
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: resting until the object, or something that it read, changes
    observedGeneration: 1
    reason: Stalled
    status: "False"
    type: Progress
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxInstance
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/infobloxinstance-in-use
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxinstance-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:credentialsSecretRef:
          .: {}
          f:name: {}
        f:host: {}
        f:port: {}
        f:wapiVersion: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Released"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: held
  resourceVersion: "763"
  uid: 9b9a19d8-e547-488d-a13f-9e99e24c5e2a
spec:
  credentialsSecretRef:
    name: grid
  host: 127.0.0.1
  port: "38219"
  wapiVersion: "2.12"
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'in use by 1 object: infobloxippools.belay.dev/machines/held'
    observedGeneration: 2
    reason: InUse
    status: "False"
    type: Released
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxInstance
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  finalizers:
  - belay.dev/infobloxinstance-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxinstance-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:credentialsSecretRef:
          .: {}
          f:name: {}
        f:host: {}
        f:port: {}
        f:wapiVersion: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  resourceVersion: "391"
  uid: 5c3f65a9-76c3-4fa9-8ad9-3a7748b42d93
spec:
  credentialsSecretRef:
    name: late
  host: 127.0.0.1
  port: "38219"
  wapiVersion: "2.12"
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: waiting for secrets/machines/late: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: waiting for secrets/machines/late since 2027-01-02T19:39:21Z; deadline
      2027-01-02T19:49:21Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: waiting for secrets/machines/late: not found'
    observedGeneration: 1
    reason: NotFound
    status: "True"
    type: Stalled
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxInstance
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:44:22Z"
  finalizers:
  - belay.dev/infobloxinstance-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxinstance-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:44:22Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Reconciling"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/paused: {}
      f:spec:
        .: {}
        f:credentialsSecretRef:
          .: {}
          f:name: {}
        f:host: {}
        f:port: {}
        f:wapiVersion: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: paused
  resourceVersion: "846"
  uid: 56623de1-6c46-4344-8b80-a236c3580b8a
spec:
  credentialsSecretRef:
    name: late
  host: 127.0.0.1
  port: "38219"
  wapiVersion: "2.12"
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'waiting for secrets/machines/late: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'waiting for secrets/machines/late: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: waiting for secrets/machines/late since 2027-01-02T19:44:23Z; deadline
      2027-01-02T19:54:23Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'paused by the annotation belay.dev/paused: remove it to resume'
    observedGeneration: 1
    reason: Paused
    status: "True"
    type: Paused
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxInstance
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/infobloxinstance-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxinstance-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:credentialsSecretRef:
          .: {}
          f:name: {}
        f:host: {}
        f:port: {}
        f:wapiVersion: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  resourceVersion: "431"
  uid: 3e2a7803-5a01-406c-a366-c79457fcecc4
spec:
  credentialsSecretRef:
    name: grid
  host: 127.0.0.1
  port: "38219"
  wapiVersion: "2.12"
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxInstance
metadata:
  creationTimestamp: "2027-01-02T19:49:37Z"
  finalizers:
  - belay.dev/infobloxinstance-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxinstance-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:37Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:credentialsSecretRef:
          .: {}
          f:name: {}
        f:host: {}
        f:port: {}
        f:wapiVersion: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:37Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Reconciling"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  name: waiting
  resourceVersion: "829"
  uid: b760fecf-a932-4c28-8bde-e0996f785459
spec:
  credentialsSecretRef:
    name: late
  host: 127.0.0.1
  port: "38219"
  wapiVersion: "2.12"
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'waiting for secrets/machines/late: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'waiting for secrets/machines/late: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: waiting for secrets/machines/late since 2027-01-02T19:49:38Z; deadline
      2027-01-02T19:59:38Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:dnsZone: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: dns
  namespace: machines
  resourceVersion: "771"
  uid: 2ed12472-34ad-4669-aee7-6d8883573014
spec:
  dnsZone: example.test
  instance:
    name: ready
  subnets:
  - cidr: 10.3.2.0/24
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:26Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Released"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: held
  namespace: machines
  resourceVersion: "748"
  uid: cb69a7e1-9760-4822-8ba9-f022651a5e66
spec:
  instance:
    name: held
  subnets:
  - cidr: 10.3.1.0/24
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'in use by 1 object: ipaddressclaims.ipam.cluster.x-k8s.io/machines/infobloxippool-holder'
    observedGeneration: 2
    reason: InUse
    status: "False"
    type: Released
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  namespace: machines
  resourceVersion: "394"
  uid: d40fbb51-df96-4cdb-b406-0e5a64972cb9
spec:
  instance:
    name: late
  subnets:
  - cidr: 10.3.1.0/24
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: waiting for infobloxinstances.belay.dev/late: not
      found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: waiting for infobloxinstances.belay.dev/late since 2027-01-02T19:39:21Z;
      deadline 2027-01-02T19:49:21Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: waiting for infobloxinstances.belay.dev/late: not
      found'
    observedGeneration: 1
    reason: NotFound
    status: "True"
    type: Stalled
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:44:22Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:44:22Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Reconciling"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/paused: {}
      f:spec:
        .: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: paused
  namespace: machines
  resourceVersion: "848"
  uid: 98277f2a-8a33-435a-9daa-cd129ca00c34
spec:
  instance:
    name: late
  subnets:
  - cidr: 10.3.1.0/24
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'waiting for infobloxinstances.belay.dev/late: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'waiting for infobloxinstances.belay.dev/late: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: waiting for infobloxinstances.belay.dev/late since 2027-01-02T19:44:23Z;
      deadline 2027-01-02T19:54:23Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'paused by the annotation belay.dev/paused: remove it to resume'
    observedGeneration: 1
    reason: Paused
    status: "True"
    type: Paused
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: ready
  namespace: machines
  resourceVersion: "692"
  uid: a2a2299b-541f-415f-9b95-d2f0ed9dd322
spec:
  instance:
    name: ready
  subnets:
  - cidr: 10.3.0.0/30
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: stalled
  namespace: machines
  resourceVersion: "701"
  uid: afcfaa24-2c06-40b9-b2ef-8472c73ab631
spec:
  instance:
    name: ready
  subnets:
  - cidr: 10.3.1.1/24
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: 'spec.subnets[0].cidr: "10.3.1.1/24" is not a network, such as 10.0.0.0/24'
    observedGeneration: 1
    reason: InvalidPool
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: 'spec.subnets[0].cidr: "10.3.1.1/24" is not a network, such as 10.0.0.0/24'
    observedGeneration: 1
    reason: InvalidPool
    status: "True"
    type: Stalled
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: resting until the object, or something that it read, changes
    observedGeneration: 1
    reason: Stalled
    status: "False"
    type: Progress
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: InfobloxIPPool
metadata:
  creationTimestamp: "2027-01-02T19:49:37Z"
  finalizers:
  - belay.dev/infobloxippool-in-use
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Progress"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Reconciling"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:37Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:instance:
          .: {}
          f:name: {}
        f:subnets: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:37Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/infobloxippool-in-use": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: waiting
  namespace: machines
  resourceVersion: "834"
  uid: 47731613-067a-4281-bef4-f49490012004
spec:
  instance:
    name: late
  subnets:
  - cidr: 10.3.1.0/24
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'waiting for infobloxinstances.belay.dev/late: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'waiting for infobloxinstances.belay.dev/late: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: waiting for infobloxinstances.belay.dev/late since 2027-01-02T19:49:38Z;
      deadline 2027-01-02T19:59:38Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  observedGeneration: 1
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: after-grace
  namespace: machines
  resourceVersion: "599"
  uid: 2bcf310f-bbb8-4a25-bb39-ce3e1e9cfc87
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: grace
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'ippools.belay.dev/machines/grace has no free address: delete a claim,
      or add addresses'
    observedGeneration: 1
    reason: PoolExhausted
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:25Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: globalippool-bound
  namespace: machines
  resourceVersion: "669"
  uid: b5624d5b-0af8-4c2a-aa05-07abccf6d678
spec:
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: ready
status:
  addressRef:
    name: globalippool-bound
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: globalippool-holder
  namespace: machines
  resourceVersion: "687"
  uid: 054fafb4-ab0a-44da-bc7c-93787aa75a13
spec:
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: held
status:
  addressRef:
    name: globalippool-holder
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    cluster.x-k8s.io/paused: ""
  creationTimestamp: "2027-01-02T19:49:25Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/release-address
  generation: 2
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:cluster.x-k8s.io/paused: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: globalippool-paused
  namespace: machines
  resourceVersion: "680"
  uid: 27da43f1-ac1f-4fd5-af6d-5ea17f71d02d
spec:
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: ready
status:
  addressRef:
    name: globalippool-paused
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: it has the annotation cluster.x-k8s.io/paused
    observedGeneration: 2
    reason: Paused
    status: "True"
    type: Paused
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: globalippool-waiting
  namespace: machines
  resourceVersion: "682"
  uid: 2b324a2d-74e0-403d-a0b9-0ac31fa63cd8
spec:
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: ready
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: 'globalippools.belay.dev/ready has no free address: delete a claim, or
      add addresses'
    observedGeneration: 1
    reason: PoolExhausted
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/release-address
  generation: 2
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: in-grace
  namespace: machines
  resourceVersion: "589"
  uid: 5b26a1e3-2bf8-4d53-86d7-f64173919d38
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: grace
status:
  addressRef:
    name: in-grace
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: ippools.belay.dev/machines/grace keeps 10.1.4.1 from reuse until 2027-01-02T19:59:24Z
      (polling)
    observedGeneration: 2
    reason: AddressReuseGracePeriod
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","hostname":"infobloxippool-bound","nonce":"SUAZ4LZJ3J6CY6G22IHLTQIC7U"}'
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: infobloxippool-bound
  namespace: machines
  resourceVersion: "704"
  uid: bbfaf847-c345-4936-8f0e-6dabc78571bc
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: ready
status:
  addressRef:
    name: infobloxippool-bound
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"held","networkView":"default","hostname":"infobloxippool-holder","nonce":"FWGMLXWINNTP72NEYW5OJXNMTM"}'
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: infobloxippool-holder
  namespace: machines
  resourceVersion: "739"
  uid: ded8dcda-2543-41e1-8e55-01069f781672
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: held
status:
  addressRef:
    name: infobloxippool-holder
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","hostname":"infobloxippool-paused","nonce":"DDTAC5TCSC6OIY5OBCC4Z6SAWJ"}'
    cluster.x-k8s.io/paused: ""
  creationTimestamp: "2027-01-02T19:49:26Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/release-address
  generation: 2
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:cluster.x-k8s.io/paused: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:26Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: infobloxippool-paused
  namespace: machines
  resourceVersion: "715"
  uid: 999912fe-697c-460d-8389-59f509b8cebd
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: ready
status:
  addressRef:
    name: infobloxippool-paused
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:26Z"
    message: it has the annotation cluster.x-k8s.io/paused
    observedGeneration: 2
    reason: Paused
    status: "True"
    type: Paused
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","hostname":"infobloxippool-waiting","nonce":"Q4YOM7FTY5WWMPAGZK6VKZWTJ6"}'
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: infobloxippool-waiting
  namespace: machines
  resourceVersion: "722"
  uid: 8eab83e8-00fc-4fda-90bc-91d51dd0db02
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: ready
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'infobloxippools.belay.dev/machines/ready has no free address: delete
      a claim, or add a subnet (polling)'
    observedGeneration: 1
    reason: PoolExhausted
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"intent.example.test","nonce":"EKCNN45S62LUVGWUZ3HXWEFA3O"}'
    ipam.cluster.x-k8s.io/hostname: intent
  creationTimestamp: "2027-01-02T19:49:28Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:28Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:28Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:ipam.cluster.x-k8s.io/hostname: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:28Z"
  name: intent
  namespace: machines
  resourceVersion: "807"
  uid: d6bdae68-7365-4245-ba32-b9c2c5db2d93
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: 'infoblox: GET record:host: 400 Bad Request'
    observedGeneration: 1
    reason: AllocationFailed
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: ippool-bound
  namespace: machines
  resourceVersion: "610"
  uid: 74595894-b843-43a2-93ab-2be9310e1a06
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: ready
status:
  addressRef:
    name: ippool-bound
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:25Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: ippool-holder
  namespace: machines
  resourceVersion: "637"
  uid: 33c2fdf6-9307-4018-95be-0e88d04cb8cf
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: held
status:
  addressRef:
    name: ippool-holder
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    cluster.x-k8s.io/paused: ""
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/release-address
  generation: 2
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Paused"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:cluster.x-k8s.io/paused: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: ippool-paused
  namespace: machines
  resourceVersion: "630"
  uid: 26fb03e5-f09f-4d55-8b2f-05162b150c73
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: ready
status:
  addressRef:
    name: ippool-paused
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: it has the annotation cluster.x-k8s.io/paused
    observedGeneration: 2
    reason: Paused
    status: "True"
    type: Paused
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: ippool-waiting
  namespace: machines
  resourceVersion: "632"
  uid: 9b4e4efb-580f-4689-a577-9ca101c64297
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: ready
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'ippools.belay.dev/machines/ready has no free address: delete a claim,
      or add addresses'
    observedGeneration: 1
    reason: PoolExhausted
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  namespace: machines
  resourceVersion: "392"
  uid: 62ae58b7-a3ec-4e8d-aa8d-d3fcb5c4d008
spec:
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: late
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: waiting for ippools.belay.dev/machines/late: not
      found'
    observedGeneration: 1
    reason: PoolNotReady
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"releasing.example.test","nonce":"I4QKD3NZHXIGUL7GJOD3U6HSQV"}'
    ipam.cluster.x-k8s.io/hostname: releasing
  creationTimestamp: "2027-01-02T19:49:27Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:28Z"
  finalizers:
  - belay.dev/release-address
  generation: 2
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:ipam.cluster.x-k8s.io/hostname: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:28Z"
  name: releasing
  namespace: machines
  resourceVersion: "810"
  uid: 964c8540-ccf0-4f9b-9d2d-324268c3e88c
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
status:
  addressRef:
    name: releasing
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: 'infoblox: GET record:host: 400 Bad Request'
    observedGeneration: 2
    reason: ReleasingAddress
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"shared.example.test","nonce":"5J7BTV6DLZYNTIJJWIWKSTNZIY"}'
    ipam.cluster.x-k8s.io/hostname: shared
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:ipam.cluster.x-k8s.io/hostname: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: shared-1
  namespace: machines
  resourceVersion: "787"
  uid: e1b5db6d-acba-4ec8-a941-c06ffaa190f9
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
status:
  addressRef:
    name: shared-1
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"shared.example.test","nonce":"YITB7RDEBDJVONFN2MDHS4ZUSK"}'
    ipam.cluster.x-k8s.io/hostname: shared
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:addressRef:
          .: {}
          f:name: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:ipam.cluster.x-k8s.io/hostname: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: shared-2
  namespace: machines
  resourceVersion: "792"
  uid: 5921fa2a-7420-4525-b23e-12b952f3906e
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
status:
  addressRef:
    name: shared-2
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"unanswered.example.test","nonce":"T2Y4CEL23SITCCOD3KLKXIRANS"}'
    ipam.cluster.x-k8s.io/hostname: unanswered
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/release-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/release-address": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:ipam.cluster.x-k8s.io/hostname: {}
      f:spec:
        .: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: unanswered
  namespace: machines
  resourceVersion: "802"
  uid: aa90f9aa-9568-486e-bedf-47f79561152f
spec:
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'infoblox: POST record:host: 400 Bad Request'
    observedGeneration: 1
    reason: AllocationFailed
    status: "False"
    type: Ready
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: b5624d5b-0af8-4c2a-aa05-07abccf6d678
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"46405d02-84e0-49e6-8b0b-f736aefebf01"}: {}
          k:{"uid":"b5624d5b-0af8-4c2a-aa05-07abccf6d678"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: globalippool-bound
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: globalippool-bound
    uid: b5624d5b-0af8-4c2a-aa05-07abccf6d678
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: GlobalIPPool
    name: ready
    uid: 46405d02-84e0-49e6-8b0b-f736aefebf01
  resourceVersion: "666"
  uid: 2b5c2b28-82f7-4f71-bbee-d060d0a4806f
spec:
  address: 10.2.0.1
  claimRef:
    name: globalippool-bound
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: ready
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: 054fafb4-ab0a-44da-bc7c-93787aa75a13
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"16ba2954-b6e6-45e2-9ef6-ca79ca937f2d"}: {}
          k:{"uid":"054fafb4-ab0a-44da-bc7c-93787aa75a13"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: globalippool-holder
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: globalippool-holder
    uid: 054fafb4-ab0a-44da-bc7c-93787aa75a13
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: GlobalIPPool
    name: held
    uid: 16ba2954-b6e6-45e2-9ef6-ca79ca937f2d
  resourceVersion: "685"
  uid: c0516e61-bf47-46ef-bacc-919f1374a4d0
spec:
  address: 10.2.1.1
  claimRef:
    name: globalippool-holder
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: held
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: 27da43f1-ac1f-4fd5-af6d-5ea17f71d02d
  creationTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"27da43f1-ac1f-4fd5-af6d-5ea17f71d02d"}: {}
          k:{"uid":"46405d02-84e0-49e6-8b0b-f736aefebf01"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: globalippool-paused
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: globalippool-paused
    uid: 27da43f1-ac1f-4fd5-af6d-5ea17f71d02d
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: GlobalIPPool
    name: ready
    uid: 46405d02-84e0-49e6-8b0b-f736aefebf01
  resourceVersion: "673"
  uid: 9000f592-247a-4da5-8d22-d88cb2859029
spec:
  address: 10.2.0.2
  claimRef:
    name: globalippool-paused
  poolRef:
    apiGroup: belay.dev
    kind: GlobalIPPool
    name: ready
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: 5b26a1e3-2bf8-4d53-86d7-f64173919d38
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"5b26a1e3-2bf8-4d53-86d7-f64173919d38"}: {}
          k:{"uid":"e8855ad6-7178-48ae-a26d-4e194c73d4b7"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: in-grace
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: in-grace
    uid: 5b26a1e3-2bf8-4d53-86d7-f64173919d38
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: IPPool
    name: grace
    uid: e8855ad6-7178-48ae-a26d-4e194c73d4b7
  resourceVersion: "580"
  uid: 38569349-3ce0-4a37-97b6-413ad15c1ef2
spec:
  address: 10.1.4.1
  claimRef:
    name: in-grace
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: grace
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","hostname":"infobloxippool-bound","nonce":"SUAZ4LZJ3J6CY6G22IHLTQIC7U"}'
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"a2a2299b-541f-415f-9b95-d2f0ed9dd322"}: {}
          k:{"uid":"bbfaf847-c345-4936-8f0e-6dabc78571bc"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: infobloxippool-bound
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: infobloxippool-bound
    uid: bbfaf847-c345-4936-8f0e-6dabc78571bc
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: InfobloxIPPool
    name: ready
    uid: a2a2299b-541f-415f-9b95-d2f0ed9dd322
  resourceVersion: "703"
  uid: 013038d4-a452-41b5-88c0-2e22150d3370
spec:
  address: 10.3.0.1
  claimRef:
    name: infobloxippool-bound
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: ready
  prefix: 30
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"held","networkView":"default","hostname":"infobloxippool-holder","nonce":"FWGMLXWINNTP72NEYW5OJXNMTM"}'
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"cb69a7e1-9760-4822-8ba9-f022651a5e66"}: {}
          k:{"uid":"ded8dcda-2543-41e1-8e55-01069f781672"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: infobloxippool-holder
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: infobloxippool-holder
    uid: ded8dcda-2543-41e1-8e55-01069f781672
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: InfobloxIPPool
    name: held
    uid: cb69a7e1-9760-4822-8ba9-f022651a5e66
  resourceVersion: "737"
  uid: 94c1c379-8a43-433f-845b-a9cab9066f35
spec:
  address: 10.3.1.1
  claimRef:
    name: infobloxippool-holder
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: held
  prefix: 24
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","hostname":"infobloxippool-paused","nonce":"DDTAC5TCSC6OIY5OBCC4Z6SAWJ"}'
  creationTimestamp: "2027-01-02T19:49:26Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"999912fe-697c-460d-8389-59f509b8cebd"}: {}
          k:{"uid":"a2a2299b-541f-415f-9b95-d2f0ed9dd322"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:26Z"
  name: infobloxippool-paused
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: infobloxippool-paused
    uid: 999912fe-697c-460d-8389-59f509b8cebd
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: InfobloxIPPool
    name: ready
    uid: a2a2299b-541f-415f-9b95-d2f0ed9dd322
  resourceVersion: "708"
  uid: 4b13c44e-8322-4b0e-bf96-9d4036cddea8
spec:
  address: 10.3.0.2
  claimRef:
    name: infobloxippool-paused
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: ready
  prefix: 30
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: 74595894-b843-43a2-93ab-2be9310e1a06
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"74595894-b843-43a2-93ab-2be9310e1a06"}: {}
          k:{"uid":"fe747676-eaa7-4e01-afb4-31a732ef8c74"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: ippool-bound
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: ippool-bound
    uid: 74595894-b843-43a2-93ab-2be9310e1a06
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: IPPool
    name: ready
    uid: fe747676-eaa7-4e01-afb4-31a732ef8c74
  resourceVersion: "608"
  uid: 2db1a6da-37da-45d1-8613-fcce33db14d3
spec:
  address: 10.1.0.1
  claimRef:
    name: ippool-bound
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: ready
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: 33c2fdf6-9307-4018-95be-0e88d04cb8cf
  creationTimestamp: "2027-01-02T19:49:25Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/protect-address
  generation: 2
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"33c2fdf6-9307-4018-95be-0e88d04cb8cf"}: {}
          k:{"uid":"fb024a77-c6fb-42ec-9bfc-10e171ac187f"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:25Z"
  name: ippool-holder
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: ippool-holder
    uid: 33c2fdf6-9307-4018-95be-0e88d04cb8cf
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: IPPool
    name: held
    uid: fb024a77-c6fb-42ec-9bfc-10e171ac187f
  resourceVersion: "766"
  uid: e520e6fa-0a11-4e90-b06f-05a7b74c7b87
spec:
  address: 10.1.1.1
  claimRef:
    name: ippool-holder
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: held
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/made-for: 26fb03e5-f09f-4d55-8b2f-05162b150c73
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/made-for: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"26fb03e5-f09f-4d55-8b2f-05162b150c73"}: {}
          k:{"uid":"fe747676-eaa7-4e01-afb4-31a732ef8c74"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: ippool-paused
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: ippool-paused
    uid: 26fb03e5-f09f-4d55-8b2f-05162b150c73
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: IPPool
    name: ready
    uid: fe747676-eaa7-4e01-afb4-31a732ef8c74
  resourceVersion: "623"
  uid: 80db4ee3-a22c-4f07-becc-0663d5e1ba6b
spec:
  address: 10.1.0.2
  claimRef:
    name: ippool-paused
  poolRef:
    apiGroup: belay.dev
    kind: IPPool
    name: ready
  prefix: 16
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"releasing.example.test","nonce":"I4QKD3NZHXIGUL7GJOD3U6HSQV"}'
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"2ed12472-34ad-4669-aee7-6d8883573014"}: {}
          k:{"uid":"964c8540-ccf0-4f9b-9d2d-324268c3e88c"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: releasing
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: releasing
    uid: 964c8540-ccf0-4f9b-9d2d-324268c3e88c
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: InfobloxIPPool
    name: dns
    uid: 2ed12472-34ad-4669-aee7-6d8883573014
  resourceVersion: "796"
  uid: 5daceb5b-cd8d-486f-a811-0bc207a67a14
spec:
  address: 10.3.2.3
  claimRef:
    name: releasing
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
  prefix: 24
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"shared.example.test","nonce":"5J7BTV6DLZYNTIJJWIWKSTNZIY"}'
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"2ed12472-34ad-4669-aee7-6d8883573014"}: {}
          k:{"uid":"e1b5db6d-acba-4ec8-a941-c06ffaa190f9"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: shared-1
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: shared-1
    uid: e1b5db6d-acba-4ec8-a941-c06ffaa190f9
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: InfobloxIPPool
    name: dns
    uid: 2ed12472-34ad-4669-aee7-6d8883573014
  resourceVersion: "786"
  uid: b40ffacb-4aa6-4476-8883-b7c9a1975e06
spec:
  address: 10.3.2.1
  claimRef:
    name: shared-1
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
  prefix: 24
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  annotations:
    belay.dev/infoblox-record: '{"instance":"ready","networkView":"default","dnsView":"default","hostname":"shared.example.test","nonce":"YITB7RDEBDJVONFN2MDHS4ZUSK"}'
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/protect-address
  generation: 1
  managedFields:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/infoblox-record: {}
        f:finalizers:
          .: {}
          v:"belay.dev/protect-address": {}
        f:ownerReferences:
          .: {}
          k:{"uid":"2ed12472-34ad-4669-aee7-6d8883573014"}: {}
          k:{"uid":"5921fa2a-7420-4525-b23e-12b952f3906e"}: {}
      f:spec:
        .: {}
        f:address: {}
        f:claimRef:
          .: {}
          f:name: {}
        f:poolRef:
          .: {}
          f:apiGroup: {}
          f:kind: {}
          f:name: {}
        f:prefix: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: shared-2
  namespace: machines
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: IPAddressClaim
    name: shared-2
    uid: 5921fa2a-7420-4525-b23e-12b952f3906e
  - apiVersion: belay.dev/v1alpha1
    blockOwnerDeletion: true
    controller: false
    kind: InfobloxIPPool
    name: dns
    uid: 2ed12472-34ad-4669-aee7-6d8883573014
  resourceVersion: "791"
  uid: cda23237-2a70-4b18-8c82-52404e863399
spec:
  address: 10.3.2.2
  claimRef:
    name: shared-2
  poolRef:
    apiGroup: belay.dev
    kind: InfobloxIPPool
    name: dns
  prefix: 24
