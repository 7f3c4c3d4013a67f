{{- /* What RBAC cannot say: it limits no create by name, and knows nothing of an object's content. */}}

{{- define "unmoor.policy.locks" }}
resourceRule: {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE, DELETE]}
accounts: [controller, agent]
message: unmoor may write only its own locks
expression: >-
  request.namespace != 'kube-node-lease' && (request.name.matches('^unmoor-[0-9a-f]{20}$') ||
  request.name == 'unmoor-controller' && request.userInfo.username.endsWith('-controller'))
{{- end }}

{{- define "unmoor.policy.incidents" }}
resourceRule: {apiGroups: [unmoor.io], apiVersions: ["*"], resources: [volumeincidents, volumeincidents/status], operations: [CREATE, UPDATE]}
accounts: [agent]
message: an agent may write only the incidents of its own node
expression: >-
  object.spec.scope.kind == 'Node' && has(request.userInfo.extra) &&
  object.spec.scope.name in request.userInfo.extra[?'authentication.kubernetes.io/node-name'].orValue([]) &&
  [object, oldObject].all(o, o == null || o.metadata.?labels[?'unmoor.io/reporter'].orValue('') == 'agent')
{{- end }}

{{- define "unmoor.policy.events" }}
resourceRule: {apiGroups: [""], apiVersions: [v1], resources: [events], operations: [CREATE]}
accounts: [agent]
message: an agent's Events must name unmoor as their source, so that no diagnosis uses them
expression: object.?source.?component.orValue('') == 'unmoor'
{{- end }}

{{- define "unmoor.policy.taints" }}
resourceRule: {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
accounts: [controller]
message: the controller may change nothing of a node but its own taints and label, and add out-of-service only with a fence check
expression: >-
  [object, oldObject].all(o, o.metadata.?labels.orValue({}).all(k, k == 'unmoor.io/restaging' ||
  object.metadata.?labels[?k] == oldObject.metadata.?labels[?k])) &&
  object.metadata.?annotations == oldObject.metadata.?annotations &&
  object.metadata.?finalizers == oldObject.metadata.?finalizers && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
  object.spec.?providerID == oldObject.spec.?providerID && object.spec.?podCIDRs == oldObject.spec.?podCIDRs &&
  object.spec.?unschedulable == oldObject.spec.?unschedulable &&
  object.spec.?taints.orValue([]).all(t, t in oldObject.spec.?taints.orValue([]) ||
  t.key == 'node.kubernetes.io/out-of-service' && t.?value.orValue('') == 'unmoor' && {{ not (empty .Values.fence.url) }} ||
  t.key.startsWith('unmoor.io/restage-') && t.effect == 'NoSchedule' && {{ has "disruptive" .Values.heal.allow }}) &&
  oldObject.spec.?taints.orValue([]).all(t, t in object.spec.?taints.orValue([]) ||
  t.key == 'node.kubernetes.io/out-of-service' && t.?value.orValue('') == 'unmoor' || t.key.startsWith('unmoor.io/restage-'))
{{- end }}

{{- define "unmoor.policy.node-status" }}
resourceRule: {apiGroups: [""], apiVersions: [v1], resources: [nodes/status], operations: [UPDATE]}
accounts: [controller]
message: the controller may change nothing of a node's status but its own entries in volumesAttached
expression: >-
  object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?annotations == oldObject.metadata.?annotations &&
  object.metadata.?finalizers == oldObject.metadata.?finalizers && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
  [object, oldObject].all(o, dyn(o.status).all(k, k == 'volumesAttached' || dyn(object.status)[?k] == dyn(oldObject.status)[?k])) &&
  [object, oldObject].all(o, o.status.?volumesAttached.orValue([]).all(v, v.devicePath == 'unmoor.io/reported' ||
  v in object.status.?volumesAttached.orValue([]) && v in oldObject.status.?volumesAttached.orValue([])))
{{- end }}

{{- define "unmoor.policy.helpers" }}
resourceRule: {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
accounts: [controller]
message: the controller may start no pod but unmoor's helper
expression: >-
  request.namespace == '{{ .Release.Namespace }}' && !has(object.spec.volumes) && !has(object.spec.initContainers) &&
  object.spec.containers.all(c, c.image == '{{ include "unmoor.image" . }}' && c.?args.orValue([]) == ['helper'] &&
  !has(c.command) && !has(c.lifecycle) && !has(c.startupProbe) && !has(c.livenessProbe) && !has(c.readinessProbe))
{{- end }}

{{- if .Values.rbac.create }}
{{- $policies := list "locks" "incidents" "events" "taints" }}
{{- if has "safe" .Values.heal.allow }}
{{- $policies = append $policies "node-status" }}
{{- end }}
{{- /* With disruptive it may patch any Deployment, so there is nothing left to narrow. */}}
{{- if and (include "unmoor.visits" .) (not (has "disruptive" .Values.heal.allow)) }}
{{- $policies = append $policies "helpers" }}
{{- end }}
{{- range $name := $policies }}
{{- $policy := include (print "unmoor.policy." $name) $ | fromYaml }}
{{- $accounts := list }}
{{- range $policy.accounts }}
{{- $accounts = append $accounts (printf "system:serviceaccount:%s:%s-%s" $.Release.Namespace $.Release.Name .) }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "unmoor.labels" (list $ "controller") | nindent 4 }}
spec:
  matchConstraints:
    resourceRules: [{{ toJson $policy.resourceRule }}]
  matchConditions:
    - name: is-unmoor
      expression: request.userInfo.username in {{ toJson $accounts }}
  validations:
    - message: {{ $policy.message }}
      expression: {{ quote $policy.expression }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "unmoor.labels" (list $ "controller") | nindent 4 }}
spec:
  policyName: {{ $.Release.Name }}-{{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
