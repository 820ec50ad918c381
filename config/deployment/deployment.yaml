apiVersion: apps/v1
kind: Deployment
metadata:
  name: belay
spec:
  replicas: 2
  template:
    spec:
      serviceAccountName: belay
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {}}
      containers:
        - name: manager # clusterctl waits only for a container of this name
          image: belay-operator
          args:
            - --controllers=$(CONTROLLER)
            - --leader-elect
            - --metrics-bind-address=:8443
            - --health-probe-bind-address=:8081
          env:
            - name: CONTROLLER
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}
            # Go collects harder near 95% of the memory limit: a million bytes for each MiB.
            - name: MEMORY_LIMIT_MIB
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: 1Mi}
            - {name: GOMEMLIMIT, value: "$(MEMORY_LIMIT_MIB)000000"}
          ports:
            - {name: metrics, containerPort: 8443}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: belay
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {}}
