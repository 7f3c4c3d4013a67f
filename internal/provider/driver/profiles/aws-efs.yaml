title: Amazon EFS
names:
  own: [efs.csi.aws.com]
kind: share
skipsAttach: true
logs:
  node: [{selector: app=efs-csi-node, container: efs-plugin}]
  controller: [{selector: app=efs-csi-controller, container: efs-plugin}]
basis:
  read:
    - repository: kubernetes-sigs/aws-efs-csi-driver
      commit: a4fc6760
      files: [pkg/driver/driver.go, pkg/driver/node.go, deploy/kubernetes/base]
