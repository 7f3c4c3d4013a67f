title: vSphere
names:
  own: [csi.vsphere.vmware.com]
  migrated: [vsphereVolume, kubernetes.io/vsphere-volume]
kind: disk
variants:
  - {title: file volume, kind: share, handlePrefix: 'file:'}
scheme: vsphere
identity: attachment
errors:
  marks:
    - Failed to add disk '?scsi\d
    - 'failed to attach disk: "(?P<handle>[0-9a-f-]{36})" with node'
    - \bCns\w*Fault|\bCNS(?::| volume)|ServerFaultCode|\bvim\.fault\.|\bvmodl\.|VirtualCenter|\bvCenter\b|vsphere-csi
    - \.vmdk\b
    - VirtualMachine for node|\bdatastores?\b.{0,60}(?:storage ?policy|kubernetes cluster|file volume)|shared datastores
    - CSINodeTopology
    - '\bdisk: 6000c29'
  # None names the VM that has the disk.
  held:
    - '\bResourceInUse\b'
    - The resource 'volume' is in use
    - Failed to lock the file|since it is locked
habits:
  leavesHeldDisks: true
  attachesOnce: true
  trustsCloud: true
logs:
  node: [{selector: app=vsphere-csi-node, container: vsphere-csi-node}]
  controller: [{selector: app=vsphere-csi-controller, container: vsphere-csi-controller}]
basis:
  read:
    - repository: kubernetes-sigs/vsphere-csi-driver
      commit: bf8090256
      files:
        - pkg/csi/service/vanilla/controller.go
        - pkg/common/cns-lib/volume/manager.go
        - manifests/vanilla
        - pkg/csi/service/osutils/linux_os_utils.go
        - docs/book/known_issues.md
  unverified:
    - Its attacher reconciles only with the feature list-volumes, which depends on the release. That is not counted on.
    - The errors about a locked file are vCenter's own, and are not in the driver's source.
    - Its advice rests on its guides and on users' reports, and was not tried against vCenter.
