version: 1
causes:
  - id: drain-no-destination
    title: after a drain, no node could take a pod together with its volumes
    link: attachment
    why: >-
      kubectl drain evicts a pod whether or not its replacement can run anywhere. That needs a Ready node which the
      pod's own rules and the node affinity of each PV allow, with the CSI driver and a free slot for each volume.
    advice:
      - text: Add or uncordon a node that can take the pod, before the drain.
    avoid: >-
      Deleting the PVC to get the Pending pod scheduled. It would start on an empty disk, and the old disk may be
      deleted.
