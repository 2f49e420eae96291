apiVersion: v1
kind: Service
metadata:
  {{- include "mirror.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "mirror.selector" . | nindent 4 }}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mirror.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mirror.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "mirror.selector" . | nindent 6 }}
