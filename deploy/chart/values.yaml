image:
  # make image writes this one.
  repository: localhost/unmoor
  tag: dev
  pullPolicy: IfNotPresent
  pullSecrets: []

heal:
  # The risks that may be taken unasked: safe, disruptive, lossy. With none, unmoor only observes.
  allow: []
  # Heal only in the namespaces with these labels, written as for kubectl -l.
  namespaceSelector: ""
  # How long a workload is given to come back.
  timeout: 5m

# How long a state must last to count as stuck.
stuckAfter: 30s
# How long a resolved incident stays.
keepIncidents: 24h

fence:
  # The https address that says whether a machine is off. Without it, no node is ever failed over.
  url: ""
  # The certificates, in PEM, that vouch for it. Without any, the image's own are used.
  caBundle: ""

rbac:
  create: true
serviceAccount:
  create: true

controller:
  replicas: 1
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  # It has to leave a lost node sooner than the pods that it is to rescue.
  tolerations:
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  priorityClassName: ""

agent:
  enabled: true
  quarantine: /var/lib/unmoor/quarantine
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - operator: Exists
  priorityClassName: ""
