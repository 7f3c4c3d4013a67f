# Frozen: version 1 of each mark that unmoor leaves on an object.
apiVersion: v1
kind: Node
metadata: {name: a}
spec:
  taints: [{key: node.kubernetes.io/out-of-service, value: unmoor, effect: NoExecute}]
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata:
  name: csi-a
  annotations:
    unmoor.io/adopted: "1"
    unmoor.io/retried: "2026-03-11T09:00:00.123456789Z"
spec: {attacher: disk.example.com, nodeName: a, source: {persistentVolumeName: pv}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: db-old
  namespace: shop
  uid: old
  annotations:
    unmoor.io/retired: '{"version":1,"phase":"restoring","at":"2026-03-11T09:00:00Z","uid":"old","successorUID":"new","successorRevision":2,"strategy":{"type":"RollingUpdate"},"paused":true}'
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: db-new
  namespace: shop
  uid: new
  annotations:
    unmoor.io/undone: '{"version":1,"uid":"new"}'
