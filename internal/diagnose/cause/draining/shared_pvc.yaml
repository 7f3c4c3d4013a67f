version: 1
causes:
  - id: drain-shared-pvc
    title: a drain would part two pods that share a ReadWriteOnce PVC
    link: attachment
    why: >-
      kubectl drain leaves the pods of DaemonSets, and static pods. A ReadWriteOnce volume stays attached for as long
      as one of those uses it, so the evicted pod's replacement waits on its new node with a Multi-Attach error.
    advice:
      - text: Stop the pod that stays, before the drain.
    prevent:
      - text: Give the pod that stays a volume of its own, or make it a sidecar of the other pod.
    avoid: >-
      Deleting the VolumeAttachment, or detaching the disk by hand. The pod that stays still has it mounted, and two
      nodes could write to one filesystem.
