# Version 1 of a rescue's annotations, frozen. PV pv has gone, and its Deployment is scaled to 0.
kind: PersistentVolume
metadata:
  name: pv-rescue
  labels: {unmoor.io/rescuing: "1"}
  annotations:
    unmoor.io/rescue: '{"version":1,"at":"2027-01-01T00:00:00Z","reclaimPolicy":"Delete","workloads":[{"kind":"Deployment","namespace":"shop","name":"db","replicas":1}],"with":["other"],"backupOf":{"name":"pv","uid":"pv","handle":"vol-0123456789abcdef0","pvc":{"kind":"PersistentVolumeClaim","namespace":"shop","name":"data"}}}'
    unmoor.io/rescue-pv: '{"metadata":{"name":"pv","labels":{"unmoor.io/rescuing":"1"},"annotations":{"unmoor.io/rescue":"{\"version\":1,\"at\":\"2027-01-01T00:00:00Z\",\"reclaimPolicy\":\"Delete\",\"workloads\":[{\"kind\":\"Deployment\",\"namespace\":\"shop\",\"name\":\"db\"}],\"with\":[\"other\"]}","unmoor.io/rescue-pvc":"{\"metadata\":{\"name\":\"data\",\"namespace\":\"shop\",\"labels\":{\"app\":\"db\"}},\"spec\":{\"accessModes\":[\"ReadWriteOnce\"],\"resources\":{\"requests\":{\"storage\":\"2Gi\"}},\"volumeName\":\"pv\"},\"status\":{}}"}},"spec":{"capacity":{"storage":"2Gi"},"csi":{"driver":"ebs.csi.aws.com","volumeHandle":"vol-0123456789abcdef0"},"accessModes":["ReadWriteOnce"],"claimRef":{"namespace":"shop","name":"data","uid":"data"},"persistentVolumeReclaimPolicy":"Delete"},"status":{}}'
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: "1"}
  claimRef: {namespace: kube-system, name: pv-rescue, uid: pv}
  csi: {driver: rescue.unmoor.io, volumeHandle: pv}
  persistentVolumeReclaimPolicy: Retain
status: {phase: Released}
