version: 1
causes:
  - id: rescue-unfinished
    title: unmoor began to rescue a PVC or PV, and has not finished
    link: claim
    why: >-
      A run of unmoor rescue was stopped half-way, was not allowed to stop the pods, or is still going. It recorded its
      state on the PV before each change, so another run takes up the work from there. Until then the PVC may be
      Terminating, Lost or missing, and its pods Terminating or Pending.
    avoid: >-
      Removing the finalizer unmoor.io/rescue from a pod, clearing the PV's claimRef, or deleting a PV whose name ends
      in -rescue. The workload could start on an empty disk, another PVC could take the data, or the only copy of the
      PV would be lost.
    supersedes: [deletion-blocked, claim-unbound]
