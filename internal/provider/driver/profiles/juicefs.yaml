title: JuiceFS
names:
  own: [csi.juicefs.com]
kind: fuse
skipsAttach: true
habits:
  # With the option writeback.
  cachesWrites: fuse.juicefs
logs:
  node: [{selector: app=juicefs-csi-node, container: juicefs-plugin}]
  controller: [{selector: app=juicefs-csi-controller, container: juicefs-plugin}]
  daemon: a mount pod on that node, labelled app.kubernetes.io/name=juicefs-mount
basis:
  read:
    - repository: juicedata/juicefs-csi-driver
      commit: 5e5a4b3b
      files: [docs/en/administration/troubleshooting.md, docs/en/administration/going-production.md, deploy/k8s.yaml]
  unverified:
    - Its mount pods have mounts of their own outside the kubelet's directory. No repair was tried with those.
