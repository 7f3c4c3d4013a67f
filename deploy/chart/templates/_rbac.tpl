{{/* A role and its binding. It takes top, component, rules, and for a Role a namespace. */}}
{{- define "unmoor.grant" -}}
{{- $self := list .top .component }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ include "unmoor.name" $self }}
  {{- with $.namespace }}
  namespace: {{ . }}
  {{- end }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ include "unmoor.name" $self }}}
subjects: [{kind: ServiceAccount, name: {{ include "unmoor.name" $self }}, namespace: {{ $.top.Release.Namespace }}}]
{{- else }}
rules: {{- $.rules | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* docs/operator.md gives the reason for each rule. */}}

{{- define "unmoor.rules.both" }}
- {apiGroups: [""], resources: [pods, nodes, persistentvolumeclaims, persistentvolumes, events], verbs: [get, list]}
- {apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, list]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments, csinodes, csidrivers, storageclasses], verbs: [get, list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [list, create, patch]}
- {apiGroups: [unmoor.io], resources: [volumeincidents/status], verbs: [patch]}
{{- if include "unmoor.heals" . }}
- {apiGroups: [""], resources: [namespaces, replicationcontrollers], verbs: [get]}
- {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [get]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
{{- end }}
{{- end }}

{{- define "unmoor.rules.agent" }}
{{- include "unmoor.rules.both" . }}
- {apiGroups: [""], resources: [pods], verbs: [watch]}
{{- end }}

{{- define "unmoor.rules.locks" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update, delete]}
{{- end }}

{{- define "unmoor.rules.controller" }}
{{- $heal := .Values.heal }}
{{- include "unmoor.rules.both" . }}
- {apiGroups: [""], resources: [pods, nodes, persistentvolumeclaims, persistentvolumes], verbs: [watch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [watch]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [watch]}
- {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [watch, delete]}
{{- if include "unmoor.heals" . }}
{{- include "unmoor.rules.locks" . }}
{{- end }}
{{- if has "safe" $heal.allow }}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
{{- if and (has "safe" $heal.allow) $heal.helperPods }}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [create, patch, delete]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
{{- end }}
{{- if or (include "unmoor.visits" .) (and (has "disruptive" $heal.allow) .Values.fence.url) }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- if has "disruptive" $heal.allow }}
- {apiGroups: [""], resources: [pods], verbs: [create, delete]}
- {apiGroups: [apps], resources: [deployments, replicasets], verbs: [patch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
{{- if $heal.helperPods }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- if .Values.fence.url }}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [patch, delete]}
{{- end }}
{{- end }}
{{- end }}

{{- define "unmoor.rules.home" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [unmoor-controller], verbs: [update]}
{{- if include "unmoor.heals" . }}
- {apiGroups: [apps], resources: [deployments/scale], resourceNames: [{{ .Release.Name }}-controller], verbs: [patch]}
{{- if include "unmoor.visits" . }}
- {apiGroups: [""], resources: [pods], verbs: [create, delete]}
- {apiGroups: [""], resources: [pods/attach], verbs: [create, get]}
{{- end }}
{{- end }}
{{- end }}
