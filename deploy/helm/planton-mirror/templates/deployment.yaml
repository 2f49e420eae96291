{{- $scheme := hasKey .Values.config "tls-cert" | ternary "HTTPS" "HTTP" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mirror.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "mirror.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "mirror.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "mirror.config" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ include "mirror.name" . }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      terminationGracePeriodSeconds: 80  # preStop, drain-timeout, and the last flush
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "mirror.selector" . | nindent 14 }}
      containers:
        - name: mirror
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          args: [serve, --config=/etc/planton-mirror/config.yaml, "--listen=:8080", --data-dir=/data]
          ports: [{name: http, containerPort: 8080}]
          {{- with .Values.awsCredentialsFile }}
          env: [{name: AWS_SHARED_CREDENTIALS_FILE, value: {{ quote . }}}]
          {{- end }}
          envFrom:
            {{- range .Values.envSecrets }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          startupProbe: {httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}, periodSeconds: 5, timeoutSeconds: 5}
          lifecycle:
            preStop: {sleep: {seconds: 5}}  # until the Service has stopped sending requests
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/planton-mirror, readOnly: true}
            - {name: data, mountPath: /data}
            {{- if (.Values.clusterOIDC).rules }}
            - {name: cluster, mountPath: {{ include "mirror.clusterPath" . }}, readOnly: true}
            {{- end }}
            {{- range $i, $name := .Values.fileSecrets }}
            - {name: secret-{{ $i }}, mountPath: {{ printf "/etc/planton-mirror-secrets/%s" $name | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "mirror.name" . }}}}
        - {name: data, emptyDir: {sizeLimit: {{ quote .Values.dataSizeLimit }}}}
        {{- if (.Values.clusterOIDC).rules }}
        - name: cluster
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- range $i, $name := .Values.fileSecrets }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $name }}}}
        {{- end }}
