title: OpenStack Cinder
names:
  own: [cinder.csi.openstack.org]
  migrated: [cinder, kubernetes.io/cinder]
kind: disk
scheme: openstack
identity: handle
errors:
  held:
    - status must be '?available.{0,80}(?:in-use|attaching|reserved)
    - status must be '?available'? or downloading
    - 'Invalid volume: volume \S+ (?:is )?already attached'
    - status is in-use
  holder: ['is already attached to instances: {machine}']
  target: ['\bvolume to (\S+) compute']
habits:
  leavesHeldDisks: true
  # A volume type with multiattach lets a second instance attach, whatever the access mode. No PV shows the type.
  attachesOnce: false
  trustsCloud: true
  reconciles: true
logs:
  node: [{selector: app=csi-cinder-nodeplugin, container: cinder-csi-plugin}]
  controller: [{selector: app=csi-cinder-controllerplugin, container: cinder-csi-plugin}]
basis:
  read:
    - repository: kubernetes/cloud-provider-openstack
      commit: c453fb7c9
      files: [pkg/csi/cinder/openstack/openstack_volumes.go, pkg/csi/cinder/driver.go, manifests/cinder-csi-plugin]
  unverified:
    - The driver passes on the errors of Nova and Cinder. Their wordings come from users' reports.
    - The labels of its Helm chart's pods. Those given are from its plain manifests.
