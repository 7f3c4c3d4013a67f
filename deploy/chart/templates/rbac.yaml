{{- $heals := not (empty .Values.heal.allow) }}
{{- $disrupts := has "disruptive" .Values.heal.allow }}
{{- range $component := ternary (list "controller" "agent") (list "controller") .Values.agent.enabled }}
{{- $self := list $ $component }}
{{- $name := include "unmoor.name" $self }}
{{- $controller := eq $component "controller" }}
{{- if $.Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
{{- end }}
{{- if $.Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes, events, namespaces, replicationcontrollers], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get, list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments, csinodes, csidrivers, storageclasses], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [list, create, patch{{ if $controller }}, watch, delete{{ end }}]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents/status], verbs: [patch]}
  {{- if $heals }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update, delete]}
  {{- end }}
  {{- if and $controller $heals }}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [patch]}
  {{- end }}
  {{- if and $controller $disrupts }}
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  {{- if $.Values.fence.url }}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [delete]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }}}]
{{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $self := list . "controller" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "unmoor.labels" $self | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-leader}
subjects: [{kind: ServiceAccount, name: {{ include "unmoor.name" $self }}, namespace: {{ .Release.Namespace }}}]
---
# Whoever can view a namespace can read its incidents.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels:
    {{- include "unmoor.labels" $self | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [get, list, watch]}
{{- end }}
