---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: infobloxinstances.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: InfobloxInstance
    listKind: InfobloxInstanceList
    plural: infobloxinstances
    singular: infobloxinstance
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.host
      name: Host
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
        description: InfobloxInstance says how to reach an Infoblox grid.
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
            description: InfobloxInstanceSpec is a grid's address and login.
            properties:
              credentialsSecretRef:
                description: |-
                  CredentialsSecretRef names a Secret in the operator's namespace, with the keys username and
                  password, or clientCert and clientKey. Its key ca.crt, if there is one, is trusted for this grid.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              customCAPath:
                description: |-
                  CustomCAPath is a PEM file in the operator's container, trusted in place of the system's authorities. It is not
                  read if verification is off.
                maxLength: 4096
                type: string
              defaultDNSView:
                description: DefaultDNSView is for pools that name none. Defaults
                  to the network view's own.
                maxLength: 256
                type: string
              defaultNetworkView:
                description: DefaultNetworkView is for pools that name none. Defaults
                  to "default".
                maxLength: 256
                type: string
              disableTLSVerification:
                description: DisableTLSVerification lets anyone on the path read the
                  login. Prefer ca.crt or customCAPath.
                type: boolean
              host:
                description: Host is the grid master's name or address, with no scheme
                  or port.
                maxLength: 253
                pattern: ^([A-Za-z0-9][-A-Za-z0-9.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                type: string
              port:
                default: "443"
                description: Port is WAPI's HTTPS port.
                pattern: ^[0-9]{1,5}$
                type: string
              wapiVersion:
                description: WAPIVersion is a version such as 2.12.
                maxLength: 16
                pattern: ^[0-9]+(\.[0-9]+){1,2}$
                type: string
            required:
            - credentialsSecretRef
            - host
            - wapiVersion
            type: object
          status:
            default:
              observedGeneration: -1
            description: IPAMStatus is the status that every kind of the ipam controller
              has.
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
