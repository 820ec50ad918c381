---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addons.belay.dev
spec:
  group: belay.dev
  names:
    categories:
    - belay
    kind: Addon
    listKind: AddonList
    plural: addons
    singular: addon
  scope: Cluster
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
    - jsonPath: .spec.package
      name: Package
      type: string
    - jsonPath: .status.version
      name: Version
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
          Addon installs a package from a channel repository once its preflight checks pass, and keeps it so.
          It applies any manifest with the operator's rights, so let only administrators write one.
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
            description: AddonSpec says what to install, and what must hold first.
            properties:
              channel:
                default: stable
                description: Channel is the file that lists the package's versions.
                  The highest is installed.
                maxLength: 128
                pattern: ^[a-z]+$
                type: string
              deletionPolicy:
                default: Orphan
                description: |-
                  DeletionPolicy says what becomes of the objects when the Addon is deleted. Delete spares what Prune spares.
                  A change to Delete takes effect once the Addon has its finalizer.
                enum:
                - Orphan
                - Delete
                type: string
              interval:
                default: 10m
                description: Interval is how often the source is read again, and the
                  checks that cannot be watched are repeated.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 90s or 10m
                  rule: duration(self) >= duration('1s')
              package:
                description: Package is the name of a folder in the repository's packages/.
                maxLength: 128
                pattern: ^[a-z0-9-][a-z0-9.-]*$
                type: string
              patches:
                description: |-
                  Patches are partial objects. Each is merged into the object with exactly its apiVersion, kind, name and
                  namespace, as the package has them. One that matches nothing stalls the Addon.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              preflight:
                description: Preflight checks must all pass before anything is applied
                  or pruned.
                items:
                  description: PreflightCheck is one thing that must hold.
                  properties:
                    addon:
                      description: Addon names another Addon that must be Ready. A
                        failure waits.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                    api:
                      description: API is a kind that the cluster must serve. A failure
                        waits.
                      properties:
                        apiVersion:
                          maxLength: 317
                          pattern: ^([a-z0-9.-]+/)?[a-z0-9-]+$
                          type: string
                        kind:
                          maxLength: 63
                          minLength: 1
                          type: string
                      required:
                      - apiVersion
                      - kind
                      type: object
                    cel:
                      description: CEL must be true of the Addon. A failure stalls.
                      properties:
                        expression:
                          description: Expression must be true. It has the Addon as
                            self.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        message:
                          description: Message says what is wrong when it is false.
                          maxLength: 512
                          type: string
                      required:
                      - expression
                      type: object
                    http:
                      description: HTTP asks an outside service. A failure is retried.
                      properties:
                        capture:
                          additionalProperties:
                            type: string
                          description: |-
                            Capture maps names to CEL like Expect's, whose values are put in the check's status.
                            Each must be a string, number or boolean of at most 256 bytes.
                          maxProperties: 16
                          type: object
                        expect:
                          description: Expect is CEL that must be true of a 2xx response.
                            It has self, status, headers and body.
                          maxLength: 4096
                          type: string
                        secretRef:
                          description: SecretRef names a Secret with a bearer token
                            in "token", a CA in "ca.crt", or both.
                          properties:
                            name:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                            namespace:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        url:
                          description: HTTPURL is an http or https URL with no credentials
                            in it.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be an http or https URL with no user or
                              password: put a token in secretRef'
                            rule: self.matches('^https?://[^/?#@]+([/?].*)?$')
                      required:
                      - url
                      type: object
                    kubernetesVersion:
                      description: |-
                        KubernetesVersion is a range for the API server's version, such as ">=1.30, <1.36".
                        A failure is looked at again each interval.
                      maxLength: 256
                      minLength: 1
                      type: string
                    name:
                      description: Name tells the check apart in status and messages.
                      maxLength: 63
                      minLength: 1
                      type: string
                    object:
                      description: Object must exist. A failure waits.
                      properties:
                        apiVersion:
                          maxLength: 317
                          pattern: ^([a-z0-9.-]+/)?[a-z0-9-]+$
                          type: string
                        condition:
                          description: Condition is the type of a condition that must
                            be True, such as Available.
                          maxLength: 316
                          type: string
                        kind:
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          maxLength: 253
                          pattern: ^[^/%]+$
                          type: string
                        namespace:
                          description: Namespace defaults to the Addon's targetNamespace,
                            if the kind has namespaces.
                          maxLength: 63
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    onFailure:
                      description: OnFailure overrides what a failure of this kind
                        of check leads to.
                      enum:
                      - Stall
                      - Wait
                      - Retry
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: exactly one of the fields in [cel kubernetesVersion api
                      object addon http] must be set
                    rule: (has(self.cel)?1:0)+(has(self.kubernetesVersion)?1:0)+(has(self.api)?1:0)+(has(self.object)?1:0)+(has(self.addon)?1:0)+(has(self.http)?1:0)
                      == 1
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              prune:
                description: |-
                  Prune deletes the objects that have left the package, once all the others are healthy.
                  CRDs, Namespaces, PersistentVolumeClaims and ignored objects are spared.
                type: boolean
              source:
                description: Source is the channel repository.
                properties:
                  configMap:
                    description: ConfigMap holds the repository. A key is a file's
                      path with "_" for "/".
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  path:
                    description: Path is the repository's directory under the operator's
                      --addon-root; "." is the root itself.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  secretRef:
                    description: SecretRef names a Secret with a bearer token in "token",
                      a CA in "ca.crt", or both.
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  url:
                    description: URL is the repository's root on an HTTP server.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an http or https URL with no user or password:
                        put a token in secretRef'
                      rule: self.matches('^https?://[^/?#@]+([/?].*)?$')
                type: object
                x-kubernetes-validations:
                - message: secretRef goes with url
                  rule: '!has(self.secretRef) || has(self.url)'
                - message: exactly one of the fields in [url configMap path] must
                    be set
                  rule: (has(self.url)?1:0)+(has(self.configMap)?1:0)+(has(self.path)?1:0)
                    == 1
              targetNamespace:
                default: default
                description: TargetNamespace is for the namespaced objects that name
                  none.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              version:
                description: Version pins the package, whatever the channel says.
                  It is the only way to downgrade.
                maxLength: 128
                pattern: ^[a-z0-9-][a-z0-9.-]*$
                type: string
            required:
            - package
            - source
            type: object
          status:
            default:
              observedGeneration: -1
            description: AddonStatus is what has been checked and installed.
            properties:
              attempted:
                description: Attempted is the last release that began to be applied.
                  A channel may not go below it.
                properties:
                  package:
                    type: string
                  version:
                    type: string
                required:
                - package
                - version
                type: object
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them, and PreflightPassed.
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
              inventory:
                description: Inventory lists every object that the Addon may have
                  made. An entry is stored before its object is applied.
                items:
                  description: InventoryEntry is one object of an Addon.
                  properties:
                    apiVersion:
                      type: string
                    digest:
                      description: Digest sums up what was last applied, so that an
                        object that has not drifted is not applied again.
                      type: string
                    ignored:
                      description: 'Ignored is set for an object that is left as it
                        is: one annotated addons.k8s.io/ignore, or someone else''s
                        Namespace.'
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              preflight:
                description: Preflight has each check's last result.
                items:
                  description: CheckResult is how one check went.
                  properties:
                    captured:
                      additionalProperties:
                        type: string
                      description: Captured has the values that an http check took
                        from its response.
                      type: object
                    message:
                      description: Message says why the check has not passed.
                      type: string
                    name:
                      type: string
                    state:
                      description: State is Passed, Waiting, Retrying, Stalled or
                        Skipped.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              version:
                description: Version is the last version that was applied in full
                  and found healthy.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters, since it becomes a label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
