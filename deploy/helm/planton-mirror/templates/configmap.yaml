{{- $_ := required "set config.store to s3://BUCKET/PREFIX" .Values.config.store -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mirror.metadata" . | nindent 2 }}
data:
  config.yaml: {{ include "mirror.config" . | quote }}
