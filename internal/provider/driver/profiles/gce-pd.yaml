title: GCE Persistent Disk
names:
  own: [pd.csi.storage.gke.io]
  migrated: [gcePersistentDisk, kubernetes.io/gce-pd]
kind: disk
zonal: true
scheme: gce
identity: handle
errors:
  held: ['disk resource .* is already being used by', RESOURCE_IN_USE_BY_ANOTHER_RESOURCE]
  holder: ['is already being used by {machine}']
habits:
  # A PV with force-attach is the exception, and is told by that attribute.
  leavesHeldDisks: true
  attachesOnce: true
  trustsCloud: true
  reconciles: true
  detachesByDeviceName: true
  ownBackoff: {longest: 5m, wording: due to backoff condition}
logs:
  node:
    - {selector: k8s-app=gcp-compute-persistent-disk-csi-driver, container: gce-pd-driver, installer: on GKE}
    - {selector: app=gcp-compute-persistent-disk-csi-driver, container: gce-pd-driver, installer: elsewhere}
  controller:
    - {selector: app=gcp-compute-persistent-disk-csi-driver, container: gce-pd-driver, installer: not on GKE}
basis:
  read:
    - repository: kubernetes-sigs/gcp-compute-persistent-disk-csi-driver
      commit: b560165c
      files:
        - pkg/gce-pd-csi-driver/controller.go
        - pkg/gce-pd-csi-driver/gce-pd-driver.go
        - cmd/gce-pd-csi-driver/main.go
        - deploy/kubernetes/base
  run: A test driver with its name, errors and back-off, on a real kubelet
  unverified:
    - The label of GKE's own node plugin comes from users' reports, and not from the source.
