title: Azure File
names:
  own: [file.csi.azure.com]
  migrated: [azureFile, kubernetes.io/azure-file]
kind: share
skipsAttach: true
logs:
  node: [{selector: app=csi-azurefile-node, container: azurefile}]
  controller: [{selector: app=csi-azurefile-controller, container: azurefile}]
basis:
  read:
    - repository: kubernetes-sigs/azurefile-csi-driver
      commit: 7b5ae18e7
      files: [pkg/azurefile/nodeserver.go, deploy]
  unverified:
    - A volume with an fsType of ext4 or xfs is a disk image on a share. It is treated as a share.
    - Whether the controller's pods can be seen on AKS.
