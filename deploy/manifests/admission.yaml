# Written by make generate, from deploy/chart.
---
# Source: unmoor/templates/lint.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unmoor-lint
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: lint
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  # With Fail, a PVC cache that is still filling would refuse writes even under Warn.
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: PersistentVolumeClaim}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], resources: [replicationcontrollers], operations: [CREATE, UPDATE]}
      - {apiGroups: ["apps"], apiVersions: ["*"], resources: [deployments, statefulsets, daemonsets, replicasets], operations: [CREATE, UPDATE]}
      - {apiGroups: ["apps.openshift.io"], apiVersions: ["*"], resources: [deploymentconfigs], operations: [CREATE, UPDATE]}
      - {apiGroups: ["argoproj.io"], apiVersions: ["*"], resources: [rollouts], operations: [CREATE, UPDATE]}
      - {apiGroups: ["batch"], apiVersions: ["*"], resources: [jobs, cronjobs], operations: [CREATE, UPDATE]}
    # The revisions that controllers write during a rollout are passed over here, before any PVC is looked at.
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: rollouts-pod-template-hash, operator: DoesNotExist}
        - {key: openshift.io/deployment-config.name, operator: DoesNotExist}
  # All conditions run for each PVC, so there is only the one that rules nearly all of them out.
  matchConditions:
    - name: names-the-pvc
      expression: >-
        dyn(request.kind.kind == 'CronJob' ? dyn(object).spec.jobTemplate.spec : dyn(object).spec).?template.?spec.?volumes.orValue([]).exists(v,
          v.?persistentVolumeClaim.?claimName.orValue('') == params.metadata.name &&
          !dyn(request.kind.kind == 'CronJob' ? dyn(object).spec.jobTemplate.spec : dyn(object).spec).?volumeClaimTemplates.orValue([]).exists(t, t.?metadata.?name.orValue('') == v.name))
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
        !(params.spec.?storageClassName.orValue('') in []) &&
        !variables.provisioner.matches(r'(?i)nfs|efs|smb|cifs|cephfs|gluster|file|fuse|blob|s3|juice|hostpath|local|(?i)local-path|hostpath|topolvm|^kubernetes\.io/no-provisioner$|^zfs\.csi\.openebs\.io$')
    - name: limitsKey
      expression: >-
        {'Deployment': 'rollingUpdate', 'DeploymentConfig': 'rollingParams', 'Rollout': 'canary'}[?request.kind.kind].orValue('')
    - name: objectSpec
      expression: "dyn(request.kind.kind == 'CronJob' ? dyn(object).spec.jobTemplate.spec : dyn(object).spec)"
    - name: objectPod
      expression: variables.objectSpec.template.spec
    # For each term of its node affinity, the nodes that the term names alone.
    - name: objectTerms
      expression: >-
        variables.objectPod.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([]).map(t,
          (t.?matchExpressions.orValue([]).filter(r, r.key == 'kubernetes.io/hostname') +
           t.?matchFields.orValue([]).filter(r, r.key == 'metadata.name'))
          .filter(r, r.operator == 'In' && r.values.all(n, n == r.values[0])).map(r, r.values[0]))
    - name: objectOnNode
      expression: >-
        variables.objectPod.?nodeName.orValue('') != '' || variables.objectPod.?nodeSelector[?'kubernetes.io/hostname'].orValue('') != '' ||
        size(variables.objectTerms) > 0 && variables.objectTerms.all(t, size(t) > 0 && t[0] == variables.objectTerms[0][0])
    # Whether a second pod may be unable to have the PVC.
    - name: objectCompetes
      expression: >-
        variables.objectSpec.?template.?spec.?volumes.orValue([]).exists(v,
          v.?persistentVolumeClaim.?claimName.orValue('') == params.metadata.name &&
          !variables.objectSpec.?volumeClaimTemplates.orValue([]).exists(t, t.?metadata.?name.orValue('') == v.name)) &&
        (variables.onePod || !variables.objectOnNode &&
          !variables.objectPod.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).exists(t,
            t.topologyKey == 'kubernetes.io/hostname' && has(t.labelSelector) && !('pod-template-hash' in t.?matchLabelKeys.orValue([]))))
    - name: objectCount
      expression: >-
        request.kind.kind == 'DaemonSet' ? (variables.objectOnNode ? 1 : 2) :
        !(request.kind.kind in ['Job', 'CronJob']) ? int(variables.objectSpec.?replicas.orValue(1)) :
        [int(variables.objectSpec.?parallelism.orValue(1)), int(variables.objectSpec.?completions.orValue(2))].min()
    - name: objectPods
      expression: "dyn(object.spec).?suspend.orValue(false) ? 0 : variables.objectCount"
    - name: objectStrategy
      expression: dyn(variables.objectSpec.?strategy.orValue({}))
    # maxUnavailable and maxSurge, in hundredths of a pod.
    - name: objectLimits
      expression: >-
        ['maxUnavailable', 'maxSurge'].map(key, dyn(variables.objectStrategy[?variables.limitsKey][?key].orValue('25%'))).map(limit,
          string(limit).endsWith('%') ? int(string(limit).replace('%', '')) * variables.objectPods : int(limit) * 100)
    - name: objectDeadlocks
      expression: >-
        variables.limitsKey != '' && variables.objectCompetes && variables.objectPods > 0 &&
        variables.objectStrategy.?type.orValue('') in ['', 'RollingUpdate', 'Rolling'] &&
        (has(variables.objectStrategy.blueGreen) || variables.objectStrategy.?canary.?trafficRouting.hasValue() ||
         variables.objectStrategy.?canary.?steps.orValue([]).exists(s,
           !(int(s.?setWeight.orValue(0)) in [0, 100]) || has(s.setCanaryScale) || has(s.experiment)) ||
         (variables.objectLimits[0] < 100 && variables.objectLimits[1] == 0 ? 1 : variables.objectLimits[0] / 100) < variables.objectPods)
    - name: objectShares
      expression: variables.objectCompetes && variables.objectPods > 1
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
      messageExpression: >-
        'rollout-deadlock: ' + request.kind.kind + ' ' + object.metadata.name + ' will deadlock when it is upgraded: its new pod will wait for PVC ' +
        params.metadata.name + ', which its old pod keeps. Let the old pods stop first, with maxSurge: 0 and maxUnavailable: ' +
        (variables.objectPods > 1 ? '100%' : '1') + ' in spec.strategy.' + variables.limitsKey +
        (request.kind.kind == 'Rollout' ? ', and no blueGreen, trafficRouting or partial step.' : '.')
    - expression: >-
        variables.exempt || 'shared-rwo-claim' in variables.ignored || !variables.objectShares
      messageExpression: >-
        'shared-rwo-claim: ' + request.kind.kind + ' ' + object.metadata.name + ' runs several pods at once, all on PVC ' + params.metadata.name +
        ', which only one ' + (variables.onePod ? 'pod' : 'node') + ' can have. Run one pod, or give each pod a PVC of its own.'
---
# Source: unmoor/templates/lint.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unmoor-lint
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: lint
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  policyName: unmoor-lint
  validationActions: [Warn]
  # With no namespace, these are the PVCs in that of the request.
  paramRef:
    selector: {matchExpressions: [{key: unmoor.io/admission, operator: NotIn, values: [disabled]}]}
    parameterNotFoundAction: Allow
  matchResources:
    namespaceSelector: {matchExpressions: [{key: unmoor.io/admission, operator: NotIn, values: [disabled]}]}

