title: Longhorn
names:
  own: [driver.longhorn.io]
kind: disk
variants:
  - {title: ReadWriteMany, kind: share, with: {share: 'true'}, without: {migratable: 'true'}}
errors:
  holder: ['is currently attached to different node {machine}']
logs:
  node: [{selector: app=longhorn-csi-plugin, container: longhorn-csi-plugin}]
  # The CSI calls only pass requests on to the managers.
  controller: [{selector: app=longhorn-manager, container: longhorn-manager}]
basis:
  read:
    - repository: longhorn/longhorn-manager
      commit: 5ddaa369f
      files:
        - csi/controller_server.go
        - csi/node_server.go
        - csi/deployment.go
        - controller/volume_attachment_controller.go
  unverified:
    - Whether an attach can take a volume from a node that has it for another purpose. It is assumed that it can.
    - The name of the manager's container, which is set in another repository.