rules:
  signatures:
    - cause: machine-not-found
      pattern:
        - failed to find VirtualMachine for node|virtual machine wasn't found|Empty List of Node VMs|\bNo VM found\b
        - |-
          failed to (?:get shared datastores|retrieve topology information for Node|get node ?VM)
          .{0,200}(?:node wasn't found|VM not found)
        - vim\.VirtualMachine:vm-\d+'? has already been deleted
      without: \bdetach|Unpublish|unregister
      stage: attach
      summary: the vSphere driver cannot find the VM of {node} in vCenter
      advice:
        - text: >-
            Check that every Node has a providerID, which the vSphere cloud provider (CPI) sets when the kubelet runs
            with --cloud-provider=external. It and the CSINode's ID must be the VM's UUID. Delete any Node whose VM is
            gone.
          commands:
            - kubectl get nodes -o custom-columns=NAME:.metadata.name,ID:.spec.providerID
            - kubectl get csinode {node} -o jsonpath='{.spec.drivers[*].nodeID}'
        - text: >-
            Check that datacenters in csi-vsphere.conf has the VM's, and that the vCenter user can see the VM. Then
            restart the controller, which remembers the VMs that it found:
          commands:
            - kubectl -n vmware-system-csi rollout restart deployment vsphere-csi-controller
    - cause: access-denied
      pattern:
        - 'ServerFaultCode: (?:Cannot complete login|The session is not authenticated|NotAuthenticated)'
        - Cannot complete login due to an incorrect user name
      without: level.{0,3}(?:info|debug)|\bINFO\b
      summary: vCenter does not accept the vSphere driver's login
      advice:
        - text: >-
            Correct user and password in the Secret vsphere-config-secret. The user needs its domain, as in
            name@vsphere.local, a backslash or quote must be escaped, and the account may have expired or been locked.
        - text: 'Then restart the controller, which also fixes a session that has expired:'
          commands:
            - kubectl -n vmware-system-csi rollout restart deployment vsphere-csi-controller
    - cause: driver-unavailable
      pattern: no matches for kind \\?"CSINodeTopology|timed out while waiting for topology labels to be updated
      summary: the vSphere node plugin cannot register, because the driver's controller is not working
      advice:
        - text: >-
            Fix the controller first: its syncer creates and fills in CSINodeTopology. If it is Pending, fit its
            nodeSelector, tolerations and replicas to your control plane nodes. If it crashes, its log says why, most
            often csi-vsphere.conf or the way to vCenter.
          commands:
            - kubectl -n vmware-system-csi get pods -l app=vsphere-csi-controller
            - kubectl -n vmware-system-csi logs -l app=vsphere-csi-controller -c vsphere-csi-controller --tail=50
        - text: >-
            Check that the vSphere cloud provider (CPI) has given each Node a providerID, and then restart the node
            plugins.
    - cause: driver-unavailable
      pattern: failed to (?:init controller|run the driver|get vCenterInstance|connect to VirtualCenter host)
      with: vCenter|VirtualCenter|vsphere|/sdk\b|TraceId|service/driver\.go
      without: Cannot complete login|not authenticated|failed to provision|AttachVolume
      summary: the vSphere driver cannot start, or cannot reach vCenter
      advice:
        - text: >-
            Check csi-vsphere.conf in the Secret vsphere-config-secret: the vCenter's name and port, user, datacenters
            and a cluster-id. For a certificate error, set ca-file or thumbprint.
        - text: >-
            Check that the controller's pod can resolve the vCenter's name and reach its port 443, and that vCenter is
            6.7 U3 or later. Then restart it:
          commands:
            - kubectl -n vmware-system-csi rollout restart deployment vsphere-csi-controller
    - cause: volume-not-found
      pattern: CnsNotRegisteredFault|not registered as (?:a )?CNS volume|Failed to retrieve datastore for vol
      with: \battach|AttachVolume|ControllerPublish
      without: \bdetach|Unpublish
      stage: attach
      summary: vCenter has lost track of the disk of {volume}
    - cause: resize-failed
      pattern: The disk extend operation failed|cannot be performed on partial chains
      summary: vSphere cannot extend the disk of {volume}
  advice:
    - causes: [access-denied]
      advice:
        - text: >-
            Give the driver's vCenter user its roles: Datastore > Low level file operations on every shared datastore
            that it can see, Add existing disk and Add or remove device on the nodes' VMs, Cns > Searchable and
            Profile-driven storage view on the vCenter, and read-only on the hosts and datacenter.
    - causes: [claim-unbound]
      when: to create file volume|file volume provisioning|vSAN file|MULTI_NODE|file services?
      summary: the PVC asks for ReadWriteMany, which on vSphere needs vSAN File Service
      advice:
        - text: 'If one node is enough, create the PVC again with accessModes: [ReadWriteOnce].'
        - text: >-
            Otherwise turn on File Service for the vSAN cluster, on vSphere 7 or later, and give the driver's user Host
            > Configuration > Storage partition configuration there. Without vSAN, use an NFS driver.
    - causes: [claim-unbound]
      when: datastore|storage ?policy
      summary: the vSphere driver finds no datastore that it may use for the PVC
      advice:
        - text: >-
            Check the StorageClass: storagepolicyname must be spelled as in vCenter, and datastoreurl is the
            ds:///vmfs/volumes/ID/ address, with its last slash. The datastore must match the policy and have room.
        - text: >-
            The datastore must be shared: mounted on the ESXi host of every node's VM, the control plane's too, or of
            every node in the zone. Hosts' local datastores need topology set up.
        - text: >-
            Check that the driver's vCenter user has rights on that datastore, and that each Node's providerID names a
            VM that exists.
    - causes: [volume-not-found]
      advice:
        - text: >-
            Look for the disk among the cluster's Container Volumes in vCenter, and for its VMDK in the datastore's fcd
            directory. A Storage vMotion may have moved it, and deleting a VM deletes the disks attached to it.
          commands:
            - govc disk.ls -l -ds DATASTORE
        - text: >-
            If the VMDK is there, vCenter's catalog is out of step. Reconcile the datastore's inventory, and restart the
            controller so that its syncer registers the volume again. If it is not, restore a backup.
          commands:
            - govc disk.ls -R -ds DATASTORE
            - kubectl -n vmware-system-csi rollout restart deployment vsphere-csi-controller
    - causes: [resize-failed, deletion-blocked]
      when: snapshot|partial chains|is in use|InvalidState
      advice:
        - text: >-
            Delete the volume's snapshots, once no backup needs them. vSphere neither expands nor deletes a disk that
            has any, and a backup tool's, or those of the node's VM, do not show in Kubernetes.
          commands:
            - kubectl get volumesnapshots -A
            - govc disk.snapshot.ls -ds DATASTORE {handle}
        - text: If it has none, a VM still has the disk. Stop its pod, and let Kubernetes detach it.
      avoid: >-
        Deleting snapshot files from the datastore by hand. The disk's newest data is in them. If the PVC was deleted by
        mistake, run unmoor rescue before anything else.
    - causes: [volume-error]
      when: Failed to add disk '?scsi
      summary: vCenter cannot add the disk of {volume} to the VM, and its own task has the reason
      advice:
        - text: >-
            Read the failed task in vCenter. Most often the file is locked, because another node's VM or a backup proxy
            still has the disk. Once nothing there has it mounted, remove it from that VM, and keep its files.
        - text: If the task says that the file is missing or damaged, restore the disk from a backup.
      avoid: Ticking "Delete files from datastore" when you remove the disk from a VM.
    - causes: [volume-error, claim-unbound]
      when:
        - VSLM task failed|InvalidState|NotSupported|not supported on the object
        - Failed to (?:attach|create) (?:cns )?(?:disk|volume)|SOAP
      summary: vCenter refuses the operation on {volume}, and its own task has the reason
      advice:
        - text: >-
            Read the failed task in vCenter. If a backup tool has turned on Changed Block Tracking for the disk, the VM
            needs it too: set ctkEnabled=TRUE on all the nodes' VMs, or on none.
        - text: >-
            Check that the VM has hardware version 15 or later, disk.EnableUUID=TRUE and a Paravirtual SCSI controller,
            and that every ESXi host that mounts the datastore runs 6.7 U3 or later.
          commands:
            - govc vm.info -e {node} | grep -iE 'EnableUUID|ctkEnabled'
        - text: >-
            Check that the VM's host can reach the datastore, and rescan its storage. A snapshot of the VM can be in the
            way too.
    - causes: [attach-limit]
      advice:
        - text: >-
            Add a VMware Paravirtual SCSI controller to the VM and to its template. The driver attaches only to those,
            each takes 15 disks, and a VM can have four.
          commands:
            - govc device.scsi.add -vm {node} -type pvscsi
        - text: >-
            Set MAX_VOLUMES_PER_NODE on the node plugin to what the VMs can take, 59 at most, so that the scheduler
            knows.
    - causes: [device-path-mismatch]
      advice:
        - text: >-
            Set disk.EnableUUID=TRUE on the node's VM, and on its template. Without it the guest sees no disk's UUID.
            Drain the node and power the VM off first.
          commands:
            - govc vm.change -vm {node} -e disk.EnableUUID=TRUE
        - text: >-
            If it is set, see whether vCenter shows the disk on this VM. If so, look for its wwn link on the node. If no
            VM has it, its VolumeAttachment is stale: delete that one, and Kubernetes attaches the disk again.
          commands:
            - ls -l /dev/disk/by-id/
            - kubectl get volumeattachments | grep {pv}
    - causes: [driver-unavailable, claim-unbound]
      when:
        - registered CSI drivers|waiting for a volume to be created|does not contain driver|NodeID annotation
        - external-attacher
      advice:
        - text: >-
            See that the controller runs, and that the node plugin runs on {node}. The plugin cannot register until the
            controller works, and the vSphere cloud provider (CPI) has set the Node's providerID.
          commands:
            - kubectl get pods -A -l 'app in (vsphere-csi-node,vsphere-csi-controller)' -o wide
        - text: If the kubelet's directory is not /var/lib/kubelet, change the DaemonSet's paths to match.
