{{/*
lint's rules rollout-deadlock and shared-rwo-claim, in CEL. The API server evaluates a policy once for each PVC in the
namespace, which is then `params`. test/e2e holds these in agreement with lint.
*/}}

{{/* Warn, Deny or Off. YAML reads a bare Off as false, and --reuse-values may bring no admission at all. */}}
{{- define "unmoor.lint.action" -}}
{{- $action := dig "admission" "action" "Warn" .Values.AsMap | default "Off" }}
{{- $apis := .Capabilities.APIVersions }}
{{- /* Without a cluster, Helm knows no kinds at all. */}}
{{- $served := or ($apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") (not ($apis.Has "apps/v1/Deployment")) }}
{{- if and (eq $action "Deny") (not $served) }}
{{- fail "admission.action is Deny, but the cluster does not serve ValidatingAdmissionPolicies" }}
{{- end }}
{{- /* Whoever may not create roles has no right to policies either, and a default must not fail their install. */}}
{{- ternary "Off" $action (and (eq $action "Warn") (not (and $served .Values.rbac.create))) }}
{{- end }}

{{/* The part of `object` or `oldObject` that has the pod template. */}}
{{- define "unmoor.lint.spec" -}}
dyn(request.kind.kind == 'CronJob' ? dyn({{ . }}).spec.jobTemplate.spec : dyn({{ . }}).spec)
{{- end }}

{{/* Whether its pods name the PVC. A StatefulSet puts each pod's own PVC in the place of a volume of the same name. */}}
{{- define "unmoor.lint.names" -}}
{{ . }}.?template.?spec.?volumes.orValue([]).exists(v,
  v.?persistentVolumeClaim.?claimName.orValue('') == params.metadata.name &&
  !{{ . }}.?volumeClaimTemplates.orValue([]).exists(t, t.?metadata.?name.orValue('') == v.name))
{{- end }}

{{/* How many pods a spec asks for at once. A DaemonSet stands for two. */}}
{{- define "unmoor.lint.count" -}}
request.kind.kind == 'DaemonSet' ? (variables.{{ . }}OnNode ? 1 : 2) :
!(request.kind.kind in ['Job', 'CronJob']) ? int(variables.{{ . }}Spec.?replicas.orValue(1)) :
[int(variables.{{ . }}Spec.?parallelism.orValue(1)), int(variables.{{ . }}Spec.?completions.orValue(2))].min()
{{- end }}

{{/* Takes `object` or `oldObject`, and defines the variables whose names begin with that. */}}
{{- define "unmoor.lint.variables" -}}
{{- $v := print "variables." . -}}
- name: {{ . }}Spec
  expression: {{ include "unmoor.lint.spec" . | quote }}
- name: {{ . }}Pod
  expression: {{ $v }}Spec.template.spec
# For each term of its node affinity, the nodes that the term names alone.
- name: {{ . }}Terms
  expression: >-
    {{ $v }}Pod.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([]).map(t,
      (t.?matchExpressions.orValue([]).filter(r, r.key == 'kubernetes.io/hostname') +
       t.?matchFields.orValue([]).filter(r, r.key == 'metadata.name'))
      .filter(r, r.operator == 'In' && r.values.all(n, n == r.values[0])).map(r, r.values[0]))
- name: {{ . }}OnNode
  expression: >-
    {{ $v }}Pod.?nodeName.orValue('') != '' || {{ $v }}Pod.?nodeSelector[?'kubernetes.io/hostname'].orValue('') != '' ||
    size({{ $v }}Terms) > 0 && {{ $v }}Terms.all(t, size(t) > 0 && t[0] == {{ $v }}Terms[0][0])
# Whether a second pod may be unable to have the PVC.
- name: {{ . }}Competes
  expression: >-
    {{- include "unmoor.lint.names" (print $v "Spec") | nindent 4 }} &&
    (variables.onePod || !{{ $v }}OnNode &&
      !{{ $v }}Pod.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).exists(t,
        t.topologyKey == 'kubernetes.io/hostname' && has(t.labelSelector) && !('pod-template-hash' in t.?matchLabelKeys.orValue([]))))
- name: {{ . }}Count
  expression: >-
    {{- include "unmoor.lint.count" . | nindent 4 }}
- name: {{ . }}Pods
{{- if eq . "object" }}
  expression: "dyn(object.spec).?suspend.orValue(false) ? 0 : variables.objectCount"
{{- else }}
  # What was scaled to 0 or suspended must be able to start again.
  expression: "variables.oldObjectCount > 0 ? variables.oldObjectCount : variables.objectCount"
{{- end }}
- name: {{ . }}Strategy
  expression: dyn({{ $v }}Spec.?strategy.orValue({}))
# maxUnavailable and maxSurge, in hundredths of a pod.
- name: {{ . }}Limits
  expression: >-
    ['maxUnavailable', 'maxSurge'].map(key, dyn({{ $v }}Strategy[?variables.limitsKey][?key].orValue('25%'))).map(limit,
      string(limit).endsWith('%') ? int(string(limit).replace('%', '')) * {{ $v }}Pods : int(limit) * 100)
- name: {{ . }}Deadlocks
  expression: >-
    variables.limitsKey != '' && {{ $v }}Competes && {{ $v }}Pods > 0 &&
    {{ $v }}Strategy.?type.orValue('') in ['', 'RollingUpdate', 'Rolling'] &&
    (has({{ $v }}Strategy.blueGreen) || {{ $v }}Strategy.?canary.?trafficRouting.hasValue() ||
     {{ $v }}Strategy.?canary.?steps.orValue([]).exists(s,
       !(int(s.?setWeight.orValue(0)) in [0, 100]) || has(s.setCanaryScale) || has(s.experiment)) ||
     ({{ $v }}Limits[0] < 100 && {{ $v }}Limits[1] == 0 ? 1 : {{ $v }}Limits[0] / 100) < {{ $v }}Pods)
- name: {{ . }}Shares
  expression: {{ $v }}Competes && {{ $v }}Pods > 1
{{- end }}

{{/* Takes the top context, a name, an action, and the operations. Deny refuses only the mistakes that are new. */}}
{{- define "unmoor.lint.policy" -}}
{{- $denies := eq .action "Deny" }}
{{- $wayOut := ternary " + ' To apply it anyway, as in a rollback, label the namespace unmoor.io/admission=disabled.'" "" $denies }}
{{- $provisioners := .top.Files.Get "files/provisioners.yaml" | fromYaml }}
{{- $values := dig "admission" dict .top.Values.AsMap }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "unmoor.name" (list .top .name) }}
  labels: {{- include "unmoor.labels" (list .top "lint") | nindent 4 }}
spec:
  # With Fail, a PVC cache that is still filling would refuse writes even under Warn.
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: PersistentVolumeClaim}
  matchConstraints:
    resourceRules:
    {{- range $group, $resources := dict "" "replicationcontrollers" "apps" "deployments, statefulsets, daemonsets, replicasets" "batch" "jobs, cronjobs" "apps.openshift.io" "deploymentconfigs" "argoproj.io" "rollouts" }}
      - {apiGroups: [{{ quote $group }}], apiVersions: ["*"], resources: [{{ $resources }}], operations: [{{ $.operations }}]}
    {{- end }}
    # The revisions that controllers write during a rollout are passed over here, before any PVC is looked at.
    objectSelector:
      matchExpressions:
      {{- range list "pod-template-hash" "rollouts-pod-template-hash" "openshift.io/deployment-config.name" }}
        - {key: {{ . }}, operator: DoesNotExist}
      {{- end }}
  # All conditions run for each PVC, so there is only the one that rules nearly all of them out.
  matchConditions:
    - name: names-the-pvc
      expression: >-
        {{- include "unmoor.lint.names" (include "unmoor.lint.spec" "object") | nindent 8 }}
  variables:
    - name: onePod
      expression: "'ReadWriteOncePod' in params.spec.accessModes"
    - name: provisioner
      expression: >-
        params.metadata.?annotations[?'volume.kubernetes.io/storage-provisioner'].or(
        params.metadata.?annotations[?'volume.beta.kubernetes.io/storage-provisioner']).orValue('')
    - name: exclusive
      expression: >-
        variables.onePod || params.spec.accessModes.all(mode, mode == 'ReadWriteOnce') &&
        !(params.spec.?storageClassName.orValue('') in {{ dig "ignoreStorageClasses" list $values | toJson }}) &&
        !variables.provisioner.matches(r'{{ $provisioners.uncontended }}')
    - name: limitsKey
      expression: >-
        {'Deployment': 'rollingUpdate', 'DeploymentConfig': 'rollingParams', 'Rollout': 'canary'}[?request.kind.kind].orValue('')
    {{- include "unmoor.lint.variables" "object" | nindent 4 }}
    {{- if $denies }}
    {{- include "unmoor.lint.variables" "oldObject" | nindent 4 }}
    {{- end }}
    - name: hooks
      expression: object.metadata.?annotations[?'helm.sh/hook'].orValue('').findAll('[^,\\s]+')
    - name: ignored
      expression: >-
        [dyn(object), dyn(variables.objectSpec.template), dyn(params)].map(o,
          string(o.?metadata.?annotations[?'unmoor.io/ignore'].orValue(''))).join(',').findAll('[^,\\s]+')
    # A rollback by unmoor sets Recreate, and then has to put the strategy back. A rescue scales to 0 and back.
    - name: exempt
      expression: >-
        !variables.exclusive || 'all' in variables.ignored || has(object.metadata.deletionTimestamp) ||
        dyn(request.options).?fieldManager.orValue('') == 'unmoor' || dyn(object).?status.?completionTime.hasValue() ||
        request.kind.kind == 'Job' && size(variables.hooks) > 0 && variables.hooks.all(h, h in ['pre-install', 'post-delete']) ||
        object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) &&
          o.kind in ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob', 'Pod', 'ReplicationController', 'DeploymentConfig', 'Rollout'])
  validations:
    - expression: >-
        variables.exempt || 'rollout-deadlock' in variables.ignored || !variables.objectDeadlocks
        {{- if $denies }} || oldObject != null && variables.oldObjectDeadlocks{{ end }}
      messageExpression: >-
        'rollout-deadlock: ' + request.kind.kind + ' ' + object.metadata.name + ' will deadlock when it is upgraded: its new pod will wait for PVC ' +
        params.metadata.name + ', which its old pod keeps. Let the old pods stop first, with maxSurge: 0 and maxUnavailable: ' +
        (variables.objectPods > 1 ? '100%' : '1') + ' in spec.strategy.' + variables.limitsKey +
        (request.kind.kind == 'Rollout' ? ', and no blueGreen, trafficRouting or partial step.' : '.'){{ $wayOut }}
    - expression: >-
        variables.exempt || 'shared-rwo-claim' in variables.ignored || !variables.objectShares
        {{- if $denies }} || oldObject != null && variables.oldObjectShares{{ end }}
      messageExpression: >-
        'shared-rwo-claim: ' + request.kind.kind + ' ' + object.metadata.name + ' runs several pods at once, all on PVC ' + params.metadata.name +
        ', which only one ' + (variables.onePod ? 'pod' : 'node') + ' can have. Run one pod, or give each pod a PVC of its own.'{{ $wayOut }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "unmoor.name" (list .top .name) }}
  labels: {{- include "unmoor.labels" (list .top "lint") | nindent 4 }}
spec:
  policyName: {{ include "unmoor.name" (list .top .name) }}
  validationActions: [{{ .action }}]
  # With no namespace, these are the PVCs in that of the request.
  {{- $enabled := "{matchExpressions: [{key: unmoor.io/admission, operator: NotIn, values: [disabled]}]}" }}
  paramRef:
    selector: {{ $enabled }}
    parameterNotFoundAction: Allow
  matchResources:
    namespaceSelector: {{ $enabled }}
{{- end }}
