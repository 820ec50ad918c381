---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: noderollouts.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: NodeRollout
    listKind: NodeRolloutList
    plural: noderollouts
    singular: noderollout
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.progress
      name: Done
      type: string
    - jsonPath: .status.active[*].node
      name: Node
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
        description: |-
          NodeRollout takes Nodes through a drain, maintenance and an uncordon, a few at a time. Deleting it cancels it.
          Its Job runs with any rights that the template asks for, so let only administrators write one.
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
            description: NodeRolloutSpec says which Nodes get what maintenance, and
              how fast.
            properties:
              drain:
                description: Drain is given to each Node's retirement.
                properties:
                  deleteEmptyDirData:
                    type: boolean
                  displacedPods:
                    description: DisplacedPods defaults to Ready.
                    enum:
                    - Scheduled
                    - Ready
                    - Ignore
                    type: string
                  drainRules:
                    items:
                      description: DrainRule says what a drain does with the pods
                        that match both its selectors.
                      properties:
                        behavior:
                          default: Drain
                          description: Behavior is Drain (evict), Skip (leave), or
                            WaitCompleted (wait, at order 0, until it has finished).
                          enum:
                          - Drain
                          - Skip
                          - WaitCompleted
                          type: string
                        deleteEmptyDirData:
                          description: DeleteEmptyDirData allows the loss of these
                            pods' emptyDir volumes.
                          type: boolean
                        displacedPods:
                          description: DisplacedPods overrides the spec's for these
                            pods.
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
                          description: 'Order says when: every pod of a lower order
                            is gone before one of this order is evicted. It may be
                            negative.'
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
                  evictBarePods:
                    type: boolean
                type: object
              maintenance:
                description: Maintenance is what is done to a drained Node.
                properties:
                  hook:
                    description: Hook is an annotation that is put on the Node, with
                      the version as its value. An outside tool removes it when it
                      is done.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                    type: string
                  job:
                    description: Job is the metadata, with a namespace, and the spec
                      of a Job that runs on the Node.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  reboot:
                    description: Reboot waits until the Node has a new boot ID. That
                      also ends a Job, which a reboot cuts short.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: exactly one of the fields in [job hook] must be set
                  rule: (has(self.job)?1:0)+(has(self.hook)?1:0) == 1
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                default: 1
                description: |-
                  MaxUnavailable is a number, or a percentage that is rounded down to no less than 1.
                  It counts every selected Node that is cordoned or not Ready, whoever caused that.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be at least 1, or a percentage such as 10%
                  rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
              nodeSelector:
                description: NodeSelector selects the Nodes. Write {} for all of them.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              paused:
                description: Paused lets the Nodes that have begun finish, and begins
                  no other.
                type: boolean
              skipNodes:
                description: SkipNodes are left out. If it is the turn of one, that
                  ends, and it is uncordoned.
                items:
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              timeZone:
                description: TimeZone is that of the windows, such as Europe/Berlin.
                  It defaults to UTC.
                maxLength: 64
                type: string
              timeout:
                default: 30m
                description: Timeout is how long each phase of a Node may take before
                  the rollout stops.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s or 30m
                  rule: duration(self) >= duration('1s')
              version:
                default: "1"
                description: Version names this round. Each Node is maintained once
                  for each version.
                maxLength: 128
                minLength: 1
                type: string
              windows:
                description: Windows are the times at which a Node's turn may begin.
                  By default that is any time.
                items:
                  description: Window is a time of day. One whose end is not after
                    its start ends on the next day.
                  properties:
                    days:
                      description: Days are those on which it opens. They default
                        to all.
                      items:
                        description: Weekday is a day of the week.
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    end:
                      pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    start:
                      pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                  required:
                  - end
                  - start
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            required:
            - maintenance
            - nodeSelector
            type: object
          status:
            default:
              observedGeneration: -1
            description: NodeRolloutStatus is how far the rollout has come.
            properties:
              active:
                description: Active are the Nodes whose turn it is.
                items:
                  description: RolloutTurn is one Node's.
                  properties:
                    bootID:
                      type: string
                    hook:
                      type: string
                    jobFailed:
                      description: JobFailed is when the Job was first seen to have
                        failed. NoReboot says that no reboot followed that could explain
                        it.
                      format: date-time
                      type: string
                    jobNamespace:
                      description: JobNamespace and Hook say where the maintenance
                        has left something to clear away.
                      type: string
                    noReboot:
                      type: boolean
                    node:
                      type: string
                    nodeUID:
                      description: NodeUID and BootID are the Node's before its maintenance.
                      type: string
                    phase:
                      description: RolloutPhase is where a Node is in its turn.
                      type: string
                    ran:
                      description: Ran is the version for which the Job has succeeded.
                      type: string
                    since:
                      description: Since is when the phase began.
                      format: date-time
                      type: string
                  required:
                  - node
                  - phase
                  - since
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - node
                x-kubernetes-list-type: map
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              progress:
                description: Progress is the Nodes that are done, and all of them,
                  as in 3/50.
                type: string
              startTime:
                format: date-time
                type: string
              version:
                description: Version is the one that is being rolled out, since StartTime.
                  A Node that joins later needs no maintenance.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 50 characters, since it begins those
            of Jobs
          rule: size(self.metadata.name) <= 50
    served: true
    storage: true
    subresources:
      status: {}
