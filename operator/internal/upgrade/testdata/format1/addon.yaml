# stored until 2027-01-02T19:49:43Z
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T19:39:18Z"
  labels:
    kubernetes.io/metadata.name: addons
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
  name: addons
  resourceVersion: "246"
  uid: 62c604ce-7dc3-4115-9306-9392d52c420a
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  annotations:
    belay.dev/abandon: DeletingObjects
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - example.com/hold
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers: {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attempted:
          .: {}
          f:package: {}
          f:version: {}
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
          k:{"type":"PreflightPassed"}:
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
        f:inventory: {}
        f:observedGeneration: {}
        f:version: {}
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
          f:belay.dev/abandon: {}
        f:finalizers:
          v:"example.com/hold": {}
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: abandoned
  resourceVersion: "615"
  uid: 1551d884-1bbe-4b5f-9fe9-64904de25304
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  prune: true
  source:
    configMap:
      name: abandoned-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  attempted:
    package: app
    version: 1.0.0
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: cleanup has ended; other finalizers were example.com/hold
    observedGeneration: 2
    reason: CleanedUp
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: PreflightPassed
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: cleanup has ended; other finalizers were example.com/hold
    observedGeneration: 2
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: cleanup; finished DeletingObjects
    observedGeneration: 2
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'gave up DeletingObjects after 0s, as the annotation belay.dev/abandon
      asks: waiting for configmaps/addons/abandoned-kept to go: it has the finalizers
      [example.com/hold]'
    observedGeneration: 2
    reason: DeletingObjects
    status: "True"
    type: Abandoned
  inventory:
  - apiVersion: v1
    digest: 3b070d81-297e75c81b3383d8
    kind: ConfigMap
    name: abandoned-kept
    namespace: addons
  observedGeneration: 2
  version: 1.0.0
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - belay.dev/addon
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attempted:
          .: {}
          f:package: {}
          f:version: {}
        f:conditions:
          .: {}
          k:{"type":"PreflightPassed"}:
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
        f:inventory: {}
        f:observedGeneration: {}
        f:version: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: deleting
  resourceVersion: "587"
  uid: 4c7b45bd-4bcd-419a-9e1f-db4410ff7782
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  prune: true
  source:
    configMap:
      name: deleting-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  attempted:
    package: app
    version: 1.0.0
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'waiting for configmaps/addons/deleting-kept to go: it has the finalizers
      [example.com/hold]'
    observedGeneration: 2
    reason: DeletingObjects
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: PreflightPassed
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'waiting for configmaps/addons/deleting-kept to go: it has the finalizers
      [example.com/hold]'
    observedGeneration: 2
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: cleanup; step DeletingObjects since 2027-01-02T19:49:25Z; deadline 2027-01-02T19:59:25Z
    observedGeneration: 2
    reason: DeletingObjects
    status: "False"
    type: Progress
  inventory:
  - apiVersion: v1
    digest: 9d0965f0-e825d8c56bde6b04
    kind: ConfigMap
    name: deleting-kept
    namespace: addons
  observedGeneration: 2
  version: 1.0.0
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  finalizers:
  - belay.dev/addon
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:preflight:
          .: {}
          k:{"name":"licence"}:
            .: {}
            f:name: {}
            f:object:
              .: {}
              f:apiVersion: {}
              f:kind: {}
              f:name: {}
              f:namespace: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"PreflightPassed"}:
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
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:preflight: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  resourceVersion: "390"
  uid: 4ef89f9b-02b7-4f05-9f53-142c3afa487b
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  preflight:
  - name: licence
    object:
      apiVersion: v1
      kind: Secret
      name: licence
      namespace: addons
  prune: true
  source:
    configMap:
      name: overdue-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: check licence: waiting for secrets/addons/licence:
      not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: waiting for secrets/addons/licence since 2027-01-02T19:39:21Z; deadline
      2027-01-02T19:49:21Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: PreflightPassed
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: check licence: waiting for secrets/addons/licence:
      not found'
    observedGeneration: 1
    reason: NotFound
    status: "True"
    type: Stalled
  observedGeneration: 1
  preflight:
  - message: 'waiting for secrets/addons/licence: not found'
    name: licence
    state: Waiting
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:44:22Z"
  finalizers:
  - belay.dev/addon
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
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
          k:{"type":"PreflightPassed"}:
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
        f:preflight: {}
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
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:preflight:
          .: {}
          k:{"name":"licence"}:
            .: {}
            f:name: {}
            f:object:
              .: {}
              f:apiVersion: {}
              f:kind: {}
              f:name: {}
              f:namespace: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: paused
  resourceVersion: "842"
  uid: f217d508-db6a-4b24-aa3f-43d887c3c8c4
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  preflight:
  - name: licence
    object:
      apiVersion: v1
      kind: Secret
      name: licence
      namespace: addons
  prune: true
  source:
    configMap:
      name: paused-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: waiting for secrets/addons/licence since 2027-01-02T19:44:23Z; deadline
      2027-01-02T19:54:23Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: PreflightPassed
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'paused by the annotation belay.dev/paused: remove it to resume'
    observedGeneration: 1
    reason: Paused
    status: "True"
    type: Paused
  observedGeneration: 1
  preflight:
  - message: 'waiting for secrets/addons/licence: not found'
    name: licence
    state: Waiting
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/addon
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attempted:
          .: {}
          f:package: {}
          f:version: {}
        f:conditions:
          .: {}
          k:{"type":"PreflightPassed"}:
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
        f:inventory: {}
        f:observedGeneration: {}
        f:version: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  resourceVersion: "467"
  uid: e3b4886e-0ea7-4d0e-970b-e66f48f6c9b2
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  prune: true
  source:
    configMap:
      name: ready-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  attempted:
    package: app
    version: 1.0.0
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: PreflightPassed
  inventory:
  - apiVersion: v1
    digest: d16bc2d0-ea64b2d384c46f3d
    kind: ConfigMap
    name: ready-dropped
    namespace: addons
  - apiVersion: v1
    digest: 329cd602-93c0e594ecd03d0c
    kind: ConfigMap
    name: ready-kept
    namespace: addons
  observedGeneration: 1
  version: 1.0.0
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/addon
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"PreflightPassed"}:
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
          k:{"type":"Stalled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:preflight: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:preflight:
          .: {}
          k:{"name":"version"}:
            .: {}
            f:cel:
              .: {}
              f:expression: {}
              f:message: {}
            f:name: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: stalled
  resourceVersion: "493"
  uid: 37236b5d-fc8e-45cc-a3b8-01cbc9e6ecb6
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  preflight:
  - cel:
      expression: self.spec.version != '1.0.0'
      message: choose a later version
    name: version
  prune: true
  source:
    configMap:
      name: stalled-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'check version: choose a later version'
    observedGeneration: 1
    reason: PreflightFailed
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'check version: choose a later version'
    observedGeneration: 1
    reason: PreflightFailed
    status: "True"
    type: Stalled
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: resting until the object, or something that it read, changes
    observedGeneration: 1
    reason: Stalled
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'check version: choose a later version'
    observedGeneration: 1
    reason: PreflightFailed
    status: "False"
    type: PreflightPassed
  observedGeneration: 1
  preflight:
  - message: choose a later version
    name: version
    state: Stalled
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - belay.dev/addon
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attempted:
          .: {}
          f:package: {}
          f:version: {}
        f:conditions:
          .: {}
          k:{"type":"PreflightPassed"}:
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
        f:inventory: {}
        f:observedGeneration: {}
        f:version: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:24Z"
  name: upgrading
  resourceVersion: "557"
  uid: 7ea4cb5b-18ff-4fad-b3b8-3320b5219878
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  prune: true
  source:
    configMap:
      name: upgrading-repository
      namespace: addons
  targetNamespace: addons
  version: 2.0.0
status:
  attempted:
    package: app
    version: 2.0.0
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'waiting for deployments.apps/addons/upgrading: Replicas: 0/1'
    observedGeneration: 2
    reason: ObjectNotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 2
    reason: Reconciled
    status: "True"
    type: PreflightPassed
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: 'waiting for deployments.apps/addons/upgrading: Replicas: 0/1'
    observedGeneration: 2
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: waiting for ObjectNotReady since 2027-01-02T19:49:25Z; deadline 2027-01-02T19:59:25Z;
      generation 2
    observedGeneration: 2
    reason: Reconciling
    status: "False"
    type: Progress
  inventory:
  - apiVersion: v1
    digest: ccda3d3b-896afc505f6b6fe3
    kind: ConfigMap
    name: upgrading-dropped
    namespace: addons
  - apiVersion: v1
    digest: 01787058-afbe73285a8e71ec
    kind: ConfigMap
    name: upgrading-kept
    namespace: addons
  - apiVersion: apps/v1
    digest: 47c669ce-5d1536b904c172dc
    kind: Deployment
    name: upgrading
    namespace: addons
  observedGeneration: 2
  version: 1.0.0
---
apiVersion: belay.dev/v1alpha1
kind: Addon
metadata:
  creationTimestamp: "2027-01-02T19:49:37Z"
  finalizers:
  - belay.dev/addon
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"belay.dev/addon": {}
    manager: belay-operator
    operation: Update
    time: "2027-01-02T19:49:37Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"PreflightPassed"}:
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
        f:preflight: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:37Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:channel: {}
        f:deletionPolicy: {}
        f:interval: {}
        f:package: {}
        f:preflight:
          .: {}
          k:{"name":"licence"}:
            .: {}
            f:name: {}
            f:object:
              .: {}
              f:apiVersion: {}
              f:kind: {}
              f:name: {}
              f:namespace: {}
        f:prune: {}
        f:source:
          .: {}
          f:configMap:
            .: {}
            f:name: {}
            f:namespace: {}
        f:targetNamespace: {}
        f:version: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:37Z"
  name: waiting
  resourceVersion: "828"
  uid: 4ce4ba3e-502d-4883-a25e-bb6559485c72
spec:
  channel: stable
  deletionPolicy: Delete
  interval: 10m
  package: app
  preflight:
  - name: licence
    object:
      apiVersion: v1
      kind: Secret
      name: licence
      namespace: addons
  prune: true
  source:
    configMap:
      name: waiting-repository
      namespace: addons
  targetNamespace: addons
  version: 1.0.0
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: waiting for secrets/addons/licence since 2027-01-02T19:49:38Z; deadline
      2027-01-02T19:59:38Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'check licence: waiting for secrets/addons/licence: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: PreflightPassed
  observedGeneration: 1
  preflight:
  - message: 'waiting for secrets/addons/licence: not found'
    name: licence
    state: Waiting
---
apiVersion: v1
data:
  key: value
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - example.com/hold
  labels:
    belay.dev/addon: abandoned
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
    manager: belay-addon
    operation: Apply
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
  name: abandoned-kept
  namespace: addons
  resourceVersion: "603"
  uid: 3b070d81-4269-4598-b223-236091f057ca
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: abandoned-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: abandoned-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: abandoned-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: abandoned-repository
  namespace: addons
  resourceVersion: "590"
  uid: 7ab49899-b2e4-4e19-9a5f-9edc94d6ddd2
---
apiVersion: v1
data:
  key: value
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - example.com/hold
  labels:
    belay.dev/addon: deleting
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
    manager: belay-addon
    operation: Apply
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
  name: deleting-kept
  namespace: addons
  resourceVersion: "586"
  uid: 9d0965f0-b132-4589-9b0d-b0a0d1490a8d
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: deleting-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: deleting-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: deleting-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: deleting-repository
  namespace: addons
  resourceVersion: "571"
  uid: ad9377ad-1ca1-4c1b-8d4e-d8417cbba691
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: overdue-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: overdue-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: overdue-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:39:18Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:18Z"
  name: overdue-repository
  namespace: addons
  resourceVersion: "252"
  uid: cdd66145-273f-44c9-bb77-2a1f577b61d4
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: paused-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: paused-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: paused-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:44:22Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:44:22Z"
  name: paused-repository
  namespace: addons
  resourceVersion: "323"
  uid: 8214caac-d276-4e21-86cd-7a59c2f8bdbb
---
apiVersion: v1
data:
  key: value
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  labels:
    belay.dev/addon: ready
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
    manager: belay-addon
    operation: Apply
    time: "2027-01-02T19:49:23Z"
  name: ready-dropped
  namespace: addons
  resourceVersion: "463"
  uid: d16bc2d0-e0e0-406f-9804-2f71491b0ca9
---
apiVersion: v1
data:
  key: value
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  labels:
    belay.dev/addon: ready
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
    manager: belay-addon
    operation: Apply
    time: "2027-01-02T19:49:23Z"
  name: ready-kept
  namespace: addons
  resourceVersion: "459"
  uid: 329cd602-1d34-419b-83dd-815dab258479
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: ready-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: ready-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: ready-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready-repository
  namespace: addons
  resourceVersion: "408"
  uid: af4f3c33-e1bb-4bb1-b673-8c3a4cafc372
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: stalled-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: stalled-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: stalled-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: stalled-repository
  namespace: addons
  resourceVersion: "475"
  uid: 6ee6072d-e87c-4dce-9ad7-ed590acfe394
---
apiVersion: v1
data:
  key: value
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  labels:
    belay.dev/addon: upgrading
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
    manager: belay-addon
    operation: Apply
    time: "2027-01-02T19:49:23Z"
  name: upgrading-dropped
  namespace: addons
  resourceVersion: "520"
  uid: ccda3d3b-837c-460d-8c70-5061905d11b5
---
apiVersion: v1
data:
  key: value
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  labels:
    belay.dev/addon: upgrading
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
    manager: belay-addon
    operation: Apply
    time: "2027-01-02T19:49:23Z"
  name: upgrading-kept
  namespace: addons
  resourceVersion: "521"
  uid: 01787058-a1f1-4067-b022-bf2fc4ae1423
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: upgrading-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: upgrading-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: upgrading-kept}
    data: {key: value}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: upgrading}
    spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: never-pulled}]}}}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: upgrading-repository
  namespace: addons
  resourceVersion: "508"
  uid: e5ba5696-38b6-436d-94a8-ec3612ea1156
---
apiVersion: v1
data:
  packages_app_1.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: waiting-kept}
    data: {key: value}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: waiting-dropped}
    data: {key: value}
  packages_app_2.0.0_manifest.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: waiting-kept}
    data: {key: value}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T19:49:37Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:packages_app_1.0.0_manifest.yaml: {}
        f:packages_app_2.0.0_manifest.yaml: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:37Z"
  name: waiting-repository
  namespace: addons
  resourceVersion: "817"
  uid: 3a9bb424-8ea6-40d4-b6b0-49492cb49e33
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  generation: 1
  labels:
    belay.dev/addon: upgrading
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:belay.dev/addon: {}
      f:spec:
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"main"}:
                .: {}
                f:image: {}
                f:name: {}
    manager: belay-addon
    operation: Apply
    time: "2027-01-02T19:49:24Z"
  name: upgrading
  namespace: addons
  resourceVersion: "556"
  uid: 47c669ce-b0d1-4648-a1f2-5b3e2da757ed
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: never-pulled
        imagePullPolicy: Always
        name: main
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
