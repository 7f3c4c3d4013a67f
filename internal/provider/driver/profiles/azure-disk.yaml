title: Azure Disk
names:
  own: [disk.csi.azure.com]
  migrated: [azureDisk, kubernetes.io/azure-disk]
kind: disk
zonal: true
identity: attachment
errors:
  held:
    - could not be attached to node
    - AcquireDiskLeaseFailed|failed to acquire lease|DiskBlobAlreadyInUse
    - 'blob .{0,200}(?:active lease|already in use)'
  heldByKubernetes: [still has VolumeAttachments]
  holder:
    - 'still has VolumeAttachments on node {machine}'
    # This holds even if the words before the resource ID were cut.
    - '()(/subscriptions/[^()\s]+)(\), could not be attached)'
    - 'dangling volume \S+ attached to node {machine}'
habits:
  # It detaches the disk from any VM that has no VolumeAttachment of it, with force if need be.
  leavesHeldDisks: false
  trustsCloud: true
  # That takes --enable-list-volumes, which is off by default.
  reconciles: false
logs:
  node: [{selector: app=csi-azuredisk-node, container: azuredisk}]
  controller: [{selector: app=csi-azuredisk-controller, container: azuredisk}]
basis:
  read:
    - repository: kubernetes-sigs/azuredisk-csi-driver
      commit: d983d613b
      files:
        - pkg/azuredisk/controllerserver.go
        - pkg/azuredisk/azure_controller_common.go
        - pkg/azuredisk/azuredisk_option.go
        - deploy
  run: A test driver with its name and LUNs, which takes a held disk, on a real kubelet
  unverified:
    - Which VMs outside the cluster it can take a disk from.
    - The errors about a blob's lease are Azure's own, and are not in the driver's source.
    - Whether the controller's pods can be seen on AKS.
