# stored until 2027-01-02T19:49:43Z
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T19:39:18Z"
  labels:
    kubernetes.io/metadata.name: nodes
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
  name: nodes
  resourceVersion: "249"
  uid: 8338259b-7586-4dbf-b839-1a25a710b6c4
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T19:39:15Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:kubernetes.io/metadata.name: {}
    manager: kube-apiserver.real
    operation: Update
    time: "2027-01-02T19:39:15Z"
  name: kube-system
  resourceVersion: "7"
  uid: 6e39d650-aa1e-467c-add3-1204746840ee
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:drainTimeout: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:blockingPods: {}
        f:clusterID: {}
        f:conditions:
          .: {}
          k:{"type":"Abandoned"}:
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
        f:remainingPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: abandoned
  resourceVersion: "723"
  uid: 9f611a3a-5f67-463c-a448-4660891ed1e6
spec:
  drainTimeout: 2s
  mode: Delete
  nodeDeletionTimeout: 10m
  nodeName: abandoned
  onDrainTimeout: Continue
  trigger: Now
status:
  blockingPods:
  - cause: is terminating
    pod: nodes/abandoned
    reason: Terminating
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'waiting for nodes/abandoned to go: it has the finalizers example.com/hold'
    observedGeneration: 1
    reason: DeletingNode
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'waiting for nodes/abandoned to go: it has the finalizers example.com/hold'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: finished WaitingForVolumeDetach; step DeletingNode since 2027-01-02T19:49:28Z;
      deadline 2027-01-02T19:59:28Z
    observedGeneration: 1
    reason: DeletingNode
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'gave up DrainingNode after 2s: nodes/abandoned still has 1 to go: pods/nodes/abandoned
      is terminating'
    observedGeneration: 1
    reason: DrainingNode
    status: "True"
    type: Abandoned
  drain: Incomplete
  drainStartTime: "2027-01-02T19:49:24Z"
  node: Found
  nodeUID: 20f687f0-e680-40cc-ac2c-311a5e3195bc
  observedGeneration: 1
  remainingPods: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:blockingPods: {}
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
        f:remainingPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:drainTimeout: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: deleting
  resourceVersion: "776"
  uid: e16c83a0-43d6-4456-8291-3366a4a6fba5
spec:
  drainTimeout: 10m
  mode: Delete
  nodeDeletionTimeout: 10s
  nodeName: deleting
  onDrainTimeout: Continue
  trigger: OnDelete
status:
  blockingPods:
  - cause: is terminating
    pod: nodes/deleting
    reason: Terminating
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'nodes/deleting still has 1 to go: pods/nodes/deleting is terminating'
    observedGeneration: 2
    reason: DrainingNode
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'nodes/deleting still has 1 to go: pods/nodes/deleting is terminating'
    observedGeneration: 2
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: cleanup; finished WaitingForDrainSlot; step DrainingNode since 2027-01-02T19:49:28Z;
      deadline 2027-01-02T19:59:28Z
    observedGeneration: 2
    reason: DrainingNode
    status: "False"
    type: Progress
  drain: Draining
  drainStartTime: "2027-01-02T19:49:27Z"
  node: Found
  nodeUID: 351e3236-5772-4f73-8267-d5231af9e555
  observedGeneration: 2
  remainingPods: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  annotations:
    pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup: example
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup: {}
      f:spec:
        .: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  name: hooked
  resourceVersion: "541"
  uid: 3169627d-b8a2-486f-8cd9-1f81c39146c9
spec:
  mode: Delete
  nodeDeletionTimeout: 10s
  nodeName: hooked
  onDrainTimeout: Hold
  trigger: Now
status:
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: waiting for their owners to remove the annotations pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup
    observedGeneration: 1
    reason: WaitingForPreTerminateHook
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: waiting for their owners to remove the annotations pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: finished WaitingForVolumeDetach; step WaitingForPreTerminateHook since
      2027-01-02T19:49:25Z; deadline 2027-01-02T19:59:25Z
    observedGeneration: 1
    reason: WaitingForPreTerminateHook
    status: "False"
    type: Progress
  drain: Drained
  drainStartTime: "2027-01-02T19:49:23Z"
  node: Found
  nodeUID: dbdb6705-f834-40c8-95ba-0d5ca6011b53
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:drainTimeout: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:blockingPods: {}
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
        f:remainingPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  resourceVersion: "396"
  uid: f36d162c-20f6-453d-8530-59d7239b9756
spec:
  drainTimeout: 10m
  mode: Drain
  nodeDeletionTimeout: 10s
  nodeName: overdue
  onDrainTimeout: Hold
  trigger: Now
