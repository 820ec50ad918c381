{{/*
These templates hold no manifest of their own. Each file under files/ is a JSON list of the objects that
kustomize rendered, and the templates change those objects as the values ask.
*/}}

{{/* belay.read takes (list $ FILE), and returns the file's objects as JSON, moved to the release's namespace. */}}
{{- define "belay.read" -}}
  {{- $root := index . 0 -}}
  {{- $file := printf "files/%s.json" (index . 1) -}}
  {{- $root.Files.Get $file | required (printf "%s is missing: build the chart with make chart" $file) | replace "belay-system" $root.Release.Namespace -}}
{{- end -}}

{{/* belay.emit prints an object. What holds users' data is marked so that Helm never deletes it. */}}
{{- define "belay.emit" -}}
  {{- if has .kind (list "CustomResourceDefinition" "Namespace") -}}
    {{- $_ := merge .metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) -}}
  {{- end -}}
  {{- printf "\n---\n%s\n" (toYaml .) -}}
{{- end -}}

{{/* belay.binding takes (list $ ROLE NAMESPACE CONTROLLER), and gives the controller a ClusterRole's rights in that namespace. */}}
{{- define "belay.binding" -}}
  {{- $account := printf "belay-%s" (index . 3) -}}
  {{- $name := printf "belay-%s" (index . 1) -}}
  {{- include "belay.emit" (dict "apiVersion" "rbac.authorization.k8s.io/v1" "kind" "RoleBinding"
      "metadata" (dict "name" (printf "%s-%s" $name (index . 3)) "namespace" (index . 2))
      "roleRef" (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "ClusterRole" "name" $name)
      "subjects" (list (dict "kind" "ServiceAccount" "name" $account "namespace" (index . 0).Release.Namespace))) -}}
{{- end -}}

{{/* belay.replaceBy takes (list OBJECT FIELD KEY ENTRIES). It adds the entries to that list, in place of those with the same key. */}}
{{- define "belay.replaceBy" -}}
  {{- $object := index . 0 -}}{{- $field := index . 1 -}}{{- $key := index . 2 -}}
  {{- with $entries := index . 3 -}}
    {{- $given := list -}}
    {{- range $entries }}{{ $given = append $given (get . $key) }}{{ end -}}
    {{- $kept := list -}}
    {{- range index $object $field }}{{ if not (has (get . $key) $given) }}{{ $kept = append $kept . }}{{ end }}{{ end -}}
    {{- $_ := set $object $field (concat $kept $entries) -}}
  {{- end -}}
{{- end -}}

{{/* belay.setFlags takes (list CONTAINER FLAGS). A flag replaces the argument of the same name. */}}
{{- define "belay.setFlags" -}}
  {{- $container := index . 0 -}}{{- $flags := index . 1 -}}
  {{- $args := list -}}
  {{- range $container.args -}}
    {{- if not (hasKey $flags (regexFind "^[^=]+" . | trimPrefix "--")) }}{{ $args = append $args . }}{{ end -}}
  {{- end -}}
  {{- range $name, $value := $flags -}}
    {{- if kindIs "slice" $value }}{{ $value = join "," $value }}{{ else if not (kindIs "string" $value) }}{{ $value = toJson $value }}{{ end -}}
    {{- $args = append $args (printf "--%s=%s" $name $value) -}}
  {{- end -}}
  {{- $_ := set $container "args" $args -}}
{{- end -}}

{{/* belay.configure takes (list $ DEPLOYMENT VALUES), and lays a controller's values over its Deployment. */}}
{{- define "belay.configure" -}}
  {{- $root := index . 0 -}}{{- $deployment := index . 1 -}}{{- $values := index . 2 -}}
  {{- $pod := $deployment.spec.template.spec -}}
  {{- $container := first $pod.containers -}}

  {{- with $root.Values.image -}}
    {{- $version := empty .digest | ternary (printf ":%s" (.tag | default $root.Chart.AppVersion)) (printf "@%s" .digest) -}}
    {{- $_ := set $container "image" (print .repository $version) -}}
    {{- with .pullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end -}}
    {{- range .pullSecrets }}{{ include "belay.replaceBy" (list $pod "imagePullSecrets" "name" (list (dict "name" .))) }}{{ end -}}
  {{- end -}}

  {{- if hasKey $values "replicas" }}{{ $_ := set $deployment.spec "replicas" $values.replicas }}{{ end -}}
  {{- range $field := list "tolerations" "nodeSelector" "affinity" "priorityClassName" -}}
    {{- with get $values $field }}{{ $_ := set $pod $field . }}{{ end -}}
  {{- end -}}
  {{- with $values.podAnnotations }}{{ $_ := set $deployment.spec.template.metadata "annotations" . }}{{ end -}}
  {{- with $values.resources }}{{ $_ := mergeOverwrite $container.resources . }}{{ end -}}
  {{- include "belay.setFlags" (list $container $values.flags) -}}
  {{- include "belay.replaceBy" (list $container "env" "name" $values.env) -}}
  {{- include "belay.replaceBy" (list $container "volumeMounts" "mountPath" $values.volumeMounts) -}}
  {{- include "belay.replaceBy" (list $pod "volumes" "name" $values.volumes) -}}
{{- end -}}
