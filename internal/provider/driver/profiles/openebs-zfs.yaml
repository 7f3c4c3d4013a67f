title: OpenEBS Local PV ZFS
names:
  own: [zfs.csi.openebs.io]
kind: node-local
skipsAttach: true
nodeLabels: [openebs.io/nodeid]
logs:
  node: [{selector: app=openebs-zfs-node, container: openebs-zfs-plugin}]
  controller: [{selector: app=openebs-zfs-controller, container: openebs-zfs-plugin}]
basis:
  read:
    - repository: openebs/zfs-localpv
      commit: d52f9a9
      files: [pkg/zfs/volume.go, deploy/zfs-operator.yaml]
