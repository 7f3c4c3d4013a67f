# Frozen: a VolumeIncident with every field of v1alpha1.
apiVersion: unmoor.io/v1alpha1
kind: VolumeIncident
metadata:
  name: node-lost-7f0b
  namespace: shop
  labels: {unmoor.io/open-scope: 7f0b, unmoor.io/reporter: controller, unmoor.io/keeper: controller}
spec:
  cause: node-lost
  subject: {kind: Pod, namespace: shop, name: db-0}
  scope: {kind: Node, name: a}
status:
  stuck: pod/db-0
  severity: error
  confidence: certain
  summary: node a has stopped answering, and holds the disk of shop/db-0
  why: Kubernetes cannot tell whether the node still writes.
  avoid: Forcing the pod's deletion.
  warning: Kubernetes detaches the disk by force after six minutes.
  evidence:
    - {source: node/a, text: its Lease was last renewed 2m ago}
  unseen: [the mounts of a]
  plan:
    - {action: taint-node, risk: fenced, summary: Declare a out of service.}
  fix: unmoor fix node/a --fenced a
  outcome: {result: refused, reason: the machine is not known to be off}
  conditions:
    - {type: Resolved, status: "False", reason: Stuck, message: It lasts., observedGeneration: 1, lastTransitionTime: "2026-03-11T09:00:00Z"}
    - {type: Healing, status: "False", reason: NotFenced, message: Nothing shows that it is off., observedGeneration: 1, lastTransitionTime: "2026-03-11T09:00:05Z"}