status:
  blockingPods:
  - cause: is terminating
    pod: nodes/overdue
    reason: Terminating
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: nodes/overdue still has 1 to go: pods/nodes/overdue
      is terminating'
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: finished WaitingForDrainSlot; step DrainingNode since 2027-01-02T19:39:21Z;
      deadline 2027-01-02T19:49:21Z
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: nodes/overdue still has 1 to go: pods/nodes/overdue
      is terminating'
    observedGeneration: 1
    reason: DrainingNode
    status: "True"
    type: Stalled
  drain: Draining
  drainStartTime: "2027-01-02T19:39:20Z"
  node: Found
  nodeUID: 7fc3f67f-ee15-4e43-858a-5c6b5afbeb52
  observedGeneration: 1
  remainingPods: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:44:22Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:44:22Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:blockingPods: {}
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
        f:remainingPods: {}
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
        f:drainTimeout: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: paused
  resourceVersion: "854"
  uid: b5706060-ae9f-4c9b-a72f-9a274e024032
spec:
  drainTimeout: 10m
  mode: Drain
  nodeDeletionTimeout: 10s
  nodeName: paused
  onDrainTimeout: Hold
  trigger: Now
status:
  blockingPods:
  - cause: is terminating
    pod: nodes/paused
    reason: Terminating
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'nodes/paused still has 1 to go: pods/nodes/paused is terminating'
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'nodes/paused still has 1 to go: pods/nodes/paused is terminating'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: finished WaitingForDrainSlot; step DrainingNode since 2027-01-02T19:44:23Z;
      deadline 2027-01-02T19:54:23Z
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'paused by the annotation belay.dev/paused: remove it to resume'
    observedGeneration: 1
    reason: Paused
    status: "True"
    type: Paused
  drain: Draining
  drainStartTime: "2027-01-02T19:44:22Z"
  node: Found
  nodeUID: 75358a42-cc1d-4c21-9ab7-2f56dc154032
  observedGeneration: 1
  remainingPods: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:clusterID: {}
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
        f:drain: {}
        f:node: {}
        f:nodeUID: {}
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
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: queued
  resourceVersion: "782"
  uid: 35d68deb-cbf2-48da-9061-84488d0960fb
spec:
  mode: Drain
  nodeDeletionTimeout: 10s
  nodeName: queued
  onDrainTimeout: Hold
  trigger: Now
status:
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: this cluster allows 5 at a time, and is draining for noderetirements.belay.dev/deleting,
      noderetirements.belay.dev/overdue, noderetirements.belay.dev/paused, noderetirements.belay.dev/stalled,
      noderetirements.belay.dev/waiting
    observedGeneration: 1
    reason: WaitingForDrainSlot
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: this cluster allows 5 at a time, and is draining for noderetirements.belay.dev/deleting,
      noderetirements.belay.dev/overdue, noderetirements.belay.dev/paused, noderetirements.belay.dev/stalled,
      noderetirements.belay.dev/waiting
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: finished CheckingNode; step WaitingForDrainSlot since 2027-01-02T19:49:28Z
    observedGeneration: 1
    reason: WaitingForDrainSlot
    status: "False"
    type: Progress
  drain: Queued
  node: Found
  nodeUID: 3f892d4c-8a76-4af5-b365-c359f9a1da46
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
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
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  resourceVersion: "490"
  uid: 82b55884-89e8-4bbe-8330-3803e36bb547
spec:
  mode: Drain
  nodeDeletionTimeout: 10s
  nodeName: ready
  onDrainTimeout: Hold
  trigger: Now
status:
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: finished WaitingForVolumeDetach
    observedGeneration: 1
    reason: Finished
    status: "True"
    type: Progress
  drain: Drained
  drainStartTime: "2027-01-02T19:49:23Z"
  node: Found
  nodeUID: 0f19dca5-c459-407c-8e1e-50d0587ebd1d
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:blockingPods: {}
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
        f:remainingPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: stalled
  resourceVersion: "738"
  uid: 93756b77-6dab-4ce5-b3c4-8988defaab0b
spec:
  mode: Drain
  nodeDeletionTimeout: 10s
  nodeName: stalled
  onDrainTimeout: Hold
  trigger: Now
