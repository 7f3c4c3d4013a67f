{{- if .Values.serviceAccount.create }}
{{- range ternary (list "controller" "agent") (list "controller") .Values.agent.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "unmoor.name" (list $ .) }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "unmoor.labels" (list $ .) | nindent 4 }}
{{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{- include "unmoor.grant" (dict "top" . "component" "controller" "rules" (include "unmoor.rules.controller" .)) }}
{{- include "unmoor.grant" (dict "top" . "component" "controller" "rules" (include "unmoor.rules.home" .) "namespace" .Release.Namespace) }}
{{- if .Values.agent.enabled }}
{{- include "unmoor.grant" (dict "top" . "component" "agent" "rules" (include "unmoor.rules.agent" .)) }}
{{- if include "unmoor.heals" . }}
{{- include "unmoor.grant" (dict "top" . "component" "agent" "rules" (include "unmoor.rules.locks" .) "namespace" "kube-system") }}
{{- end }}
{{- end }}
---
# Whoever can view a namespace can read its incidents.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels:
    {{- include "unmoor.labels" (list . "controller") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [get, list, watch]}
{{- end }}
