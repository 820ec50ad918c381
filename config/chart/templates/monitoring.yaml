{{- range $part := list "podMonitor" "alerts" "dashboard" -}}
  {{- if get $.Values.monitoring $part -}}
    {{- range include "belay.read" (list $ (printf "monitoring/%s" $part)) | fromJsonArray -}}
      {{- if $.Values.monitoring.labels }}{{ $_ := mergeOverwrite .metadata (dict "labels" (deepCopy $.Values.monitoring.labels)) }}{{ end -}}
      {{- include "belay.emit" . -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
