---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: okenodepools.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: OKENodePool
    listKind: OKENodePoolList
    plural: okenodepools
    singular: okenodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.lifecycleState
      name: State
      type: string
    - jsonPath: .spec.minSize
      name: Min
      type: integer
    - jsonPath: .spec.maxSize
      name: Max
      type: integer
    - jsonPath: .status.targetSize
      name: Target
      type: integer
    - jsonPath: .status.nodes.running
      name: Running
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.nextAttempt
      name: Next attempt
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OKENodePool offers an existing OKE node pool to Cluster Autoscaler.
          Deleting it leaves the pool as it is.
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
            description: OKENodePoolSpec names a pool, and the sizes between which
              the autoscaler may move it.
            properties:
              maxSize:
                description: MaxSize is the size above which the pool is not grown.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              minSize:
                default: 0
                description: MinSize is the size below which no registered node is
                  deleted.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              nodePoolID:
                description: NodePoolID is the pool's OCID. It cannot be changed.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: must be a node pool's OCID, such as ocid1.nodepool.oc1.phx.aaaa
                  rule: self.matches('^ocid1[.]nodepool([.][a-z0-9-]*){2,3}[.][a-z0-9]+$')
                - message: 'cannot be changed: create another OKENodePool'
                  rule: self == oldSelf
              refreshInterval:
                default: 1m
                description: RefreshInterval is how often a healthy pool is read.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 30s or 2m
                  rule: duration(self) >= duration('1s')
              template:
                description: Template overrides what the autoscaler is told a new
                  node would look like. It changes no real node.
                properties:
                  allocatable:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Allocatable is what is left for pods, by resource.
                      The default is the capacity.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: each must be a quantity, such as 4 or 16Gi
                      rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                  capacity:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Capacity is added, or replaces that of the same resource.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: each must be a quantity, such as 4 or 16Gi
                      rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are added, or replace those with the same
                      key.
                    type: object
                  taints:
                    description: Taints are added, or replace those with the same
                      key and effect.
                    items:
                      description: |-
                        The node this Taint is attached to has the "effect" on
                        any pod that does not tolerate the Taint.
                      properties:
                        effect:
                          description: |-
                            Required. The effect of the taint on pods
                            that do not tolerate the taint.
                            Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: Required. The taint key to be applied to a
                            node.
                          type: string
                        timeAdded:
                          description: TimeAdded represents the time at which the
                            taint was added.
                          format: date-time
                          type: string
                        value:
                          description: The taint value corresponding to the taint
                            key.
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                      x-kubernetes-validations:
                      - message: effect must be NoSchedule, PreferNoSchedule or NoExecute
                        rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                      - message: timeAdded means nothing in a template
                        rule: '!has(self.timeAdded)'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            required:
            - maxSize
            - nodePoolID
            type: object
            x-kubernetes-validations:
            - message: minSize must not be above maxSize
              rule: self.minSize <= self.maxSize
          status:
            default:
              observedGeneration: -1
            description: OKENodePoolStatus is the pool as it was last read.
            properties:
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
              failures:
                description: Failures counts the reads in a row that failed.
                type: integer
              lastError:
                description: LastError is the last of those failures.
                type: string
              lastErrorReason:
                description: LastErrorReason is its kind, such as NodePoolNotFound.
                type: string
              lifecycleState:
                description: LifecycleState is OKE's, such as ACTIVE or UPDATING.
                type: string
              nextAttempt:
                description: NextAttempt is when a failing pool is read again. A restart
                  does not bring it forward.
                format: date-time
                type: string
              nodeErrors:
                description: NodeErrors are OKE's reasons for the first ten failed
                  nodes.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              nodes:
                description: Nodes counts the pool's nodes by state.
                properties:
                  creating:
                    description: Creating nodes are CREATING or UPDATING, or are not
                      listed yet.
                    type: integer
                  deleting:
                    description: Deleting nodes are DELETING, or about to be.
                    type: integer
                  failed:
                    description: Failed nodes have an error, such as a lack of capacity.
                    type: integer
                  inactive:
                    description: Inactive nodes are in any other state. The autoscaler
                      is told that they are running.
                    type: integer
                  running:
                    description: Running nodes are ACTIVE.
                    type: integer
                  writtenOff:
                    description: WrittenOff is how many of the failed and creating
                      nodes the autoscaler has given up. They count towards OKE's
                      size, but not its own.
                    type: integer
                required:
                - creating
                - deleting
                - failed
                - inactive
                - running
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              offered:
                description: Offered says whether the pool is among the autoscaler's
                  node groups.
                type: boolean
              targetSize:
                description: TargetSize is the pool's size, with any change that OKE
                  has accepted but does not show yet.
                format: int32
                type: integer
              workRequestError:
                description: WorkRequestError says why the last change failed, until
                  a later one succeeds.
                type: string
              workRequests:
                description: WorkRequests are the OCIDs of the changes that are under
                  way.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
