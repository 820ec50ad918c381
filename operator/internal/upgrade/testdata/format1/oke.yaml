# stored until 2027-01-02T19:49:43Z
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  creationTimestamp: "2027-01-02T19:49:38Z"
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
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
        f:failures: {}
        f:lastError: {}
        f:lastErrorReason: {}
        f:nextAttempt: {}
        f:observedGeneration: {}
        f:offered: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:39Z"
  name: cooling
  resourceVersion: "859"
  uid: 216a5918-4bd2-4423-ab31-0543ed93dbe7
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.cooling
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'node pool ocid1.nodepool.oc1.phx.cooling is gone, or these credentials
      may not read it: GetNodePool: 404 NotAuthorizedOrNotFound: Authorization failed
      or requested resource not found. (opc-request-id NGYD2ABKSMDKWS53DTGAEVLQ3D)
      (next try at 2027-01-02T19:50:41Z)'
    observedGeneration: 1
    reason: NodePoolNotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'node pool ocid1.nodepool.oc1.phx.cooling is gone, or these credentials
      may not read it: GetNodePool: 404 NotAuthorizedOrNotFound: Authorization failed
      or requested resource not found. (opc-request-id NGYD2ABKSMDKWS53DTGAEVLQ3D)
      (next try at 2027-01-02T19:50:41Z)'
    observedGeneration: 1
    reason: Retrying
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:39Z"
    message: waiting for an error to pass since 2027-01-02T19:49:39Z; deadline 2027-01-02T19:59:39Z;
      generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  failures: 3
  lastError: 'node pool ocid1.nodepool.oc1.phx.cooling is gone, or these credentials
    may not read it: GetNodePool: 404 NotAuthorizedOrNotFound: Authorization failed
    or requested resource not found. (opc-request-id NGYD2ABKSMDKWS53DTGAEVLQ3D)'
  lastErrorReason: NodePoolNotFound
  nextAttempt: "2027-01-02T19:50:41Z"
  observedGeneration: 1
  offered: false
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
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
        f:lifecycleState: {}
        f:nodeErrors: {}
        f:nodes:
          .: {}
          f:creating: {}
          f:deleting: {}
          f:failed: {}
          f:inactive: {}
          f:running: {}
        f:observedGeneration: {}
        f:offered: {}
        f:targetSize: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  resourceVersion: "393"
  uid: 0d7e2040-50d2-4bf8-9d2d-f1fa6131e1a2
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.overdue
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: 1 of the pool''s nodes failed: oke-overduen2: InternalError:
      Out of host capacity.'
    observedGeneration: 1
    reason: NodesFailing
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: waiting for NodesFailing since 2027-01-02T19:39:21Z; deadline 2027-01-02T19:49:21Z;
      generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: 1 of the pool''s nodes failed: oke-overduen2: InternalError:
      Out of host capacity.'
    observedGeneration: 1
    reason: NodesFailing
    status: "True"
    type: Stalled
  lifecycleState: ACTIVE
  nodeErrors:
  - 'oke-overduen2: InternalError: Out of host capacity.'
  nodes:
    creating: 0
    deleting: 0
    failed: 1
    inactive: 0
    running: 1
  observedGeneration: 1
  offered: true
  targetSize: 2
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:44:22Z"
  generation: 1
  managedFields:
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
        f:lifecycleState: {}
        f:nodeErrors: {}
        f:nodes:
          .: {}
          f:creating: {}
          f:deleting: {}
          f:failed: {}
          f:inactive: {}
          f:running: {}
        f:observedGeneration: {}
        f:offered: {}
        f:targetSize: {}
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
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: paused
  resourceVersion: "850"
  uid: 1898a46a-35aa-4954-ae48-7f81763e4d18
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.paused
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: '1 of the pool''s nodes failed: oke-pausedn2: InternalError: Out of host
      capacity.'
    observedGeneration: 1
    reason: NodesFailing
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: '1 of the pool''s nodes failed: oke-pausedn2: InternalError: Out of host
      capacity.'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: waiting for NodesFailing since 2027-01-02T19:44:23Z; deadline 2027-01-02T19:54:23Z;
      generation 1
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
  lifecycleState: ACTIVE
  nodeErrors:
  - 'oke-pausedn2: InternalError: Out of host capacity.'
  nodes:
    creating: 0
    deleting: 0
    failed: 1
    inactive: 0
    running: 1
  observedGeneration: 1
  offered: true
  targetSize: 2
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  managedFields:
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
        f:lifecycleState: {}
        f:nodes:
          .: {}
          f:creating: {}
          f:deleting: {}
          f:failed: {}
          f:inactive: {}
          f:running: {}
        f:observedGeneration: {}
        f:offered: {}
        f:targetSize: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  resourceVersion: "417"
  uid: 66dba255-cce4-4acc-9d8b-baef27b0e656
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.ready
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  lifecycleState: ACTIVE
  nodes:
    creating: 0
    deleting: 0
    failed: 0
    inactive: 0
    running: 2
  observedGeneration: 1
  offered: true
  targetSize: 2
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  managedFields:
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
        f:lifecycleState: {}
        f:nodes:
          .: {}
          f:creating: {}
          f:deleting: {}
          f:failed: {}
          f:inactive: {}
          f:running: {}
        f:observedGeneration: {}
        f:offered: {}
        f:targetSize: {}
        f:workRequests: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: resizing
  resourceVersion: "491"
  uid: 3e8b99bf-e2e3-48d0-994d-b659f83faf1c
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.resizing
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  lifecycleState: UPDATING
  nodes:
    creating: 2
    deleting: 0
    failed: 0
    inactive: 0
    running: 1
  observedGeneration: 1
  offered: true
  targetSize: 3
  workRequests:
  - ocid1.clustersworkrequest.oc1.phx.w0
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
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
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:offered: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: stalled
  resourceVersion: "446"
  uid: 2316026d-25c9-44e0-9a9c-37fc4f4b2570
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.ready
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'okenodepools.belay.dev/ready already offers node pool ocid1.nodepool.oc1.phx.ready:
      delete one of the two'
    observedGeneration: 1
    reason: DuplicateNodePool
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'okenodepools.belay.dev/ready already offers node pool ocid1.nodepool.oc1.phx.ready:
      delete one of the two'
    observedGeneration: 1
    reason: DuplicateNodePool
    status: "True"
    type: Stalled
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: resting until the object, or something that it read, changes
    observedGeneration: 1
    reason: Stalled
    status: "False"
    type: Progress
  observedGeneration: 1
  offered: false
