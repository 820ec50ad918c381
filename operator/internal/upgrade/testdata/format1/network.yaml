# stored until 2027-01-02T19:49:43Z
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2027-01-02T19:39:18Z"
  labels:
    kubernetes.io/metadata.name: networks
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
  name: networks
  resourceVersion: "248"
  uid: c51aba46-0e3c-4073-acb2-020a13a8bcd5
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: belay.dev/v1alpha1
kind: NetworkCheck
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:podSelector: {}
        f:requireIP: {}
        f:timeout: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attachedPods: {}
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
        f:pods: {}
        f:problemPods: {}
        f:problems: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:21Z"
  name: overdue
  namespace: networks
  resourceVersion: "395"
  uid: b0cb8ffd-7684-479b-9b1b-7eba80024382
spec:
  podSelector:
    matchLabels:
      app: overdue
  requireIP: Auto
  timeout: 10m
status:
  attachedPods: 0
  conditions:
  - lastTransitionTime: "2027-01-02T19:39:20Z"
    message: 'overdue after 10m: pods/networks/overdue: not yet attached to networks/overdue'
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:39:21Z"
    message: deadline 2027-01-02T19:49:21Z
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  - lastTransitionTime: "2027-01-02T19:49:21Z"
    message: 'overdue after 10m: pods/networks/overdue: not yet attached to networks/overdue'
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "True"
    type: Stalled
  observedGeneration: 1
  pods: 1
  problemPods: 1
  problems:
  - cause: not yet attached to networks/overdue
    network: networks/overdue
    pod: overdue
    reason: WaitingForInterfaces
---
apiVersion: belay.dev/v1alpha1
kind: NetworkCheck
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
        f:attachedPods: {}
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
        f:pods: {}
        f:problemPods: {}
        f:problems: {}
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
        f:podSelector: {}
        f:requireIP: {}
        f:timeout: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: paused
  namespace: networks
  resourceVersion: "852"
  uid: 0ab5b9f2-8c67-4559-b6f9-c3f3e3eba99c
spec:
  podSelector:
    matchLabels:
      app: paused
  requireIP: Auto
  timeout: 10m
status:
  attachedPods: 0
  conditions:
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'pods/networks/paused: not yet attached to networks/paused'
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:44:22Z"
    message: 'pods/networks/paused: not yet attached to networks/paused'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:44:23Z"
    message: deadline 2027-01-02T19:54:23Z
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
  pods: 1
  problemPods: 1
  problems:
  - cause: not yet attached to networks/paused
    network: networks/paused
    pod: paused
    reason: WaitingForInterfaces
---
apiVersion: belay.dev/v1alpha1
kind: NetworkCheck
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attachedPods: {}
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
        f:networkAttachments:
          .: {}
          f:networks/ready: {}
        f:observedGeneration: {}
        f:pods: {}
        f:problemPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:podSelector: {}
        f:requireIP: {}
        f:timeout: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  namespace: networks
  resourceVersion: "436"
  uid: 620d8993-14fb-46f5-bb37-4618a42c00e8
spec:
  podSelector:
    matchLabels:
      app: ready
  requireIP: Auto
  timeout: 10m
status:
  attachedPods: 1
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  networkAttachments:
    networks/ready:
    - 10.10.0.1
  observedGeneration: 1
  pods: 1
  problemPods: 0
---
apiVersion: belay.dev/v1alpha1
kind: NetworkCheck
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 2
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attachedPods: {}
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
        f:pods: {}
        f:problemPods: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:podSelector: {}
        f:requireIP: {}
        f:timeout: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: stalled
  namespace: networks
  resourceVersion: "487"
  uid: 37a4dcef-987e-41b6-9f76-e5e2f1161759
spec:
  podSelector:
    matchExpressions:
    - key: not a key
      operator: Exists
    matchLabels:
      app: stalled
  requireIP: Auto
  timeout: 10m
