title: Ceph RBD
names:
  own: [rbd.csi.ceph.com]
  prefixed: true
  inTree: [rbd, kubernetes.io/rbd]
kind: disk
errors:
  # Only Ceph knows which client it is.
  heldAtStaging: ['rbd image \S+ is still being used', 'image \S+ is locked by other nodes']
layout:
  stagesUnderHandle: true
  unstageFile: image-meta.json
logs:
  node:
    - {selector: 'app={driver}-nodeplugin', container: csi-rbdplugin, installer: from the ceph-csi operator}
    - {selector: app=csi-rbdplugin, container: csi-rbdplugin, installer: otherwise}
  controller:
    - {selector: 'app={driver}-ctrlplugin', container: csi-rbdplugin, installer: from the ceph-csi operator}
    - {selector: app=csi-rbdplugin-provisioner, container: csi-rbdplugin, installer: otherwise}
basis:
  read:
    - repository: ceph/ceph-csi
      commit: 52fcb7b00
      files: [internal/rbd/nodeserver.go, internal/rbd/rbd_attach.go, internal/rbd/rbd_util.go, deploy/rbd/kubernetes]
  run: Its layout, with a loop device for the image
  unverified:
    - That commit is from October 2024. A later release may fence a node when it detaches.
    - The labels of the operator's pods come from users' reports. Those of the Helm chart were not checked.
