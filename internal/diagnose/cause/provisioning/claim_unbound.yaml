version: 1
patterns:
  provisionerSays: '{{provisionWords}}|\bprovision(?:ing)? ("|volume|for claim)|error syncing claim|rpc error'
causes:
  - id: claim-unbound
    title: the PVC has no volume
    inDriverLog: true
    why: >-
      A pod cannot start until each of its PVCs exists and is bound. That takes a StorageClass whose provisioner works,
      or a free PersistentVolume that matches in class, size and access mode. Kubernetes keeps trying.
    advice:
      - text: "The PVC's events say what it waits for. Check that its class exists, or that there is a default:"
        commands:
          - kubectl -n {namespace} describe pvc {pvc}
          - kubectl get storageclass
      - text: >-
          If provisioning fails, the provisioner's log has the whole error. Correct the StorageClass's parameters or the
          driver's credentials. Provisioning is retried by itself.
    avoid: Deleting a Released volume, or clearing its claimRef so that it binds, before you know whose data it holds.
    stage: schedule
signatures:
  - cause: claim-unbound
    pattern: 'persistentvolumeclaims "(?P<pvc>[^\s"]+)" is forbidden: exceeded quota'
    summary: PVC {pvc} cannot be created, because its namespace's ResourceQuota is used up
    advice:
      - text: "Raise the ResourceQuota, ask for less, or delete the PVCs whose data nobody needs:"
        commands: ["kubectl -n {namespace} describe resourcequota"]
  - cause: claim-unbound
    pattern: 'PVC \S+/(?P<pvc>\S+) was not created for pod \S+ \(pod is not owner\)'
    summary: "{pod} needs an ephemeral volume, and PVC {pvc} has taken its name"
    stage: mount
    advice:
      - text: >-
          An ephemeral volume's PVC is named after its pod and volume. If this one is an earlier pod's, it goes once
          that pod has gone. Otherwise rename the volume:
        commands: ["kubectl -n {namespace} describe pvc {pvc}"]
