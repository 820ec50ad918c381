---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: okenodepooldiscoveries.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: OKENodePoolDiscovery
    listKind: OKENodePoolDiscoveryList
    plural: okenodepooldiscoveries
    singular: okenodepooldiscovery
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pools
      name: Pools
      type: integer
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
        description: OKENodePoolDiscovery makes an OKENodePool for each node pool
          that has some tags. Deleting it deletes those, and leaves the pools as they
          are.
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
            description: OKENodePoolDiscoverySpec chooses pools, and gives the spec
              of their OKENodePools.
            properties:
              clusterID:
                description: ClusterID is the OCID of this cluster.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: must be a cluster's OCID, such as ocid1.cluster.oc1.phx.aaaa
                  rule: self.matches('^ocid1[.]cluster[.][a-z0-9.-]+$')
              compartmentID:
                description: CompartmentID is the OCID of the compartment that holds
                  the pools.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: must be a compartment's OCID, such as ocid1.compartment.oc1..aaaa
                  rule: self.matches('^ocid1[.](compartment|tenancy)[.][a-z0-9.-]+$')
              maxSize:
                description: MaxSize is the size above which a pool is not grown.
                  A pool's free-form tag maxSize outranks it.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              minSize:
                default: 0
                description: MinSize is the size below which no registered node is
                  deleted. A pool's free-form tag minSize outranks it.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              refreshInterval:
                default: 1m
                description: RefreshInterval is how often the pools are listed, and
                  each is read.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 30s or 2m
                  rule: duration(self) >= duration('1s')
              tags:
                additionalProperties:
                  type: string
                description: Tags must all be on a pool. A key of the form namespace.key
                  is a defined tag, and any other a free-form one.
                maxProperties: 64
                minProperties: 1
                type: object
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
            - clusterID
            - compartmentID
            - maxSize
            - tags
            type: object
            x-kubernetes-validations:
            - message: minSize must not be above maxSize
              rule: self.minSize <= self.maxSize
          status:
            default:
              observedGeneration: -1
            description: OKENodePoolDiscoveryStatus is what the last list of pools
              showed.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pools:
                description: Pools counts the OKENodePools that were made for this
                  object.
                type: integer
              skipped:
                description: Skipped says why the first ten pools that have the tags,
                  but no OKENodePool of this object's, have none.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 50 characters
          rule: size(self.metadata.name) <= 50
    served: true
    storage: true
    subresources:
      status: {}
