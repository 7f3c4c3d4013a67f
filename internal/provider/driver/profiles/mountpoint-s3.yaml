title: Mountpoint for S3
names:
  own: [s3.csi.aws.com]
kind: fuse
skipsAttach: true
layout:
  sourcesDir: plugins/s3.csi.aws.com/mnt
logs:
  node: [{selector: app=s3-csi-node, container: s3-plugin}]
  controller: [{selector: app=s3-csi-controller, container: s3-csi-controller}]
  daemon: a Mountpoint pod on that node, by default in the namespace mount-s3
basis:
  read:
    - repository: awslabs/mountpoint-s3-csi-driver
      commit: 57c6bed
      files: [pkg/driver/node/mounter/mounter.go, docs/LOGGING.md, charts/aws-mountpoint-s3-csi-driver]
  unverified:
    - Whether it can acknowledge a write early. It is assumed that it can.