advice:
  - causes: [claim-unbound]
    when: selfLink was empty
    summary: a PVC has no volume, because its provisioner is too old for this Kubernetes
    advice:
      - text: >-
          Upgrade the provisioner's image: it needs selfLink, which Kubernetes dropped in 1.20. For
          nfs-client-provisioner, that means nfs-subdir-external-provisioner 4.0 or later. RemoveSelfLink=false works
          only up to 1.23.
  - causes: [claim-unbound]
    when: 'storageclass(?:es)?(?:\.storage\.k8s\.io)? "(?P<class>[^\s"]+)" not found|no such StorageClass'
    summary: a PVC asks for the StorageClass {class}, which does not exist
    advice:
      - text: "Create a StorageClass named {class}, and the PVC binds by itself. To see those that exist:"
        commands: ["kubectl get storageclass"]
      - text: >-
          Or set storageClassName to one of those, in the manifest or the chart's values. The field cannot be edited, so
          delete the Pending PVC, which holds no data, and create it again.
  - causes: [claim-unbound]
    when:
      - 'MULTI_NODE_\w+|access ?modes?\b.{0,80}(?:not supported|unsupported|invalid|only)|only supports? ReadWriteOnce'
      - '(?:unsupported|invalid|not support\w*) (?:\w+ )?access ?mode'
      - 'multi.?(?:node|writer|attach).{0,60}(?:support|block)'
      - 'volume ?capabilit(?:y|ies).{0,60}(?:not supported|invalid)|(?:invalid|unsupported) volume ?capabilit'
    without: 'block (?:volume|mode)s? (?:capability |is |are )?not supported'
    summary: a PVC has no volume, because its driver does not offer the access mode that it asks for
    advice:
      - text: >-
          A disk is mounted on one node at a time. Set accessModes to ReadWriteOnce, in the manifest or the chart's
          values. The field cannot be edited, so delete the Pending PVC, which holds no data, and create it again.
      - text: >-
          If pods on several nodes must share the files, use the class of a shared filesystem, such as NFS or CephFS:
        commands: ["kubectl get storageclass"]
  - causes: [claim-unbound]
    when: 'block (?:volume|mode)s? (?:capability |is |are )?not supported|does not support block'
    summary: a PVC has no volume, because its driver offers no raw block volumes
    advice:
      - text: "Create the PVC again with volumeMode: Filesystem, or with the class of a driver that makes disks."
  - causes: [claim-unbound]
    when:
      - 'quota'
      - '(?:Volume|Size|Storage|Resource)\w{0,12}LimitExceeded'
      - 'maximum number of volumes'
      - 'limit (?:\w+ )?(?:reached|exceeded)'
    without: rate limit|RequestLimit
    with: '{{provisionerSays}}'
    summary: a PVC has no volume, because a quota is used up
    advice:
      - text: >-
          Raise the quota that the error names, at the provider, or ask for a smaller volume or another type of disk.
          Provisioning is retried by itself.
      - text: >-
          Unused disks count too. Released PVs keep theirs, even if you delete the PV. Once you know that nobody needs
          the data, delete the disk at the provider:
        commands: ["kubectl get pv | grep Released"]
  - causes: [claim-unbound]
    when: 'DataSource|data source|content source|snapshot|\bclon(?:e|ing)\b|populator'
    with: '{{provisionerSays}}'
    summary: a PVC has no volume, because the snapshot or PVC that it is to be filled from cannot be used
    advice:
      - text: "The source must exist in the PVC's namespace, and be ready to use (a snapshot) or Bound (a PVC):"
        commands: ["kubectl -n {namespace} get volumesnapshots,pvc"]
      - text: >-
          Ask for at least the source's size, with the same volumeMode and a class of the same driver. A snapshot also
          needs the snapshot controller and its CRDs, and any other kind of source needs its populator.
    avoid: Removing dataSource so that the PVC binds. The application then starts on an empty volume.
  - causes: [claim-unbound]
    when: 'selector (?:is )?not supported|not support\w* (?:\w+ )?selector'
    summary: a PVC has no volume, because a provisioner cannot serve a PVC that has a selector
    advice:
      - text: >-
          To have a volume made, create the PVC again without spec.selector. To bind a PV that exists, give that PV the
          selector's labels and the PVC's storageClassName, which may be "" in both.
  - causes: [claim-unbound]
    when: 'no node was specified|(?:selected ?node|node ?name) (?:is )?(?:not (?:set|specified)|empty|nil)'
    summary: a PVC has no volume, because its provisioner has to be told the node
    advice:
      - text: >-
          Create the StorageClass again with volumeBindingMode: WaitForFirstConsumer, which leaves its volumes alone.
          Place the pod with a nodeSelector, since nodeName skips the scheduler.
  - causes: [claim-unbound]
    when: 'topolog|accessibility requirements|no (?:available |valid )?zones?\b|zones? (?:\S+ )?(?:is|does) not'
    with: '{{provisionerSays}}'
    summary: a PVC has no volume, because its driver and the nodes do not agree on a zone
    advice:
      - text: >-
          Check that the driver's node plugin runs on the pod's node and has registered its topology keys, and that the
          nodes have those labels. Restart the plugin after a label changes:
        commands: ["kubectl get csinodes -o yaml", "kubectl get nodes --show-labels"]
      - text: >-
          Make the StorageClass's allowedTopologies or zone name a place that has nodes, and use volumeBindingMode:
          WaitForFirstConsumer.
  - causes: [claim-unbound]
    when: 'is forbidden: User "system:serviceaccount|cannot (?:get|list|watch|create|update|patch) resource'
    summary: a PVC has no volume, because its provisioner lacks an RBAC permission
    advice:
      - text: >-
          Grant the provisioner's ServiceAccount the verb and resource that the error names. Apply the RBAC of the
          release that you run, and check that its bindings name the namespace that the provisioner is in.
  - causes: [claim-unbound]
    when: 'secrets? "(?P<name>[^\s"]+)" not found|(?:error getting|failed to get) secret (?P<name>[\w.-]+)'
    summary: a PVC has no volume, because the Secret {name} that its StorageClass names cannot be read
    advice:
      - text: "Create the Secret in the namespace that the StorageClass's parameters name, or correct those parameters:"
        commands: ["kubectl get secrets -A | grep {name}", "kubectl describe storageclass {class}"]
  - causes: [claim-unbound]
    when: '(?:mkdir|make subdirectory|create directory).*(?:permission denied|read-only file system|not permitted)'
    summary: a PVC has no volume, because its provisioner may not make a directory for it
    advice:
      - text: >-
          Make the base directory writable for the provisioner. On NFS, export it rw with no_root_squash, or chown it on
          the server to the user that root is mapped to. On a node, choose a path that is not on a read-only filesystem.
  - causes: [claim-unbound]
    when:
      - '(?:invalid|unknown|unsupported|unrecognized|missing|required) (?:\w+ )?(?:parameter|option|fstype)'
      - 'is a required parameter|parameter \S+ (?:is )?(?:invalid|required|missing|not)'
    summary: a PVC has no volume, because its driver rejects the StorageClass's parameters
    advice:
      - text: >-
          Correct the parameter that the error names, by the manual of the driver's version. Parameters cannot be
          edited, so delete the StorageClass and create it again, which leaves its volumes alone:
        commands: ["kubectl get storageclass {class} -o yaml"]
  - causes: [claim-unbound]
    when:
      - 'code = OutOfRange'
      - '(?:size|capacity).{0,60}(?:too (?:small|large)|minimum|maximum|at least|multiple of|must be)'
    summary: a PVC has no volume, because its driver does not offer that size
    advice:
      - text: >-
          Ask for a size within the limits that the error gives, with a unit such as Gi. Delete the Pending PVC, which
          holds no data, and create it again.
  - causes: [claim-unbound]
    when: 'already bound to a different claim'
    summary: a PVC asks for a PV that belongs to another PVC
    advice:
      - text: "See whose the PV is. A PV binds to one PVC, so two that share storage need a PV each:"
        commands: ["kubectl get pv"]
      - text: "If it is Released and its data is meant for this PVC, bind the two:"
        commands: ["unmoor rescue pv/{pv} --to {namespace}/{pvc}"]
  - causes: [claim-unbound]
    when: 'VolumeMismatch|Cannot bind to requested volume|and asks for PV'
    advice:
      - text: >-
          Make the PVC agree with the PV that it names: the same storageClassName ("" if the PV has none, or else the
          default class is filled in), the same volumeMode, access modes that the PV lists, and no greater size.
        commands: ["kubectl get pv", "kubectl -n {namespace} describe pvc {pvc}"]
  - causes: [claim-unbound]
    when: '(?:failed to get|error getting|not initialized?) (?:\w+ ){0,2}Cloud ?Provider'
    summary: a PVC has no volume, because its StorageClass names a built-in plugin that has no cloud provider
    advice:
      - text: >-
          Install the cloud's CSI driver, and use a StorageClass that names it as provisioner. Only an old cluster can
          still use the built-in plugin, with --cloud-provider set on kube-controller-manager and every kubelet.
  - causes: [claim-unbound]
    when: 'no volume plugin matched|cannot find provisioner|kubernetes\.io/no-provisioner'
    summary: a PVC has no volume, because nothing in this cluster provisions for its StorageClass
    advice:
      - text: >-
          With kubernetes.io/no-provisioner, create a PV of that class yourself, and set volumeBindingMode:
          WaitForFirstConsumer. Any other kubernetes.io/ name is a built-in plugin: install its CSI driver, and use a
          class that names the driver.
        commands: ["kubectl get storageclass"]
  - causes: [claim-unbound]
    when: 'no storage class is set|with class \(none\)|STORAGECLASS .* Pending (?:<unset> )?\d+[smhd]'
    advice:
      - text: >-
          The PVC names no StorageClass. Set storageClassName, or make a class the default. If there is no class, first
          install a provisioner: your cloud's CSI driver, or local-path-provisioner for a small cluster.
        commands:
          - kubectl get storageclass
          - kubectl annotate storageclass CLASS storageclass.kubernetes.io/is-default-class=true
      - text: >-
          Or create a PV for it, with no class, the same access mode and at least its size. Before Kubernetes 1.26, a
          PVC has to be created again to get a new default.
  - causes: [claim-unbound]
    when: |-
      (?:provision|CreateVolume).*(?:DeadlineExceeded|deadline exceeded|timed? ?out|connection refused|
      no such host)
    summary: a PVC has no volume, because its driver gets no answer from the storage
    advice:
      - text: >-
          Check the address in the StorageClass or the driver's settings, and that the controller's pod can resolve and
          reach it: DNS, firewall, proxy and NetworkPolicy. Its log has the call that hangs, or the credentials it
          lacks:
        commands: ["kubectl get pods -A -o wide | grep -iE 'csi|provisioner'"]
      - text: If the storage is only slow, raise the --timeout of the csi-provisioner container.
  - causes: [claim-unbound]
    when: 'external provisioner [''"](?P<provisioner>[^\s''"]+)'
    without: '{{provisionerSays}}'
    advice:
      - text: >-
          Nothing has answered for {provisioner}. Install that driver if it is missing. If its controller is there, see
          why it is not Running, and read the log of its provisioner container:
        commands: ["kubectl get csidrivers", "kubectl get pods -A -o wide | grep -iE 'csi|provisioner'"]
      - text: >-
          If it runs, check that it calls itself exactly what the StorageClass's provisioner field says, and that its
          RBAC lets it take its leader election lease. An image that logs "selfLink was empty" needs an upgrade.
  - causes: [claim-unbound]
    when: 'without the scheduler|error processing PVC \S+ PVC is not bound|has non-bound phase'
    advice:
      - text: >-
          The pod names its node with nodeName, which skips the scheduler, and under WaitForFirstConsumer only the
          scheduler has a volume made. Use a nodeSelector on kubernetes.io/hostname in its place.
      - text: "If that is not it, the PVC's events have the reason:"
        commands: ["kubectl -n {namespace} describe pvc {pvc}"]
  - causes: [claim-unbound]
    when: 'binding volumes: (?:context deadline|timed out)'
    without: '{{provisionerSays}}'
    advice:
      - text: >-
          The scheduler chose a node, and no volume was made in time. Check that the class's CSI driver is installed,
          that its controller runs and has its credentials, and what the PVC's events say:
        commands: ["kubectl get csidrivers", "kubectl -n {namespace} describe pvc {pvc}"]
  - causes: [claim-unbound]
    when: find available persistent volumes to bind|VolumeBindingNoMatch
    summary: "{pod} cannot be scheduled, because no free PV fits its PVC on a node that it may use"
    advice:
      - text: >-
          Create a PV for each waiting PVC, with the same storageClassName, access mode and volumeMode, and at least its
          size. Its nodeAffinity must name a node that the pod may run on. A Released PV is not free:
        commands: ["kubectl get pv", "kubectl -n {namespace} get pvc"]
      - text: >-
          Or use a StorageClass that has a provisioner. If this one has, check that its allowedTopologies include the
          pod's nodes.
  - causes: [claim-unbound]
    when: 'persistentvolumeclaims? "(?P<pvc>[^\s"]+)" not found'
    summary: "{pod} names PVC {pvc}, which does not exist"
    advice:
      - text: >-
          Create the PVC in the pod's own namespace, or correct claimName (existingClaim in many charts). If it once
          held data, do not create it empty: rescue finds its Released PV, and binds it again.
        commands:
          - kubectl -n {namespace} describe pvc {pvc}
          - kubectl get pvc -A | grep {pvc}
          - unmoor rescue -n {namespace} pvc/{pvc} --dry-run
  - causes: [claim-unbound]
    when: 'unbound (?:immediate )?PersistentVolumeClaims|PersistentVolumeClaim (?:"\S+" )?is not bound|\bPending\b'
    without: '{{provisionerSays}}'
    advice:
      - text: "The PVC's own events give the reason. Read them, and list the StorageClasses:"
        commands: ["kubectl -n {namespace} describe pvc {pvc}", "kubectl get storageclass"]
      - text: >-
          Most often the cluster has no default StorageClass, or none of the name that the PVC gives. Set
          storageClassName to one that exists, or install a provisioner or CSI driver and make its class the default.
      - text: >-
          Without a provisioner, create a PV for each PVC, with the same storageClassName and access mode and at least
          its size. A PV that is Bound or Released is not free.
