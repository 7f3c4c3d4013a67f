title: OpenEBS Mayastor
names:
  own: [io.openebs.csi-mayastor]
kind: disk
errors:
  # The list may have several nodes, so no holder is read from it.
  held: ['is only accessible to nodes:']
logs:
  node: [{selector: app=csi-node, container: csi-node}]
  controller: [{selector: app=csi-controller, container: csi-controller}]
basis:
  read:
    - repository: openebs/mayastor-control-plane
      commit: c02e0cb7
      files: [control-plane/csi-driver/src/bin/controller/controller.rs, utils/utils-lib/src/constants.rs]
    - repository: openebs/mayastor-extensions
      commit: 5c0033a
      files: [chart/templates/mayastor/csi]
  unverified:
    - Whether every attach leaves a volume with the node that has it. It is assumed that one may not.
    - OpenEBS's older engines, cStor and Jiva, have no profile.
