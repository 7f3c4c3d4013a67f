title: Cloud Storage FUSE
names:
  own: [gcsfuse.csi.storage.gke.io]
kind: fuse
skipsAttach: true
logs:
  node: [{selector: k8s-app=gcs-fuse-csi-driver, container: gcs-fuse-csi-driver}]
  daemon: the container gke-gcsfuse-sidecar of the workload's own pod
basis:
  read:
    - repository: GoogleCloudPlatform/gcs-fuse-csi-driver
      commit: 5fcdc04a
      files: [pkg/csi_driver/node.go, pkg/webhook/sidecar_spec.go, deploy/base]
  unverified:
    - Whether it can acknowledge a write early. Its mounts have the bare type fuse, so it is assumed that it can.
