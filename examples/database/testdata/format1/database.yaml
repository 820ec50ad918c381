# stored until 2027-01-02T19:49:43Z
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T19:39:18Z"
  labels:
    kubernetes.io/metadata.name: prod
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
  name: prod
  resourceVersion: "250"
  uid: 020f9407-b283-4fa4-ab28-3d24d98af3c6
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:25Z"
  finalizers:
  - example.com/hold
  generation: 2
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers: {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          v:"example.com/hold": {}
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:25Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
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
        f:id: {}
        f:observedGeneration: {}
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:36Z"
  name: abandoned
  namespace: prod
  resourceVersion: "814"
  uid: a2f33eb8-c793-47d1-a3a5-aa88ceff2cde
spec:
  login: abandoned
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: cleanup has ended; other finalizers were example.com/hold
    observedGeneration: 2
    reason: CleanedUp
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:25Z"
    message: cleanup has ended; other finalizers were example.com/hold
    observedGeneration: 2
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: cleanup; finished RemovingDNS
    observedGeneration: 2
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:36Z"
    message: 'gave up RemovingDNS after 10s: remove srv/a2f33eb8-c793-47d1-a3a5-aa88ceff2cde.dns:
      directory not empty'
    observedGeneration: 2
    reason: RemovingDNS
    status: "True"
    type: Abandoned
  id: a2f33eb8-c793-47d1-a3a5-aa88ceff2cde
  observedGeneration: 2
---
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - example.com/database
  generation: 2
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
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
        f:id: {}
        f:observedGeneration: {}
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  name: dropping
  namespace: prod
  resourceVersion: "525"
  uid: 78f86508-0c90-43ba-88a7-ba21552c1ab0
spec:
  login: dropping
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: '401: the login has no key "password"'
    observedGeneration: 2
    reason: DroppingDatabase
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: '401: the login has no key "password"'
    observedGeneration: 2
    reason: Retrying
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: cleanup; step DroppingDatabase since 2027-01-02T19:49:24Z; deadline 2027-01-02T19:59:24Z
    observedGeneration: 2
    reason: DroppingDatabase
    status: "False"
    type: Progress
  id: 78f86508-0c90-43ba-88a7-ba21552c1ab0
  observedGeneration: 2
---
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - example.com/database
  generation: 1
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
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
        f:id: {}
        f:observedGeneration: {}
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  name: failing
  namespace: prod
  resourceVersion: "473"
  uid: 1c7b5b6b-99f1-4d3e-a45c-31753aaedf9c
spec:
  login: failing
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: '401: the login has no key "password"'
    observedGeneration: 1
    reason: Error
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: '401: the login has no key "password"'
    observedGeneration: 1
    reason: Retrying
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:24Z"
    message: waiting for an error to pass since 2027-01-02T19:49:24Z; deadline 2027-01-02T19:59:24Z;
      generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  id: 1c7b5b6b-99f1-4d3e-a45c-31753aaedf9c
  observedGeneration: 1
---
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  finalizers:
  - example.com/database
  generation: 1
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: example.com/v1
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
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  namespace: prod
  resourceVersion: "389"
  uid: a053a92d-f0cd-4da5-8163-bd8276859590
spec:
  login: overdue
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: waiting for secrets/prod/overdue: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: waiting for secrets/prod/overdue since 2027-01-02T19:39:21Z; deadline
      2027-01-02T19:49:21Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: waiting for secrets/prod/overdue: not found'
    observedGeneration: 1
    reason: NotFound
    status: "True"
    type: Stalled
  observedGeneration: 1
---
apiVersion: example.com/v1
kind: Database
metadata:
  annotations:
    belay.dev/paused: "true"
  creationTimestamp: "2027-01-02T19:44:22Z"
  finalizers:
  - example.com/database
  generation: 1
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:44:22Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:belay.dev/paused: {}
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  - apiVersion: example.com/v1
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
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  name: paused
  namespace: prod
  resourceVersion: "844"
  uid: 3387ace0-b96f-4911-ad40-d322db595766
spec:
  login: paused
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'waiting for secrets/prod/paused: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'waiting for secrets/prod/paused: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: waiting for secrets/prod/paused since 2027-01-02T19:44:23Z; deadline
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
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - example.com/database
  generation: 1
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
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
        f:id: {}
        f:observedGeneration: {}
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  name: ready
  namespace: prod
  resourceVersion: "428"
  uid: 8dba9e30-e8a5-45e1-ab52-bc31b5126e40
spec:
  login: ready
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  id: 8dba9e30-e8a5-45e1-ab52-bc31b5126e40
  observedGeneration: 1
---
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:42Z"
  finalizers:
  - example.com/database
  generation: 2
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: example.com/v1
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
        f:id: {}
        f:observedGeneration: {}
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:42Z"
  name: removing-dns
  namespace: prod
  resourceVersion: "862"
  uid: 765f916e-e6a3-45f5-9352-0d162e784928
spec:
  login: removing-dns
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:42Z"
    message: 'remove srv/765f916e-e6a3-45f5-9352-0d162e784928.dns: directory not empty'
    observedGeneration: 2
    reason: RemovingDNS
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:42Z"
    message: 'remove srv/765f916e-e6a3-45f5-9352-0d162e784928.dns: directory not empty'
    observedGeneration: 2
    reason: Retrying
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:43Z"
    message: cleanup; finished DroppingDatabase; step RemovingDNS since 2027-01-02T19:49:43Z;
      deadline 2027-01-02T19:59:43Z
    observedGeneration: 2
    reason: RemovingDNS
    status: "False"
    type: Progress
  id: 765f916e-e6a3-45f5-9352-0d162e784928
  observedGeneration: 2
---
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - example.com/database
  generation: 1
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: example.com/v1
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
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  name: stalled
  namespace: prod
  resourceVersion: "451"
  uid: 42999ed6-5cd5-451d-bb08-45e4101db502
spec:
  login: stalled
  size: 500
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: size 500 is above the limit of 100
    observedGeneration: 1
    reason: TooLarge
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: size 500 is above the limit of 100
    observedGeneration: 1
    reason: TooLarge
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
apiVersion: example.com/v1
kind: Database
metadata:
  creationTimestamp: "2027-01-02T19:49:37Z"
  finalizers:
  - example.com/database
  generation: 1
  managedFields:
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:login: {}
        f:size: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:37Z"
  - apiVersion: example.com/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/database": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:37Z"
  - apiVersion: example.com/v1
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
    manager: database
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:37Z"
  name: waiting
  namespace: prod
  resourceVersion: "823"
  uid: 94af8e51-abc9-4022-acdc-27daa3bb47c2
spec:
  login: waiting
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'waiting for secrets/prod/waiting: not found'
    observedGeneration: 1
    reason: NotFound
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:37Z"
    message: 'waiting for secrets/prod/waiting: not found'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: waiting for secrets/prod/waiting since 2027-01-02T19:49:38Z; deadline
      2027-01-02T19:59:38Z; generation 1
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  observedGeneration: 1
---
apiVersion: v1
data:
  password: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:password: {}
      f:type: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: abandoned
  namespace: prod
  resourceVersion: "816"
  uid: 2a2a072d-b4e3-4d59-8f79-6b9d2720d49f
type: Opaque
---
apiVersion: v1
data:
  other: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - example.com/login-in-use
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:other: {}
      f:type: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/login-in-use": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: dropping
  namespace: prod
  resourceVersion: "543"
  uid: 12b5d01e-6bd4-4c88-bf4f-15e1484576fb
type: Opaque
---
apiVersion: v1
data:
  other: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - example.com/login-in-use
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:other: {}
      f:type: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/login-in-use": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: failing
  namespace: prod
  resourceVersion: "464"
  uid: b329dcc0-9fc5-41a4-88f0-3a492f53bdfa
type: Opaque
---
apiVersion: v1
data:
  password: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  finalizers:
  - example.com/login-in-use
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:password: {}
      f:type: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/login-in-use": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  namespace: prod
  resourceVersion: "419"
  uid: cd537fc9-5ed1-4e5e-aec0-c5f79a9b92b7
type: Opaque
---
apiVersion: v1
data:
  password: ZXhhbXBsZQ==
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T19:49:24Z"
  finalizers:
  - example.com/login-in-use
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:password: {}
      f:type: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:24Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"example.com/login-in-use": {}
    manager: database
    operation: Update
    time: "2027-01-02T19:49:24Z"
  name: removing-dns
  namespace: prod
  resourceVersion: "546"
  uid: 5368d386-1216-41c2-87ab-ee6c93d4e17f
type: Opaque
