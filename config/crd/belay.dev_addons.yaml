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
    - jsonPath: .status.attempted.package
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
          Addon installs a manifest, a kustomization or a chart once its preflight checks pass, and keeps it so.
          Whoever writes one chooses the rights that it is applied with, so let only administrators do that.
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
              adopt:
                description: |-
                  Adopt takes over the package's objects that exist already, as from kubectl apply or helm install.
                  What belongs to another Addon, or has a controller, is never taken.
                type: boolean
              approveUpgrades:
                description: ApproveUpgrades holds every change after the first install
                  until it is approved, as with kubectl belay approve.
                type: boolean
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
              ignore:
                description: Ignore lists fields that the package sets only when it
                  creates their object.
                items:
                  description: IgnoreRule leaves fields out of upgrades and of the
                    repair of drift.
                  properties:
                    kind:
                      maxLength: 63
                      type: string
                    name:
                      description: Name defaults to every object of the kind.
                      maxLength: 253
                      type: string
                    paths:
                      description: Paths are JSON pointers, such as /spec/replicas.
                      items:
                        maxLength: 512
                        pattern: ^/.+
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - kind
                  - paths
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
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
                  With a git source, it selects the channel layout.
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
                  CRDs, Namespaces, volumes, claims and ignored objects are spared.
                type: boolean
              serviceAccountName:
                description: |-
                  ServiceAccountName is an account in targetNamespace whose rights the package is applied with. The
                  Addon's Secrets and ConfigMaps must then be in that namespace. By default the operator's rights are used.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              source:
                description: Source is where the package is published.
                properties:
                  configMap:
                    description: ConfigMap holds a channel repository. A key is a
                      file's path with "_" for "/".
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
                  git:
                    description: GitSource is a folder of a Git repository.
                    properties:
                      path:
                        description: |-
                          Path is a folder of manifests, a kustomization's folder or one file. With spec.package
                          it is the root of a channel repository. It defaults to the repository's root.
                        maxLength: 1024
                        type: string
                      ref:
                        description: Ref is a branch, a tag or a whole commit ID.
                          It defaults to the repository's default branch.
                        maxLength: 256
                        type: string
                      url:
                        description: URL is https://host/path, http://host/path, ssh://user@host/path
                          or user@host:path.
                        maxLength: 2048
                        pattern: ^(https?://[^/?#@]+/|ssh://([\w.-]+@)?[^/?#@]+/|[\w.-]+@[\w.-]+:)\S*$
                        type: string
                    required:
                    - url
                    type: object
                  helm:
                    description: HelmSource is a chart.
                    properties:
                      chart:
                        maxLength: 128
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                        type: string
                      plainHTTP:
                        description: PlainHTTP is for a registry that has no TLS.
                        type: boolean
                      releaseName:
                        description: ReleaseName defaults to the Addon's name.
                        maxLength: 53
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      repository:
                        description: Repository is the http or https URL that has
                          index.yaml, or oci://host/path.
                        maxLength: 2048
                        pattern: ^(https?|oci)://[^/?#@]+([/?].*)?$
                        type: string
                      values:
                        description: Values override the chart's, and are overridden
                          by ValuesFrom.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      valuesFrom:
                        description: ValuesFrom are merged in order.
                        items:
                          description: SecretValues are a chart's values in a Secret.
                          properties:
                            key:
                              default: values.yaml
                              maxLength: 253
                              type: string
                            name:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                            namespace:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            targetPath:
                              description: TargetPath, such as auth.password, takes
                                the key's content as one string. By default that is
                                read as YAML.
                              maxLength: 256
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      version:
                        description: Version is one version, or a range such as ^1.2.
                          It defaults to the highest that is no prerelease.
                        maxLength: 256
                        type: string
                    required:
                    - chart
                    - repository
                    type: object
                  manifest:
                    description: ManifestSource is one file of YAML or JSON on an
                      HTTP server.
                    properties:
                      sha256:
                        description: SHA256 is the file's checksum. Any other content
                          is refused.
                        pattern: ^[0-9a-fA-F]{64}$
                        type: string
                      url:
                        description: URL may have {version} in it, which stands for
                          spec.version.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an http or https URL with no user or password:
                            put a token in secretRef'
                          rule: self.matches('^https?://[^/?#@]+([/?].*)?$')
                    required:
                    - url
                    type: object
                  oci:
                    description: OCISource is an artifact in a registry, with a tar.gz
                      or single files as its layers.
                    properties:
                      path:
                        description: Path is a folder or a file within the artifact.
                        maxLength: 1024
                        type: string
                      plainHTTP:
                        description: PlainHTTP is for a registry that has no TLS.
                        type: boolean
                      url:
                        description: URL is oci://host/repository.
                        maxLength: 2048
                        pattern: ^oci://[^/?#@]+/[a-z0-9._/-]+$
                        type: string
                      version:
                        description: Version is a tag, a digest or a range such as
                          ^1.2. It defaults to the highest tag that is a version.
                        maxLength: 256
                        type: string
                    required:
                    - url
                    type: object
                  path:
                    description: Path is the repository's directory under the operator's
                      --addon-root; "." is the root itself.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret with the login: "token", "username" and "password", ".dockerconfigjson",
                      "tls.crt" and "tls.key", or "ssh-privatekey" and "known_hosts". A CA goes in "ca.crt".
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
                    description: URL is a channel repository's root on an HTTP server.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an http or https URL with no user or password:
                        put a token in secretRef'
                      rule: self.matches('^https?://[^/?#@]+([/?].*)?$')
                type: object
                x-kubernetes-validations:
                - message: secretRef goes with url, manifest, git, oci or helm
                  rule: '!has(self.secretRef) || !(has(self.configMap) || has(self.path))'
                - message: exactly one of the fields in [manifest git oci helm url
                    configMap path] must be set
                  rule: (has(self.manifest)?1:0)+(has(self.git)?1:0)+(has(self.oci)?1:0)+(has(self.helm)?1:0)+(has(self.url)?1:0)+(has(self.configMap)?1:0)+(has(self.path)?1:0)
                    == 1
              targetNamespace:
                default: default
                description: TargetNamespace is for the namespaced objects that name
                  none.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              version:
                description: |-
                  Version pins the package, whatever the channel says. It is the only way to downgrade.
                  In the URL of a manifest it takes the place of {version}.
                maxLength: 128
                pattern: ^[a-z0-9-][a-z0-9.-]*$
                type: string
            required:
            - source
            type: object
            x-kubernetes-validations:
            - message: a channel repository needs spec.package
              rule: has(self.__package__) || !(has(self.source.url) || has(self.source.configMap)
                || has(self.source.path))
            - message: 'spec.version goes with spec.package or source.manifest: the
                other sources have a version or a ref of their own'
              rule: '!has(self.version) || has(self.__package__) || has(self.source.manifest)'
          status:
            default:
              observedGeneration: -1
            description: AddonStatus is what has been checked and installed.
            properties:
              attempted:
                description: Attempted is the last release that began to be applied.
                  A channel may not go below it.
                properties:
                  digest:
                    description: Digest is the commit, or the SHA-256 of what was
                      downloaded.
                    type: string
                  id:
                    description: ID changes with the digest, and with the values,
                      the patches and the target namespace.
                    type: string
                  package:
                    type: string
                  revision:
                    description: Revision is 1 for the install, and rises with each
                      upgrade.
                    format: int64
                    type: integer
                  size:
                    description: Size is the package's, in bytes, where its source
                      cannot prove that it is whole.
                    format: int64
                    type: integer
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
              hooksDone:
                description: HooksDone counts the steps of the attempted release's
                  hooks that have ended.
                format: int32
                type: integer
              inventory:
                description: Inventory lists every object that the Addon may have
                  made. An entry is stored before its object is applied.
                items:
                  description: InventoryEntry is one object of an Addon.
                  properties:
                    apiVersion:
                      type: string
                    hook:
                      description: Hook is set for a chart's hook, which is not pruned.
                      type: boolean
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
                    ran:
                      description: Ran is the content for which a Job has last succeeded.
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
              pending:
                description: Pending is a release that is held back, for approval
                  or because the API server would refuse it.
                properties:
                  changes:
                    description: Changes has at most 500 objects, with deletions first.
                    items:
                      description: ObjectChange is what a release would do to one
                        object.
                      properties:
                        action:
                          description: Action is create, change, delete, keep (for
                            an object that has left the package) or run (for a Job
                            or a hook).
                          type: string
                        fields:
                          description: 'Fields are the first few that would change,
                            as in "spec.replicas: 1 -> 2".'
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        object:
                          type: string
                      required:
                      - action
                      - object
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  digest:
                    description: Digest is the commit, or the SHA-256 of what was
                      downloaded.
                    type: string
                  id:
                    description: ID changes with the digest, and with the values,
                      the patches and the target namespace.
                    type: string
                  more:
                    description: More counts the objects that Changes has no room
                      for.
                    format: int64
                    type: integer
                  package:
                    type: string
                  revision:
                    description: Revision is 1 for the install, and rises with each
                      upgrade.
                    format: int64
                    type: integer
                  size:
                    description: Size is the package's, in bytes, where its source
                      cannot prove that it is whole.
                    format: int64
                    type: integer
                  version:
                    type: string
                required:
                - package
                - version
                type: object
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
              pruned:
                description: Pruned is the last release that was pruned for. What
                  a later render of it lacks is kept.
                type: string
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