status:
  attachedPods: 0
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'spec.podSelector: key: Invalid value: "not a key": name part must consist
      of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with
      an alphanumeric character (e.g. ''MyName'',  or ''my.name'',  or ''123-abc'',
      regex used for validation is ''([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'')'
    observedGeneration: 2
    reason: InvalidSpec
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: 'spec.podSelector: key: Invalid value: "not a key": name part must consist
      of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with
      an alphanumeric character (e.g. ''MyName'',  or ''my.name'',  or ''123-abc'',
      regex used for validation is ''([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'')'
    observedGeneration: 2
    reason: InvalidSpec
    status: "True"
    type: Stalled
  - lastTransitionTime: "2027-01-02T19:49:23Z"
    message: resting until the object, or something that it read, changes
    observedGeneration: 2
    reason: Stalled
    status: "False"
    type: Progress
  observedGeneration: 2
  pods: 0
  problemPods: 0
---
apiVersion: belay.dev/v1alpha1
kind: NetworkCheck
metadata:
  creationTimestamp: "2027-01-02T19:49:38Z"
  generation: 1
  managedFields:
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:attachedPods: {}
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
        f:pods: {}
        f:problemPods: {}
        f:problems: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  - apiVersion: belay.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:podSelector: {}
        f:requireIP: {}
        f:timeout: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: waiting
  namespace: networks
  resourceVersion: "839"
  uid: 069482c7-3dd8-448e-969f-86405bb9b87b
spec:
  podSelector:
    matchLabels:
      app: waiting
  requireIP: Auto
  timeout: 10m
status:
  attachedPods: 0
  conditions:
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'pods/networks/waiting: not yet attached to networks/waiting'
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-02T19:49:38Z"
    message: 'pods/networks/waiting: not yet attached to networks/waiting'
    observedGeneration: 1
    reason: Waiting
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2027-01-02T19:49:39Z"
    message: deadline 2027-01-02T19:59:39Z
    observedGeneration: 1
    reason: Reconciling
    status: "False"
    type: Progress
  observedGeneration: 1
  pods: 1
  problemPods: 1
  problems:
  - cause: not yet attached to networks/waiting
    network: networks/waiting
    pod: waiting
    reason: WaitingForInterfaces
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  creationTimestamp: "2027-01-02T19:39:20Z"
  generation: 1
  managedFields:
  - apiVersion: k8s.cni.cncf.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:config: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  name: overdue
  namespace: networks
  resourceVersion: "265"
  uid: 3755ab05-92ee-4a2d-89c8-501f55556405
spec:
  config: '{"cniVersion":"1.0.0","type":"macvlan","master":"eth1","ipam":{"type":"whereabouts","range":"10.10.0.0/24"}}'
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  creationTimestamp: "2027-01-02T19:44:22Z"
  generation: 1
  managedFields:
  - apiVersion: k8s.cni.cncf.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:config: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:44:22Z"
  name: paused
  namespace: networks
  resourceVersion: "334"
  uid: 08e7ac9d-7460-432e-9c2a-e5aee9aa2e7d
spec:
  config: '{"cniVersion":"1.0.0","type":"macvlan","master":"eth1","ipam":{"type":"whereabouts","range":"10.10.0.0/24"}}'
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  managedFields:
  - apiVersion: k8s.cni.cncf.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:config: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: ready
  namespace: networks
  resourceVersion: "409"
  uid: 6de487d3-1ada-4f0d-8b29-53e33413ff7f
spec:
  config: '{"cniVersion":"1.0.0","type":"macvlan","master":"eth1","ipam":{"type":"whereabouts","range":"10.10.0.0/24"}}'
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  managedFields:
  - apiVersion: k8s.cni.cncf.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:config: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: stalled
  namespace: networks
  resourceVersion: "450"
  uid: b00d8d88-51ca-4b40-81a1-91c0b8b7a5a6
spec:
  config: '{"cniVersion":"1.0.0","type":"macvlan","master":"eth1","ipam":{"type":"whereabouts","range":"10.10.0.0/24"}}'
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  creationTimestamp: "2027-01-02T19:49:38Z"
  generation: 1
  managedFields:
  - apiVersion: k8s.cni.cncf.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:config: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: waiting
  namespace: networks
  resourceVersion: "830"
  uid: 936f1f0c-a632-4751-bef5-2ce526b1e193
spec:
  config: '{"cniVersion":"1.0.0","type":"macvlan","master":"eth1","ipam":{"type":"whereabouts","range":"10.10.0.0/24"}}'
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    k8s.v1.cni.cncf.io/networks: late
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:k8s.v1.cni.cncf.io/networks: {}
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
        f:restartPolicy: {}
        f:schedulerName: {}
        f:schedulingGates:
          .: {}
          k:{"name":"belay.dev/networks"}:
            .: {}
            f:name: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  name: gated
  namespace: networks
  resourceVersion: "495"
  uid: f78eaef3-0444-484a-b5d6-03bdf50e2ffd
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
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  schedulingGates:
  - name: belay.dev/networks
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
    lastTransitionTime: "2027-01-02T19:49:23Z"
    message: Scheduling is blocked due to non-empty scheduling gates
    reason: SchedulingGated
    status: "False"
    type: PodScheduled
  phase: Pending
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    k8s.v1.cni.cncf.io/networks: overdue
    sim.belay.dev/hold: ""
  creationTimestamp: "2027-01-02T19:39:20Z"
  generation: 1
  labels:
    app: overdue
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          k:{"type":"belay.dev/networks-ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:39:20Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:k8s.v1.cni.cncf.io/networks: {}
          f:sim.belay.dev/hold: {}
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
        f:readinessGates: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:39:20Z"
  name: overdue
  namespace: networks
  resourceVersion: "273"
  uid: 0ff3908f-796d-451b-8e5e-0a0492d8a5e6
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
  nodeName: played-node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  readinessGates:
  - conditionType: belay.dev/networks-ready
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
    lastTransitionTime: "2027-01-02T19:39:20Z"
    status: "True"
    type: PodScheduled
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:39:20Z"
    message: not yet attached to networks/overdue
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "False"
    type: belay.dev/networks-ready
  phase: Pending
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    k8s.v1.cni.cncf.io/networks: paused
    sim.belay.dev/hold: ""
  creationTimestamp: "2027-01-02T19:44:22Z"
  generation: 1
  labels:
    app: paused
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"belay.dev/networks-ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:44:22Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:k8s.v1.cni.cncf.io/networks: {}
          f:sim.belay.dev/hold: {}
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
        f:readinessGates: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:44:22Z"
  name: paused
  namespace: networks
  resourceVersion: "344"
  uid: 2d19ad62-41ce-48c9-93e6-a9af4d027de8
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
  nodeName: played-node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  readinessGates:
  - conditionType: belay.dev/networks-ready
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
    lastTransitionTime: "2027-01-02T19:44:22Z"
    message: not yet attached to networks/paused
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "False"
    type: belay.dev/networks-ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:44:22Z"
    status: "True"
    type: PodScheduled
  phase: Pending
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    k8s.v1.cni.cncf.io/network-status: '[{"name":"cluster","interface":"eth0","ips":["10.244.0.1"],"default":true,"dns":{}},{"name":"networks/ready","interface":"net1","ips":["10.10.0.1"],"dns":{}}]'
    k8s.v1.cni.cncf.io/networks: ready
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  labels:
    app: ready
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"belay.dev/networks-ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:k8s.v1.cni.cncf.io/networks: {}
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
        f:readinessGates: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:k8s.v1.cni.cncf.io/network-status: {}
      f:status:
        f:conditions:
          k:{"type":"ContainersReady"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"PodReadyToStartContainers"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:containerStatuses: {}
        f:phase: {}
        f:podIP: {}
        f:podIPs:
          .: {}
          k:{"ip":"10.244.0.1"}:
            .: {}
            f:ip: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  name: ready
  namespace: networks
  resourceVersion: "443"
  uid: 9efb14d3-d985-4f53-8478-ded73ebe4487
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
  nodeName: played-node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  readinessGates:
  - conditionType: belay.dev/networks-ready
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
    lastTransitionTime: "2027-01-02T19:49:23Z"
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: belay.dev/networks-ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: PodScheduled
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: Ready
  containerStatuses:
  - image: never-pulled
    imageID: ""
    lastState: {}
    name: main
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: "2027-01-02T19:49:23Z"
  phase: Running
  podIP: 10.244.0.1
  podIPs:
  - ip: 10.244.0.1
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    k8s.v1.cni.cncf.io/network-status: '[{"name":"cluster","interface":"eth0","ips":["10.244.0.2"],"default":true,"dns":{}},{"name":"networks/stalled","interface":"net1","ips":["10.10.0.1"],"dns":{}}]'
    k8s.v1.cni.cncf.io/networks: stalled
  creationTimestamp: "2027-01-02T19:49:23Z"
  generation: 1
  labels:
    app: stalled
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"belay.dev/networks-ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:k8s.v1.cni.cncf.io/networks: {}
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
        f:readinessGates: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:23Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:k8s.v1.cni.cncf.io/network-status: {}
      f:status:
        f:conditions:
          k:{"type":"ContainersReady"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"PodReadyToStartContainers"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:containerStatuses: {}
        f:phase: {}
        f:podIP: {}
        f:podIPs:
          .: {}
          k:{"ip":"10.244.0.2"}:
            .: {}
            f:ip: {}
    manager: capture2
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:23Z"
  name: stalled
  namespace: networks
  resourceVersion: "482"
  uid: 4f40ab9e-3130-4518-98ec-cc78278fecce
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
  nodeName: played-node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  readinessGates:
  - conditionType: belay.dev/networks-ready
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
    lastTransitionTime: "2027-01-02T19:49:23Z"
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: belay.dev/networks-ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: PodScheduled
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: PodReadyToStartContainers
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:23Z"
    status: "True"
    type: Ready
  containerStatuses:
  - image: never-pulled
    imageID: ""
    lastState: {}
    name: main
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: "2027-01-02T19:49:23Z"
  phase: Running
  podIP: 10.244.0.2
  podIPs:
  - ip: 10.244.0.2
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    k8s.v1.cni.cncf.io/networks: waiting
    sim.belay.dev/hold: ""
  creationTimestamp: "2027-01-02T19:49:38Z"
  generation: 1
  labels:
    app: waiting
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"belay.dev/networks-ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: belay-operator
    operation: Update
    subresource: status
    time: "2027-01-02T19:49:38Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:k8s.v1.cni.cncf.io/networks: {}
          f:sim.belay.dev/hold: {}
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
        f:readinessGates: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: capture2
    operation: Update
    time: "2027-01-02T19:49:38Z"
  name: waiting
  namespace: networks
  resourceVersion: "840"
  uid: e4c026f6-891c-4ce7-a9ac-c0ac1dcbf6e9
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
  nodeName: played-node
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  readinessGates:
  - conditionType: belay.dev/networks-ready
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
    lastTransitionTime: "2027-01-02T19:49:38Z"
    message: not yet attached to networks/waiting
    observedGeneration: 1
    reason: WaitingForInterfaces
    status: "False"
    type: belay.dev/networks-ready
  - lastProbeTime: null
    lastTransitionTime: "2027-01-02T19:49:38Z"
    status: "True"
    type: PodScheduled
  phase: Pending
  qosClass: BestEffort
