{{- if and .Values.rbac.create .Values.heal.allow }}
{{- $account := printf "system:serviceaccount:%s:%s" .Release.Namespace .Release.Name }}
# RBAC cannot limit a create by name. Without this, unmoor's accounts could write a node's heartbeat or a leader's Lease.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-locks
  labels: {{- include "unmoor.labels" (list . "controller") | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: is-unmoor
      expression: request.userInfo.username in ['{{ $account }}-controller', '{{ $account }}-agent']
  validations:
    - expression: >-
        request.name.matches('^unmoor-[0-9a-f]{20}$') ||
        request.name == 'unmoor-controller' && request.userInfo.username == '{{ $account }}-controller'
      message: unmoor may write only its own locks
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}-locks
  labels: {{- include "unmoor.labels" (list . "controller") | nindent 4 }}
spec:
  policyName: {{ .Release.Name }}-locks
  validationActions: [Deny]
{{- end }}
