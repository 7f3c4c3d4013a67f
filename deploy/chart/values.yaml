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
  # Go back to the old revision if the new one has failed by then, as by crashing. One that is still starting is left
  # to finish. Turn it off if old code must never see new data.
  rollback: true
  # The controller may start privileged helper pods, as fix does. Without them it evicts no pod from a
  # dead mount, attaches no absent disk again, releases no dangling one, and leaves its taint on a node that is back.
  helperPods: true
  # The directory on each node that takes stray files.
  quarantine: /var/lib/unmoor/quarantine

breaker:
  # How often one workload may be given one repair within an hour.
  maxRepeats: 3
  # How many repairs the controller, or one agent, may begin in a minute, after the first ten.
  repairsPerMinute: 3
  # Healing stops while more than one node, and more than this share of them, look lost.
  maxLostPercent: 20

# How long a state must last to count as stuck.
stuckAfter: 30s
# How long a resolved incident stays.
keepIncidents: 24h
# The text of a file of your own signatures and advice, as in docs/rules.md. Use --set-file.
rules: ""

fence:
  # The https address that says whether a machine is off. Without it, no node is ever failed over.
  url: ""
  # Its CA certificates, in PEM. The image has none of its own.
  caBundle: ""

admission:
  # What the API server does about a workload that will deadlock on a PVC, or share one: Warn, Deny or Off.
  # Warn needs rbac.create. Read docs/admission.md before you turn it off and on again.
  action: Warn
  # StorageClasses whose ReadWriteOnce volumes are node-local or network filesystems, if the provisioner does not show it.
  ignoreStorageClasses: []

rbac:
  # The roles, and the admission policies that narrow them.
  create: true
serviceAccount:
  # Otherwise, make RELEASE-controller and RELEASE-agent yourself.
  create: true

controller:
  # One leads. The other takes over when the first's node is the one that is lost. Set 1 if only one node takes pods.
  replicas: 2
  # Memory grows with the cluster, for each replica: see docs/development/benchmarks.md.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  priorityClassName: ""

agent:
  enabled: true
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - operator: Exists
  priorityClassName: ""
