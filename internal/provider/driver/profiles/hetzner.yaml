title: Hetzner Cloud
names:
  own: [csi.hetzner.cloud]
kind: disk
errors:
  # Only the controller's log names the server that has it.
  held: ['publish volume: volume is (?:already )?attached']
habits:
  leavesHeldDisks: true
  attachesOnce: true
  trustsCloud: true
logs:
  node: [{selector: app=hcloud-csi, container: hcloud-csi-driver}]
  controller: [{selector: app=hcloud-csi-controller, container: hcloud-csi-driver}]
basis:
  read:
    - repository: hetznercloud/csi-driver
      commit: 53ead0b
      files: [internal/driver/controller.go, internal/volsrv/volume.go, deploy/kubernetes/hcloud-csi.yml]
