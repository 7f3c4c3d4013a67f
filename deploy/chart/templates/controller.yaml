{{- $self := list . "controller" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "unmoor.name" $self }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels: {{- include "unmoor.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "unmoor.labels" $self | nindent 8 }}
      annotations:
        unmoor.io/fence-ca: {{ sha256sum .Values.fence.caBundle }}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "unmoor.selector" $self | nindent 14 }}
      {{- include "unmoor.pod" $self | nindent 6 }}
            - --keep-incidents={{ .Values.keepIncidents }}
            {{- if .Values.fence.url }}
            - {{ printf "--fence-url=%s" .Values.fence.url | quote }}
            - --fence-token=/fence/token
            {{- if .Values.fence.caBundle }}
            - --fence-ca=/fence/ca.crt
            {{- end }}
            {{- end }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      {{- if .Values.fence.url }}
          volumeMounts: [{name: fence, mountPath: /fence, readOnly: true}]
      volumes:
        - name: fence
          projected:
            sources:
              # The API server does not accept this token, so the fence check cannot act as unmoor.
              - serviceAccountToken: {audience: unmoor-fence, path: token}
              - configMap: {name: {{ .Release.Name }}-fence}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-fence
  namespace: {{ .Release.Namespace }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
data:
  ca.crt: {{ .Values.fence.caBundle | quote }}
      {{- end }}
