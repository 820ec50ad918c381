---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: noderetirements.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: NodeRetirement
    listKind: NodeRetirementList
    plural: noderetirements
    singular: noderetirement
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].status
      name: Stalled
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.drain
      name: Drain
      type: string
    - jsonPath: .status.node
      name: Node State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeRetirement drains a Node and, if asked, removes it, in bounded
          stages that say what blocks them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeRetirementSpec says which Node goes, when, and what may
              be lost on the way.
            properties:
              deleteEmptyDirData:
                description: DeleteEmptyDirData allows the loss of the data in pods'
                  emptyDir volumes.
                type: boolean
              displacedPods:
                description: |-
                  DisplacedPods is Scheduled or Ready, to evict only pods that another Node could take, and to end the drain only when
                  their replacements have come that far. Ignore does neither. It defaults to Scheduled.
                enum:
                - Scheduled
                - Ready
                - Ignore
                type: string
              drainRules:
                description: |-
                  DrainRules say what to do with which pods. The first that matches a pod applies. A pod that none matches
                  is evicted at order 0.
                items:
                  description: DrainRule says what a drain does with the pods that
                    match both its selectors.
                  properties:
                    behavior:
                      default: Drain
                      description: Behavior is Drain (evict), Skip (leave), or WaitCompleted
                        (wait, at order 0, until it has finished).
                      enum:
                      - Drain
                      - Skip
                      - WaitCompleted
                      type: string
                    deleteEmptyDirData:
                      description: DeleteEmptyDirData allows the loss of these pods'
                        emptyDir volumes.
                      type: boolean
                    displacedPods:
                      description: DisplacedPods overrides the spec's for these pods.
                      enum:
                      - Scheduled
                      - Ready
                      - Ignore
                      type: string
                    namespaceSelector:
                      description: NamespaceSelector selects pods by their namespace's
                        labels. Unset selects all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    order:
                      description: 'Order says when: every pod of a lower order is
                        gone before one of this order is evicted. It may be negative.'
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    podSelector:
                      description: PodSelector selects pods by their labels. Unset
                        selects all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                  x-kubernetes-validations:
                  - message: order needs behavior Drain
                    rule: self.behavior == 'Drain' || !has(self.order) || self.order
                      == 0
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              drainTimeout:
                description: |-
                  DrainTimeout is how long the drain may take, from its own start, before OnDrainTimeout applies. Finding
                  the Node may take as long again. Unset or 0s never gives up, and is Stalled after 10 minutes.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s or 5m
                  rule: duration(self) >= duration('0s')
              evictBarePods:
                description: EvictBarePods allows the loss of pods that have no controller
                  to make them again.
                type: boolean
              infrastructureRef:
                description: |-
                  InfrastructureRef is the machine's own object, in the operator's cluster. It is deleted, and awaited,
                  before the Node. The operator's --infrastructure-kinds must allow its kind.
                properties:
                  apiGroup:
                    description: APIGroup is the kind's group, without a version.
                      Empty is the core group.
                    maxLength: 253
                    type: string
                  kind:
                    description: Kind is the object's kind.
                    maxLength: 63
                    minLength: 1
                    type: string
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Namespace is required if the kind is namespaced.
                    maxLength: 63
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: infrastructureRef cannot be changed
                  rule: self == oldSelf
              kubeconfigSecretRef:
                description: |-
                  KubeconfigSecretRef is for a Node of another cluster. Rotation is followed. Exec plugins, auth providers
                  and file paths are refused.
                properties:
                  key:
                    default: value
                    description: Key is the key that holds the kubeconfig.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: Name is the Secret's name. Cluster API's is <cluster>-kubeconfig.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: Namespace is the Secret's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              mode:
                default: Drain
                description: Mode is Drain, to cordon and empty the Node, or Delete,
                  to go on and remove it.
                enum:
                - Drain
                - Delete
                type: string
                x-kubernetes-validations:
                - message: 'mode cannot change to Delete: create another NodeRetirement,
                    which checks and drains the Node afresh'
                  rule: self == oldSelf || self == 'Drain'
              nodeDeletionTimeout:
                default: 10s
                description: |-
                  NodeDeletionTimeout is how long deleting the Node is tried, from that stage's start, before the
                  retirement finishes and leaves it. 0s never gives up.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s or 5m
                  rule: duration(self) >= duration('0s')
              nodeName:
                description: NodeName is the Node to retire. Its UID is pinned in
                  the status, so a later Node of that name is not touched.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: nodeName cannot be changed
                  rule: self == oldSelf
              onDrainTimeout:
                default: Hold
                description: |-
                  OnDrainTimeout is Hold, to become Stalled and keep trying, or Continue, to go on with pods still there.
                  Continue with mode Delete OVERRIDES PodDisruptionBudgets: the pods that are left, bare pods and emptyDir
                  data included, are lost with the Node. A kubeconfig that is missing or refused still holds back the
                  deletion of InfrastructureRef.
                enum:
                - Hold
                - Continue
                type: string
              trigger:
                default: Now
                description: |-
                  Trigger says when the work starts. With Now, deleting this object cancels it. With OnDelete this object
                  stands for the machine, and deleting it starts the work; changing to Now after that cancels it.
                enum:
                - Now
                - OnDelete
                type: string
                x-kubernetes-validations:
                - message: trigger cannot change to OnDelete, since the work has started
                  rule: self == oldSelf || self == 'Now'
              volumeDetachTimeout:
                description: VolumeDetachTimeout is how long to wait for volumes to
                  detach before going on. Unset or 0s never gives up.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s or 5m
                  rule: duration(self) >= duration('0s')
            required:
            - nodeName
            type: object
            x-kubernetes-validations:
            - message: infrastructureRef cannot be added or removed
              rule: has(self.infrastructureRef) == has(oldSelf.infrastructureRef)
            - message: infrastructureRef needs mode Delete
              rule: '!has(self.infrastructureRef) || self.mode == ''Delete'''
          status:
            default:
              observedGeneration: -1
            description: NodeRetirementStatus is how far the retirement has come,
              and what blocks it.
            properties:
              blockingPods:
                description: BlockingPods are the pods that the drain is waiting for,
                  the most urgent first.
                items:
                  description: BlockingPod says why one pod is still on the Node.
                  properties:
                    cause:
                      description: Cause says what is wrong, in the API server's words
                        where it refused.
                      type: string
                    disruptionBudgets:
                      description: DisruptionBudgets are the PodDisruptionBudgets
                        that select the pod, if its eviction was refused.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    pod:
                      description: Pod is the pod, as namespace/name.
                      type: string
                    reason:
                      description: Reason is the kind of obstacle, such as DisruptionBudget.
                      type: string
                  required:
                  - cause
                  - pod
                  - reason
                  type: object
                maxItems: 250
                type: array
                x-kubernetes-list-type: atomic
              blockingVolumes:
                description: BlockingVolumes are the volumes that are still attached.
                items:
                  type: string
                maxItems: 250
                type: array
                x-kubernetes-list-type: atomic
              clusterID:
                description: ClusterID pins the Node's cluster, by the UID of its
                  namespace kube-system.
                type: string
              conditions:
                description: |-
                  Conditions are Ready, Reconciling and Stalled, as kstatus reads them. Progress has the stage, and
                  Abandoned the last error of each stage that was given up.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controlPlane:
                description: ControlPlane says that the Node is labelled as part of
                  the control plane.
                type: boolean
              displaced:
                description: Displaced are the workloads whose pods the drain evicts,
                  and must see again elsewhere.
                items:
                  description: DisplacedWorkload is the controller of evicted pods.
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    ready:
                      description: Ready is how many were ready, if the drain waits
                        for that.
                      format: int32
                      type: integer
                    scheduled:
                      description: Scheduled is how many of its pods had a Node before
                        the drain.
                      format: int32
                      type: integer
                    uid:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  - namespace
                  - scheduled
                  - uid
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              drain:
                description: Drain is Queued, Draining, Drained, Incomplete (given
                  up) or Skipped.
                type: string
              drainStartTime:
                description: DrainStartTime is when the drain got its turn.
                format: date-time
                type: string
              infrastructureDeleted:
                description: InfrastructureDeleted says that its deletion was asked
                  for. From then on, cancelling does not uncordon.
                type: boolean
              infrastructureUID:
                description: InfrastructureUID pins the object that spec.infrastructureRef
                  names.
                type: string
              machine:
                description: Machine is the Cluster API Machine, or other owner, that
                  manages the Node, if one does.
                type: string
              node:
                description: |-
                  Node is Found, NotFound, Replaced (by another of its name, which is not touched), Deleted, or Left (it
                  was to be deleted, and was given up).
                type: string
              nodeUID:
                description: NodeUID pins the Node.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              providerID:
                description: ProviderID is the Node's spec.providerID.
                type: string
              remainingPods:
                description: RemainingPods is how many pods have yet to go, whether
                  or not BlockingPods has room for them.
                type: integer
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.clusterID
    - jsonPath: .status.drain
    served: true
    storage: true
    subresources:
      status: {}
