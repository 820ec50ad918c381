# make chart turns this into values.schema.json.
$schema: http://json-schema.org/draft-07/schema#

definitions:
  switch: &switch {type: boolean}
  text: &text {type: string, minLength: 1}
  name: &name {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
  names: &names {type: array, uniqueItems: true, items: *name}
  texts: &texts {type: object, additionalProperties: {type: string}}
  closed: &closed {type: object, additionalProperties: false}
  quantities: &quantities
    type: object
    propertyNames: {pattern: '^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$'}
    additionalProperties: {type: [string, number], minimum: 0, pattern: '^[0-9]+(\.[0-9]+)?([mkMGTPE]|[KMGTPE]i|[eE][0-9]+)?$'}

  # The flags that are missing here are the chart's to set, since other objects must agree with them.
  flags:
    <<: *closed
    properties: &flags
      watch-namespaces: {anyOf: [*names, {type: string, pattern: '^[-a-z0-9]+(,[-a-z0-9]+)*$'}]}
      metrics-insecure: *switch
      zap-devel: *switch
      zap-encoder: {enum: [json, console]}
      zap-log-level: {anyOf: [{enum: [debug, info, error, panic]}, {type: integer, minimum: 1}]}
      zap-stacktrace-level: {enum: [info, error, panic]}
      zap-time-encoding: {enum: [epoch, millis, nanos, iso8601, rfc3339, rfc3339nano]}

  shards: &shards
    <<: *closed
    properties:
      label: {type: string, pattern: '^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'}
      names: {<<: *names, minItems: 1, items: {<<: *name, maxLength: 40}}
      ring: *text
    dependencies:
      label: [names]
      names: [label]
      ring: {maxProperties: 1}

  common:
    <<: *closed
    properties: &common
      replicas: {type: integer, minimum: 0}
      flags: {$ref: '#/definitions/flags'}
      env:
        type: array
        items:
          <<: *closed
          required: [name]
          properties: {name: *text, value: {type: string}, valueFrom: {type: object}}
      volumes:
        type: array
        items: # a name, and one source
          {type: object, required: [name], minProperties: 2, maxProperties: 2, properties: {name: *name}, additionalProperties: {type: object}}
      volumeMounts:
        type: array
        items:
          <<: *closed
          required: [name, mountPath]
          properties:
            name: *name
            mountPath: *text
            readOnly: *switch
            subPath: *text
            subPathExpr: *text
            mountPropagation: {enum: [None, HostToContainer]}
            recursiveReadOnly: {enum: [Disabled, IfPossible, Enabled]}
      tolerations:
        type: array
        items:
          <<: *closed
          properties:
            key: {type: string}
            operator: {enum: [Exists, Equal, Lt, Gt]}
            value: {type: string}
            effect: {enum: ["", NoSchedule, PreferNoSchedule, NoExecute]}
            tolerationSeconds: {type: integer}
      nodeSelector: *texts
      affinity:
        <<: *closed
        properties: {nodeAffinity: {type: object}, podAffinity: {type: object}, podAntiAffinity: {type: object}}
      priorityClassName: {type: string, pattern: '^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$'}
      podAnnotations: *texts
      resources:
        <<: *closed
        properties: {requests: *quantities, limits: *quantities}

<<: *closed
required: [image, common, controllers, monitoring]
properties:
  global: {type: object} # Helm gives this to a chart inside another
  image:
    <<: *closed
    required: [repository]
    properties:
      repository: {type: string, pattern: '^([^/@ ]+/)*[^/@: ]+$'}
      tag: {type: string, pattern: '^(\w[\w.-]*)?$'}
      digest: {type: string, pattern: '^(sha256:[0-9a-f]{64})?$'}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
      pullSecrets: {type: array, items: *text}
  common: {$ref: '#/definitions/common'}
  controllers:
    <<: *closed
    properties:
      network:
        <<: *closed
        properties:
          <<: *common
          enabled: *switch
          shards: *shards
          flags:
            <<: *closed
            properties:
              <<: *flags
              multus-namespace: *name
      ipam:
        <<: *closed
        properties:
          <<: *common
          enabled: *switch
          webhook: *switch
          inPlaceOf: {type: array, uniqueItems: true, items: {enum: [in-cluster, infoblox]}}
          flags:
            <<: *closed
            properties:
              <<: *flags
              credentials-namespace: *name
              watch-filter: *text
      node:
        <<: *closed
        properties:
          <<: *common
          enabled: *switch
          jobNamespaces: *names
          flags:
            <<: *closed
            properties:
              <<: *flags
              max-concurrent-drains: {type: integer, minimum: 1}
              infrastructure-kinds: {anyOf: [{type: array, items: *text}, *text]}
      oke:
        <<: *closed
        properties:
          <<: *common
          enabled: *switch
          autoscaler: *switch
          flags:
            <<: *closed
            properties:
              <<: *flags
              oci-auth: {enum: [config-file, instance-principal, workload-identity]}
              oci-config-file: *text
              oci-endpoint: *text
      addon:
        <<: *closed
        properties:
          <<: *common
          enabled: *switch
          clusterAdmin: *switch
          shards: *shards
          flags:
            <<: *closed
            properties:
              <<: *flags
              addon-root: *text
              addon-operator-version: *text
  crds: *switch
  finalizerPolicies: *switch
  monitoring:
    <<: *closed
    properties: {podMonitor: *switch, alerts: *switch, dashboard: *switch, labels: *texts}
