# Early, friendly refusals. They fail open: finalizers and conditions are the guarantee.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: belay-ipam
  annotations:
    cert-manager.io/inject-ca-from: belay-system/belay-webhook
webhooks:
  - name: in-use.ippool.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /in-use/ippool}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [ippools], operations: [DELETE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
  - name: in-use.globalippool.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /in-use/globalippool}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [globalippools], operations: [DELETE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
  - name: in-use.infobloxippool.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /in-use/infobloxippool}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [infobloxippools], operations: [DELETE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
  - name: in-use.infobloxinstance.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /in-use/infobloxinstance}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [infobloxinstances], operations: [DELETE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
  - name: validate.ippool.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /validate/ippool}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [ippools], operations: [CREATE, UPDATE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
  - name: validate.globalippool.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /validate/globalippool}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [globalippools], operations: [CREATE, UPDATE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
  - name: validate.infobloxippool.belay.dev
    clientConfig:
      service: {namespace: belay-system, name: belay-webhook, path: /validate/infobloxippool}
    rules:
      - {apiGroups: [belay.dev], apiVersions: ["*"], resources: [infobloxippools], operations: [CREATE, UPDATE]}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
