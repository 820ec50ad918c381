{{- $options := include "belay.read" (list $ "options") | fromJson -}}
{{- $roles := dict -}}

{{- range $name, $own := .Values.controllers -}}
{{- if $own.enabled -}}
  {{- $values := mergeOverwrite (dict "flags" dict "shards" dict) (deepCopy $.Values.common) (deepCopy $own) -}}
  {{- $flags := $values.flags -}}
  {{- $shards := $values.shards -}}
  {{- with $values.inPlaceOf }}{{ $_ := set $flags "in-place-of" . }}{{ end -}}
  {{- with $shards.label }}{{ $_ := set $flags "shard-label" . }}{{ end -}}
  {{- with $shards.ring }}{{ $_ := set $flags "shard-ring" . }}{{ end -}}
  {{- if and $.Values.monitoring.podMonitor (get $flags "metrics-insecure") -}}
    {{- fail (printf "monitoring.podMonitor scrapes over HTTPS, so %s cannot have the flag metrics-insecure" $name) -}}
  {{- end -}}

  {{- /* There is a file for each combination of a controller's options, such as ipam+webhook+inPlaceOf. */ -}}
  {{- $file := printf "controllers/%s" $name -}}
  {{- range index $options $name }}{{ if get $values . }}{{ $file = printf "%s+%s" $file . }}{{ end }}{{ end -}}

  {{- range include "belay.read" (list $ $file) | fromJsonArray -}}
    {{- $object := . -}}
    {{- $credentials := get $flags "credentials-namespace" -}}
    {{- if eq .kind "Namespace" -}}
      {{- /* The chart makes the credentials' namespace only if the user has not named one, and is not installing into it. */ -}}
      {{- if and (not $credentials) (ne .metadata.name $.Release.Namespace) }}{{ include "belay.emit" . }}{{ end -}}
    {{- else -}}
      {{- if and $credentials (has .kind (list "Role" "RoleBinding")) (eq .metadata.name "belay-ipam") -}}
        {{- $_ := set .metadata "namespace" $credentials -}}
      {{- end -}}
      {{- $plain := toJson . -}}
      {{- if eq .kind "Deployment" }}{{ include "belay.configure" (list $ . $values) }}{{ end -}}
      {{- include "belay.emit" . -}}

      {{- /* That was the shard with no name. A named one is a component of its own, so that no two selectors overlap. */ -}}
      {{- if has .kind (list "Deployment" "PodDisruptionBudget") -}}
        {{- range $shard := $shards.names -}}
          {{- $label := "\"app.kubernetes.io/component\":%q" -}}
          {{- $copy := $plain | replace (printf $label $name) (printf $label (printf "%s-%s" $name $shard)) | fromJson -}}
          {{- $_ := set $copy.metadata "name" (printf "%s-%s" $object.metadata.name $shard) -}}
          {{- if eq $copy.kind "Deployment" -}}
            {{- include "belay.configure" (list $ $copy (mergeOverwrite (deepCopy $values) (dict "flags" (dict "controllers" $name "shard-name" $shard)))) -}}
          {{- end -}}
          {{- include "belay.emit" $copy -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}

  {{- if $shards -}}
    {{- $_ := set $roles "shard" true -}}
    {{- include "belay.binding" (list $ "shard" $.Release.Namespace $name) -}}
  {{- end -}}
  {{- range $values.jobNamespaces -}}
    {{- $_ := set $roles "node-jobs" true -}}
    {{- include "belay.binding" (list $ "node-jobs" . $name) -}}
  {{- end -}}

  {{- /* A policy gives every object its finalizer, so it is only for a controller that takes it off every object. */ -}}
  {{- $servesAll := not (or $shards (get $flags "watch-namespaces") (get $flags "watch-filter") (eq (toString $values.replicas) "0")) -}}
  {{- if and $.Values.finalizerPolicies $servesAll -}}
    {{- range $version := list "admissionregistration.k8s.io/v1" "admissionregistration.k8s.io/v1beta1" -}}
      {{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" $version) -}}
        {{- range $.Files.Get (printf "files/policy/%s.json" $name) | default "[]" | fromJsonArray -}}
          {{- include "belay.emit" (set . "apiVersion" $version) -}}
          {{- /* Helm would delete this kind last. A hook of the same name replaces the binding, and is deleted before all else. */ -}}
          {{- if hasSuffix "Binding" .kind -}}
            {{- $_ := set .metadata "annotations" (dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") -}}
            {{- include "belay.emit" . -}}
          {{- end -}}
        {{- end -}}
        {{- break -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- range $role, $_ := $roles -}}
  {{- range include "belay.read" (list $ (printf "rbac/%s" $role)) | fromJsonArray }}{{ include "belay.emit" . }}{{ end -}}
{{- end -}}
