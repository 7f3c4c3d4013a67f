version: 1
causes:
  - id: drain-deletes-volume
    title: a drain would evict the pod of a PVC or PV that is being deleted
    link: claim
    why: >-
      A deleted PVC stays only while a pod names it, even a finished one, and kubectl drain evicts that pod without
      looking at PVCs. The disk is then deleted too, unless the PV has the reclaim policy Retain. Even with Retain, the
      next pod stays Pending, or starts on a new, empty disk.
    advice:
      - text: >-
          Only if the deletion was meant, and the data is not needed, stop the workload before the drain. Its pods are
          under Used By:
        commands: ['kubectl -n {namespace} describe pvc {pvc}']
    avoid: Draining the node first. The eviction cannot be taken back, and neither can the deletion of a disk.
