title: NFS
names:
  own: [nfs.csi.k8s.io]
  inTree: [nfs]
kind: share
skipsAttach: true
logs:
  node: [{selector: app=csi-nfs-node, container: nfs}]
  controller: [{selector: app=csi-nfs-controller, container: nfs}]
basis:
  read:
    - repository: kubernetes-csi/csi-driver-nfs
      commit: 'd3b27c00'
      files: [deploy]
  run: The kernel's NFS client and server, without the driver
