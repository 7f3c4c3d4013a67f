# Written by make generate, from deploy/chart.
apiVersion: v1
kind: Namespace
metadata:
  name: unmoor
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
# Source: unmoor/crds/unmoor.io_volumeincidents.yaml
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumeincidents.unmoor.io
spec:
  group: unmoor.io
  names:
    kind: VolumeIncident
    listKind: VolumeIncidentList
    plural: volumeincidents
    singular: volumeincident
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cause
      name: Cause
      priority: 1
      type: string
    - jsonPath: .status.stuck
      name: Stuck
      type: string
    - jsonPath: .status.conditions[?(@.type=="Resolved")].status
      name: Resolved
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healing")].reason
      name: Healing
      type: string
    - jsonPath: .status.summary
      name: Summary
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A VolumeIncident is one trouble, from when it was found until some time after it has gone.
          It is a record, and no repair goes by what it says.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: IncidentSpec says what the incident is about.
            properties:
              cause:
                description: Cause is an id that "unmoor causes" explains.
                type: string
              scope:
                description: Scope is the object whose chain is looked at, to see
                  whether the trouble lasts.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - kind
                - name
                type: object
              subject:
                description: A Reference names an object, or a path on a node.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - cause
            - scope
            - subject
            type: object
            x-kubernetes-validations:
            - message: an incident is a record, and what it is about cannot be changed
              rule: self == oldSelf
          status:
            description: IncidentStatus is the finding as last seen, and what was
              done about it.
            properties:
              advice:
                description: Advice is what a person can do. unmoor never runs its
                  commands.
                items:
                  description: Advice is one thing for a person to do.
                  properties:
                    commands:
                      items:
                        type: string
                      type: array
                    text:
                      type: string
                  required:
                  - text
                  type: object
                type: array
              avoid:
                description: Avoid is the tempting fix that loses data.
                type: string
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              confidence:
                type: string
              evidence:
                items:
                  description: Evidence is a quoted line, or a statement of an object's
                    state.
                  properties:
                    source:
                      type: string
                    text:
                      type: string
                  required:
                  - source
                  - text
                  type: object
                type: array
              fix:
                description: Fix is the command with which a person can repair it,
                  or learn more.
                type: string
              outcome:
                description: Outcome is how the last repair ended.
                properties:
                  reason:
                    type: string
                  result:
                    description: Result is as in the output of "unmoor fix".
                    type: string
                type: object
              plan:
                description: Plan is for reading. A repair makes its own, from what
                  it sees at the time.
                items:
                  description: A Step is one part of a plan.
                  properties:
                    action:
                      type: string
                    risk:
                      type: string
                    summary:
                      type: string
                  required:
                  - action
                  - risk
                  - summary
                  type: object
                type: array
              severity:
                type: string
              stuck:
                description: 'Stuck is the TYPE/NAME that a person would look for:
                  the subject, or else a pod that waits for it.'
                type: string
              summary:
                type: string
              unseen:
                description: Unseen is what could not be looked at.
                items:
                  type: string
                type: array
              warning:
                description: Warning is a harm that Kubernetes itself may do while
                  this lasts.
                type: string
              why:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: unmoor/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unmoor-controller
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
---
# Source: unmoor/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unmoor-agent
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor-controller
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
rules:
  - {apiGroups: [""], resources: [pods, nodes, persistentvolumeclaims, persistentvolumes, events], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments, csinodes, csidrivers, storageclasses], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [list, create, patch]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods, nodes, persistentvolumeclaims, persistentvolumes], verbs: [watch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [watch]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [watch, delete]}
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor-agent
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
rules:
  - {apiGroups: [""], resources: [pods, nodes, persistentvolumeclaims, persistentvolumes, events], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments, csinodes, csidrivers, storageclasses], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [list, create, patch]}
  - {apiGroups: [unmoor.io], resources: [volumeincidents/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [watch]}
---
# Source: unmoor/templates/rbac.yaml
# Whoever can view a namespace can read its incidents.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor-view
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [unmoor.io], resources: [volumeincidents], verbs: [get, list, watch]}

---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unmoor-controller
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unmoor-controller}
subjects: [{kind: ServiceAccount, name: unmoor-controller, namespace: unmoor}]
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unmoor-agent
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unmoor-agent}
subjects: [{kind: ServiceAccount, name: unmoor-agent, namespace: unmoor}]
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: unmoor-controller
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [unmoor-controller], verbs: [update]}
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: unmoor-controller
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: unmoor-controller}
subjects: [{kind: ServiceAccount, name: unmoor-controller, namespace: unmoor}]
---
# Source: unmoor/templates/agent.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: unmoor-agent
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: unmoor
      app.kubernetes.io/instance: unmoor
      app.kubernetes.io/component: agent
  updateStrategy: {rollingUpdate: {maxUnavailable: 100%}}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: unmoor
        app.kubernetes.io/instance: unmoor
        app.kubernetes.io/component: agent
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: kubectl
    spec:
      # It enters the node's mount namespace. A hostPath would pin the mounts that it is to free.
      hostPID: true
      serviceAccountName: unmoor-agent
      dnsPolicy: Default
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations: [{"operator":"Exists"}]
      containers:
        - name: agent
          image: "localhost/unmoor:dev"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"10m","memory":"64Mi"}}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 1, failureThreshold: 600}
          livenessProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 30, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 10, timeoutSeconds: 10}
          args:
            - agent
            - --namespace=unmoor
            - --image=localhost/unmoor:dev
            - --stuck-after=30s
            - --node=$(NODE_NAME)
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}