status:
  blockingPods:
  - cause: 'has no controller to make it again: delete it, or set evictBarePods'
    pod: nodes/stalled
    reason: NoController
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'nodes/stalled still has 1 to go: pods/nodes/stalled has no controller
      to make it again: delete it, or set evictBarePods'
    observedGeneration: 1
    reason: PodsWouldBeLost
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: finished WaitingForDrainSlot; step DrainingNode since 2027-01-02T19:49:28Z
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'nodes/stalled still has 1 to go: pods/nodes/stalled has no controller
      to make it again: delete it, or set evictBarePods'
    observedGeneration: 1
    reason: PodsWouldBeLost
    status: "True"
    type: Stalled
  drain: Draining
  drainStartTime: "2027-01-02T19:49:27Z"
  node: Found
  nodeUID: e63958ac-32ad-4268-8664-17a8c2f46ae2
  observedGeneration: 1
  remainingPods: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:clusterID: {}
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
        f:node: {}
        f:nodeUID: {}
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
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: standby
  resourceVersion: "507"
  uid: b56219f3-1892-4e5f-94ee-158f6c9a4a56
spec:
  mode: Delete
  nodeDeletionTimeout: 10s
  nodeName: standby
  onDrainTimeout: Hold
  trigger: OnDelete
status:
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  node: Found
  nodeUID: 2ef12a8d-975a-438f-bd42-65f91c94af7f
  observedGeneration: 1
---
apiVersion: belay.dev/v1alpha1
kind: NodeRetirement
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - belay.dev/node-retirement
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/node-retirement": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:blockingPods: {}
        f:clusterID: {}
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
        f:drain: {}
        f:drainStartTime: {}
        f:node: {}
        f:nodeUID: {}
        f:observedGeneration: {}
        f:remainingPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:drainTimeout: {}
        f:mode: {}
        f:nodeDeletionTimeout: {}
        f:nodeName: {}
        f:onDrainTimeout: {}
        f:trigger: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  name: waiting
  resourceVersion: "755"
  uid: 2270b15d-5942-494a-9aa9-f8a07aa87063
spec:
  drainTimeout: 10m
  mode: Drain
  nodeDeletionTimeout: 10s
  nodeName: waiting
  onDrainTimeout: Hold
  trigger: Now
status:
  blockingPods:
  - cause: is terminating
    pod: nodes/waiting
    reason: Terminating
  clusterID: 6e39d650-aa1e-467c-add3-1204746840ee
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'nodes/waiting still has 1 to go: pods/nodes/waiting is terminating'
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'nodes/waiting still has 1 to go: pods/nodes/waiting is terminating'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:28Z"
    message: finished WaitingForDrainSlot; step DrainingNode since 2027-01-02T19:49:28Z;
      deadline 2027-01-02T19:59:28Z
    observedGeneration: 1
    reason: DrainingNode
    status: "False"
    type: Progress
  drain: Draining
  drainStartTime: "2027-01-02T19:49:27Z"
  node: Found
  nodeUID: 9dd88a54-f2c3-4a3c-ac1c-58b0ce395d28
  observedGeneration: 1
  remainingPods: 1
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: 9f611a3a-5f67-463c-a448-4660891ed1e6
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:27Z"
  finalizers:
  - example.com/hold
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/cordoned-by: {}
      f:spec:
        f:unschedulable: {}
    manager: Go-http-client
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/hold": {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: abandoned
  resourceVersion: "721"
  uid: 20f687f0-e680-40cc-ac2c-311a5e3195bc
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: e16c83a0-43d6-4456-8291-3366a4a6fba5
  creationTimestamp: "2027-01-02T19:49:27Z"
  name: deleting
  resourceVersion: "773"
  uid: 351e3236-5772-4f73-8267-d5231af9e555
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: 3169627d-b8a2-486f-8cd9-1f81c39146c9
  creationTimestamp: "2027-01-02T19:49:23Z"
  name: hooked
  resourceVersion: "535"
  uid: dbdb6705-f834-40c8-95ba-0d5ca6011b53
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: f36d162c-20f6-453d-8530-59d7239b9756
  creationTimestamp: "2027-01-02T19:39:20Z"
  name: overdue
  resourceVersion: "287"
  uid: 7fc3f67f-ee15-4e43-858a-5c6b5afbeb52
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: b5706060-ae9f-4c9b-a72f-9a274e024032
  creationTimestamp: "2027-01-02T19:44:22Z"
  name: paused
  resourceVersion: "355"
  uid: 75358a42-cc1d-4c21-9ab7-2f56dc154032
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  name: queued
  resourceVersion: "777"
  uid: 3f892d4c-8a76-4af5-b365-c359f9a1da46
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: 82b55884-89e8-4bbe-8330-3803e36bb547
  creationTimestamp: "2027-01-02T19:49:23Z"
  name: ready
  resourceVersion: "438"
  uid: 0f19dca5-c459-407c-8e1e-50d0587ebd1d
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: 93756b77-6dab-4ce5-b3c4-8988defaab0b
  creationTimestamp: "2027-01-02T19:49:27Z"
  name: stalled
  resourceVersion: "736"
  uid: e63958ac-32ad-4268-8664-17a8c2f46ae2
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  name: standby
  resourceVersion: "504"
  uid: 2ef12a8d-975a-438f-bd42-65f91c94af7f
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    belay.dev/cordoned-by: 2270b15d-5942-494a-9aa9-f8a07aa87063
  creationTimestamp: "2027-01-02T19:49:27Z"
  name: waiting
  resourceVersion: "752"
  uid: 9dd88a54-f2c3-4a3c-ac1c-58b0ce395d28
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 30
  deletionTimestamp: "2027-01-02T19:49:54Z"
  generation: 2
  labels:
    app: abandoned
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"3d9488f1-bab4-4b92-887b-3aecf730f682"}: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  name: abandoned
  namespace: nodes
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: abandoned
    uid: 3d9488f1-bab4-4b92-887b-3aecf730f682
  resourceVersion: "569"
  uid: c4af1ad3-b0e3-4b91-80e7-3297932a4283
