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
  # None names the VM that has the disk.
  held:
    - '\bResourceInUse\b'
    - The resource 'volume' is in use
    - Failed to add disk '?scsi|Failed to lock the file|since it is locked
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
      files: [pkg/csi/service/vanilla/controller.go, pkg/common/cns-lib/volume/manager.go, manifests/vanilla]
  unverified:
    - Its attacher reconciles only with the feature list-volumes, which depends on the release. That is not counted on.
    - The errors about a locked file are vCenter's own, and are not in the driver's source.