---
# Source: unmoor/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unmoor-controller
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: unmoor
      app.kubernetes.io/instance: unmoor
      app.kubernetes.io/component: controller
  # A leader with the old policy does not go on healing while its successor cannot start.
  strategy: {rollingUpdate: {maxUnavailable: 100%}}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: unmoor
        app.kubernetes.io/instance: unmoor
        app.kubernetes.io/component: controller
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: kubectl
    spec:
      # A replica waits for a node of its own. Beside the other, both would go with the next node that is lost.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: unmoor
              app.kubernetes.io/instance: unmoor
              app.kubernetes.io/component: controller
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      serviceAccountName: unmoor-controller
      dnsPolicy: Default
      enableServiceLinks: false
      imagePullSecrets: []
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations: [{"effect":"NoExecute","key":"node.kubernetes.io/unreachable","operator":"Exists","tolerationSeconds":30}]
      containers:
        - name: controller
          image: "localhost/unmoor:dev"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"20m","memory":"64Mi"}}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 1, failureThreshold: 600}
          livenessProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 30, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 10, timeoutSeconds: 10}
          args:
            - controller
            - --namespace=unmoor
            - --image=localhost/unmoor:dev
            - --stuck-after=30s
            - --keep-incidents=24h
            - --max-lost-percent=20
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}

---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unmoor-locks
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  matchConstraints:
    resourceRules: [{"apiGroups":["coordination.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["leases"]}]
  matchConditions:
    - name: is-unmoor
      expression: request.userInfo.username in ["system:serviceaccount:unmoor:unmoor-controller","system:serviceaccount:unmoor:unmoor-agent"]
  validations:
    - message: unmoor may write only its own locks
      expression: "request.namespace != 'kube-node-lease' && (request.name.matches('^unmoor-[0-9a-f]{20}$') || request.name == 'unmoor-controller' && request.userInfo.username.endsWith('-controller'))"
---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unmoor-incidents
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  matchConstraints:
    resourceRules: [{"apiGroups":["unmoor.io"],"apiVersions":["*"],"operations":["CREATE","UPDATE"],"resources":["volumeincidents","volumeincidents/status"]}]
  matchConditions:
    - name: is-unmoor
      expression: request.userInfo.username in ["system:serviceaccount:unmoor:unmoor-agent"]
  validations:
    - message: an agent may write only the incidents of its own node
      expression: "object.spec.scope.kind == 'Node' && has(request.userInfo.extra) && object.spec.scope.name in request.userInfo.extra[?'authentication.kubernetes.io/node-name'].orValue([]) && [object, oldObject].all(o, o == null || o.metadata.?labels[?'unmoor.io/reporter'].orValue('') == 'agent')"
---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unmoor-events
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  matchConstraints:
    resourceRules: [{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["events"]}]
  matchConditions:
    - name: is-unmoor
      expression: request.userInfo.username in ["system:serviceaccount:unmoor:unmoor-agent"]
  validations:
    - message: an agent's Events must name unmoor as their source, so that no diagnosis uses them
      expression: "object.?source.?component.orValue('') == 'unmoor'"
---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unmoor-taints
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  matchConstraints:
    resourceRules: [{"apiGroups":[""],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["nodes"]}]
  matchConditions:
    - name: is-unmoor
      expression: request.userInfo.username in ["system:serviceaccount:unmoor:unmoor-controller"]
  validations:
    - message: the controller may change nothing of a node but its own taints and label, and add out-of-service only with a fence check
      expression: "[object, oldObject].all(o, o.metadata.?labels.orValue({}).all(k, k == 'unmoor.io/restaging' || object.metadata.?labels[?k] == oldObject.metadata.?labels[?k])) && object.metadata.?annotations == oldObject.metadata.?annotations && object.metadata.?finalizers == oldObject.metadata.?finalizers && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences && object.spec.?providerID == oldObject.spec.?providerID && object.spec.?podCIDRs == oldObject.spec.?podCIDRs && object.spec.?unschedulable == oldObject.spec.?unschedulable && object.spec.?taints.orValue([]).all(t, t in oldObject.spec.?taints.orValue([]) || t.key == 'node.kubernetes.io/out-of-service' && t.?value.orValue('') == 'unmoor' && false || t.key.startsWith('unmoor.io/restage-') && t.effect == 'NoSchedule' && false) && oldObject.spec.?taints.orValue([]).all(t, t in object.spec.?taints.orValue([]) || t.key == 'node.kubernetes.io/out-of-service' && t.?value.orValue('') == 'unmoor' || t.key.startsWith('unmoor.io/restage-'))"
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
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unmoor-locks
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  policyName: unmoor-locks
  validationActions: [Deny]
---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unmoor-incidents
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  policyName: unmoor-incidents
  validationActions: [Deny]
---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unmoor-events
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  policyName: unmoor-events
  validationActions: [Deny]
---
# Source: unmoor/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unmoor-taints
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kubectl
spec:
  policyName: unmoor-taints
  validationActions: [Deny]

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