spec:
  containers:
  - image: never-pulled
    imagePullPolicy: Always
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: abandoned
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'Eviction API: evicting'
    reason: EvictionByEvictionAPI
    status: "True"
    type: DisruptionTarget
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  deletionGracePeriodSeconds: 30
  deletionTimestamp: "2027-01-02T19:49:57Z"
  generation: 2
  labels:
    app: deleting
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"39149019-7bc2-4182-88e4-b12a9fb73032"}: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: deleting
  namespace: nodes
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: deleting
    uid: 39149019-7bc2-4182-88e4-b12a9fb73032
  resourceVersion: "775"
  uid: 86a99f5e-596a-4ad8-abe4-3414175fcb1c
spec:
  containers:
  - image: never-pulled
    imagePullPolicy: Always
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: deleting
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'Eviction API: evicting'
    reason: EvictionByEvictionAPI
    status: "True"
    type: DisruptionTarget
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  deletionGracePeriodSeconds: 30
  deletionTimestamp: "2027-01-02T19:39:50Z"
  generation: 2
  labels:
    app: overdue
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"985518bf-dec9-4cae-8314-ad3fec5a52b2"}: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:39:20Z"
  name: overdue
  namespace: nodes
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: overdue
    uid: 985518bf-dec9-4cae-8314-ad3fec5a52b2
  resourceVersion: "289"
  uid: aa76fdd6-d4d9-4331-9b52-4428a0b39d2e
spec:
  containers:
  - image: never-pulled
    imagePullPolicy: Always
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: overdue
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'Eviction API: evicting'
    reason: EvictionByEvictionAPI
    status: "True"
    type: DisruptionTarget
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T19:44:22Z"
  deletionGracePeriodSeconds: 30
  deletionTimestamp: "2027-01-02T19:44:52Z"
  generation: 2
  labels:
    app: paused
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"d0d1d9a5-aff3-4c32-887b-11fd1dd7cd7d"}: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:44:22Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:44:22Z"
  name: paused
  namespace: nodes
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: paused
    uid: d0d1d9a5-aff3-4c32-887b-11fd1dd7cd7d
  resourceVersion: "357"
  uid: da0f4f0e-35cc-4771-8546-624bdd266848
spec:
  containers:
  - image: never-pulled
    imagePullPolicy: Always
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: paused
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'Eviction API: evicting'
    reason: EvictionByEvictionAPI
    status: "True"
    type: DisruptionTarget
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  generation: 1
  labels:
    app: stalled
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: stalled
  namespace: nodes
  resourceVersion: "726"
  uid: 67d81cde-c57f-4f35-b42a-96d3a1cf6929
spec:
  containers:
  - image: never-pulled
    imagePullPolicy: Always
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: stalled
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-01-02T19:49:27Z"
  deletionGracePeriodSeconds: 30
  deletionTimestamp: "2027-01-02T19:49:57Z"
  generation: 2
  labels:
    app: waiting
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"9ec5c1e0-47b5-4523-8db3-940ad51ad6b9"}: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:nodeName: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:27Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:27Z"
  name: waiting
  namespace: nodes
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: ReplicaSet
    name: waiting
    uid: 9ec5c1e0-47b5-4523-8db3-940ad51ad6b9
  resourceVersion: "754"
  uid: 62c8edac-92aa-4b93-9683-63f067c06301
spec:
  containers:
  - image: never-pulled
    imagePullPolicy: Always
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: waiting
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:27Z"
    message: 'Eviction API: evicting'
    reason: EvictionByEvictionAPI
    status: "True"
    type: DisruptionTarget
  phase: Running
  qosClass: BestEffort
