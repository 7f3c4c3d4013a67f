apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumeincidents.unmoor.io
spec:
  group: unmoor.io
  scope: Namespaced
  names: {kind: VolumeIncident, plural: volumeincidents, singular: volumeincident}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.subject.kind, priority: 1}
        - {name: Subject, type: string, jsonPath: .spec.subject.name}
        - {name: Resolved, type: string, jsonPath: '.status.conditions[?(@.type=="Resolved")].status'}
        - {name: Healing, type: string, jsonPath: '.status.conditions[?(@.type=="Healing")].reason'}
        - {name: Summary, type: string, jsonPath: .status.summary, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One trouble with a volume. It is a record, and editing it makes nothing happen.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [cause, subject, scope]
              properties:
                cause: {type: string, description: An id that "unmoor causes" explains.}
                subject:
                  description: What is stuck.
                  type: object
                  properties: {kind: {type: string}, namespace: {type: string}, name: {type: string}}
                scope:
                  description: The object whose chain is looked at, to see whether the trouble lasts.
                  type: object
                  properties: {kind: {type: string}, namespace: {type: string}, name: {type: string}}
            status:
              type: object
              properties:
                severity: {type: string}
                confidence: {type: string}
                summary: {type: string}
                why: {type: string}
                avoid: {type: string, description: The tempting fix that loses data.}
                fix: {type: string, description: "The command with which a person can repair it, or learn more."}
                evidence:
                  type: array
                  items:
                    type: object
                    properties: {source: {type: string}, text: {type: string}}
                plan:
                  type: array
                  items:
                    type: object
                    properties: {action: {type: string}, risk: {type: string}, summary: {type: string}}
                outcome:
                  description: How the last repair ended.
                  type: object
                  properties: {result: {type: string}, reason: {type: string}}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
