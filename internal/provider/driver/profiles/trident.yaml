title: NetApp Trident
names:
  own: [csi.trident.netapp.io]
# iSCSI, NVMe or Fibre Channel.
kind: disk
variants:
  # These get VolumeAttachments too.
  - {title: NFS or SMB, kind: share, with: {protocol: file}}
logs:
  node: [{selector: app=node.csi.trident.netapp.io, container: trident-main}]
  controller: [{selector: app=controller.csi.trident.netapp.io, container: trident-main}]
basis:
  read:
    - repository: NetApp/trident
      commit: 71dd7161
      files: [frontend/csi/controller_server.go, frontend/csi/plugin.go, cli/k8s_client/yaml_factory.go]
  unverified:
    - What an attach does while another node has the LUN, which is up to each backend. It is assumed to go ahead.
    - It lists the nodes of its volumes for the attacher. Whether that shows a LUN that the array has unmapped.