---
apiVersion: belay.dev/v1alpha1
kind: OKENodePool
metadata:
  creationTimestamp: "2027-01-02T19:49:37Z"
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:maxSize: {}
        f:minSize: {}
        f:nodePoolID: {}
        f:refreshInterval: {}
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
        f:lifecycleState: {}
        f:nodeErrors: {}
        f:nodes:
          .: {}
          f:creating: {}
          f:deleting: {}
          f:failed: {}
          f:inactive: {}
          f:running: {}
        f:observedGeneration: {}
        f:offered: {}
        f:targetSize: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  name: waiting
  resourceVersion: "831"
  uid: 6f9eee66-88d1-483d-a3f9-3b91d825f2f7
spec:
  maxSize: 10
  minSize: 0
  nodePoolID: ocid1.nodepool.oc1.phx.waiting
  refreshInterval: 1m
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: '1 of the pool''s nodes failed: oke-waitingn2: InternalError: Out of
      host capacity.'
    observedGeneration: 1
    reason: NodesFailing
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: '1 of the pool''s nodes failed: oke-waitingn2: InternalError: Out of
      host capacity.'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:39Z"
    message: waiting for NodesFailing since 2027-01-02T19:49:39Z; deadline 2027-01-02T19:59:39Z;
      generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  lifecycleState: ACTIVE
  nodeErrors:
  - 'oke-waitingn2: InternalError: Out of host capacity.'
  nodes:
    creating: 0
    deleting: 0
    failed: 1
    inactive: 0
    running: 1
  observedGeneration: 1
  offered: true
  targetSize: 2
