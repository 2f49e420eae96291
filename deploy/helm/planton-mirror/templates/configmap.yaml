{{- $_ := required "set config.store to s3://BUCKET/PREFIX" .Values.config.store -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mirror.metadata" . | nindent 2 }}
data:
  # JSON keeps large numbers whole, where toYaml would write 1e+06.
  config.yaml: {{ toJson .Values.config | quote }}
