title: SMB
names:
  own: [smb.csi.k8s.io]
kind: share
skipsAttach: true
logs:
  node: [{selector: app=csi-smb-node, container: smb}]
  controller: [{selector: app=csi-smb-controller, container: smb}]
basis:
  read:
    - repository: kubernetes-csi/csi-driver-smb
      commit: '95c696805'
      files: [deploy]
