---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: globalippools.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: GlobalIPPool
    listKind: GlobalIPPoolList
    plural: globalippools
    singular: globalippool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.ipAddresses.total
      name: Total
      type: integer
    - jsonPath: .status.ipAddresses.used
      name: Used
      type: integer
    - jsonPath: .status.ipAddresses.free
      name: Free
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
        description: GlobalIPPool hands out addresses to the Cluster API IPAddressClaims
          of every namespace.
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
            description: IPPoolSpec lists addresses of one family, in one subnet.
            properties:
              addressReuseGracePeriodSeconds:
                description: AddressReuseGracePeriodSeconds holds a deleted claim
                  and its address for this long, unless the pool is being deleted.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              addressSpace:
                description: |-
                  AddressSpace names an isolated network, whose addresses may repeat those of others. By default
                  all pools share one space, in which no address is handed out twice.
                maxLength: 63
                minLength: 1
                type: string
              addresses:
                description: |-
                  Addresses are what the pool hands out, lowest first. Each entry is one address, a range
                  such as 10.0.0.10-10.0.0.20, or a CIDR.
                items:
                  maxLength: 100
                  type: string
                maxItems: 4096
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              allocateReservedIPAddresses:
                description: AllocateReservedIPAddresses also hands out the subnet's
                  first address and the IPv4 broadcast address.
                type: boolean
              excludedAddresses:
                description: ExcludedAddresses are never handed out. They take the
                  same forms as addresses.
                items:
                  maxLength: 100
                  type: string
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              gateway:
                description: Gateway is published with each address, and never handed
                  out.
                maxLength: 45
                type: string
              prefix:
                description: Prefix is the length of the subnet's prefix.
                format: int32
                maximum: 128
                minimum: 0
                type: integer
            required:
            - addresses
            - prefix
            type: object
            x-kubernetes-validations:
            - message: addressSpace cannot be changed
              rule: has(self.addressSpace) == has(oldSelf.addressSpace) && (!has(self.addressSpace)
                || self.addressSpace == oldSelf.addressSpace)
          status:
            default:
              observedGeneration: -1
            description: IPPoolStatus says how full a pool is.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them, and Released while deletion is held.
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
              ipAddresses:
                description: IPAddresses are the counts, at most two seconds old.
                properties:
                  free:
                    description: Free is how many nobody holds, from this pool or
                      one that overlaps it.
                    format: int64
                    type: integer
                  outOfRange:
                    description: OutOfRange is how many it has handed out that it
                      no longer lists.
                    format: int64
                    type: integer
                  total:
                    description: Total is how many addresses the pool can hand out.
                    format: int64
                    type: integer
                  used:
                    description: Used is how many of those it has handed out.
                    format: int64
                    type: integer
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
