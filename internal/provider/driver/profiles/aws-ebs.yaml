title: Amazon EBS
names:
  own: [ebs.csi.aws.com, ebs.csi.eks.amazonaws.com]
  migrated: [awsElasticBlockStore, kubernetes.io/aws-ebs]
kind: disk
zonal: true
scheme: aws
identity: handle
errors:
  # It names only the instance that wants the disk.
  held: ['\bVolumeInUse\b']
  batched:
    - '\bInvalidInstanceID\.NotFound\b(?:\W+The instance IDs? \\?["'']([^"'']*?)\\?["''] do(?:es)? not exist)?'
habits:
  leavesHeldDisks: true
  attachesOnce: true
  trustsCloud: true
logs:
  node: [{selector: app=ebs-csi-node, container: ebs-plugin}]
  controller: [{selector: app=ebs-csi-controller, container: ebs-plugin}]
basis:
  read:
    - repository: kubernetes-sigs/aws-ebs-csi-driver
      commit: 429e202e
      files: [pkg/cloud/cloud.go, pkg/driver/controller.go, docs/node-local-volumes.md, deploy/kubernetes/base]
  run: A test driver with its name and errors, on a real kubelet
  unverified:
    - EKS Auto Mode's driver, ebs.csi.eks.amazonaws.com, is taken to behave alike. Its source was not read.
