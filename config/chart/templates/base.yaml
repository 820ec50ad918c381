{{- if .Values.crds -}}
  {{- range .Files.Get "files/crd.json" | fromJsonArray }}{{ include "belay.emit" . }}{{ end -}}
{{- end -}}
{{- range include "belay.read" (list $ "base") | fromJsonArray }}{{ include "belay.emit" . }}{{ end -}}
