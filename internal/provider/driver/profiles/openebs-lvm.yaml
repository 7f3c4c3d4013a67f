title: OpenEBS Local PV LVM
names:
  own: [local.csi.openebs.io]
kind: node-local
skipsAttach: true
nodeLabels: [openebs.io/nodename]
logs:
  node: [{selector: app=openebs-lvm-node, container: openebs-lvm-plugin}]
  controller: [{selector: app=openebs-lvm-controller, container: openebs-lvm-plugin}]
basis:
  read:
    - repository: openebs/lvm-localpv
      commit: f3276f4
      files: [pkg/lvm/volume.go, deploy/lvm-operator.yaml]
