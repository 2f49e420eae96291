{{- define "mirror.name" -}}
{{- (contains .Chart.Name .Release.Name) | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "mirror.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "mirror.metadata" -}}
name: {{ include "mirror.name" . }}
labels:
  {{- include "mirror.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "mirror.clusterPath" -}}
/var/run/secrets/planton-mirror/cluster
{{- end -}}

{{- /* The configuration file. JSON keeps large numbers whole, where toYaml would write 1e+06. */ -}}
{{- define "mirror.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $path := include "mirror.clusterPath" . -}}
{{- $cluster := .Values.clusterOIDC | default dict -}}
{{- range $cluster.rules -}}
{{- $own := dict "issuer" $cluster.issuer "token-file" (printf "%s/token" $path) "ca-file" (printf "%s/ca.crt" $path) -}}
{{- $rule := merge $own . (dict "audience" "planton-mirror") -}}
{{- $_ := set $config "oidc" (append ($config.oidc | default list) $rule) -}}
{{- end -}}
{{- toJson $config -}}
{{- end -}}
