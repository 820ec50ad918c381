---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: networkchecks.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: NetworkCheck
    listKind: NetworkCheckList
    plural: networkchecks
    singular: networkcheck
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].status
      name: Stalled
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pods
      name: Pods
      type: integer
    - jsonPath: .status.attachedPods
      name: Attached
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
        description: NetworkCheck reports whether each selected pod is really on its
          secondary (Multus) networks, and if not, why.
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
            description: NetworkCheckSpec says which pods must be on which networks.
            properties:
              networks:
                description: |-
                  Networks that every pod must be on, each as name, namespace/name, name@interface or
                  namespace/name@interface. The default is whatever each pod's annotation asks for.
                items:
                  maxLength: 143
                  type: string
                  x-kubernetes-validations:
                  - message: must be name, namespace/name, name@interface or namespace/name@interface
                    rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(@[^[:space:]/@]{1,15})?$')
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              podSelector:
                description: PodSelector selects pods in this namespace; {} selects
                  all. Terminating and finished pods are left out.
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
                x-kubernetes-validations:
                - message: each operator must be In or NotIn with values, or Exists
                    or DoesNotExist without
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                    ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
              requireIP:
                default: Auto
                description: |-
                  RequireIP says when an interface needs an address: Always, Never, or with Auto, where its
                  NetworkAttachmentDefinition configures ipam. An address that a pod asks for is always required.
                enum:
                - Auto
                - Always
                - Never
                type: string
              timeout:
                default: 5m
                description: |-
                  Timeout is how long each pod has, from when it was scheduled, before the check is Stalled.
                  One Whereabouts allocation can take two minutes.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 90s or 5m
                  rule: duration(self) >= duration('1s')
            required:
            - podSelector
            type: object
          status:
            default:
              observedGeneration: -1
            description: NetworkCheckStatus is what was found.
            properties:
              attachedPods:
                description: AttachedPods is how many of them are on all their networks.
                type: integer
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
              networkAttachments:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: |-
                  NetworkAttachments maps each secondary network (namespace/name) to the pods' addresses on it, sorted.
                  It holds at most 64 networks and 256 addresses for each.
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pods:
                description: Pods is how many pods are checked.
                type: integer
              problemPods:
                description: ProblemPods is how many are not, whether or not Problems
                  has room for them.
                type: integer
              problems:
                description: Problems has an entry for each pod that is not attached,
                  the most urgent first.
                items:
                  description: NetworkProblem says why one pod is not on a network.
                  properties:
                    cause:
                      description: Cause says what is wrong, with the text of the
                        pod's last sandbox event where there is one.
                      type: string
                    interface:
                      description: Interface is the interface concerned, if the pod
                        or Multus named it.
                      type: string
                    network:
                      description: Network is the NetworkAttachmentDefinition concerned
                        (namespace/name), if one can be singled out.
                      type: string
                    pod:
                      description: Pod is the pod's name.
                      type: string
                    reason:
                      description: Reason is the kind of problem, such as AddressPoolExhausted.
                      type: string
                  required:
                  - cause
                  - pod
                  - reason
                  type: object
                maxItems: 20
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
