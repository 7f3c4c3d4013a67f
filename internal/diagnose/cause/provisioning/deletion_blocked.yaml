version: 1
causes:
  - id: deletion-blocked
    title: a PVC or volume will not finish deleting
    inDriverLog: true
    link: claim
    why: >-
      A deleted PVC stays while any pod names it, even a finished one. A volume stays while it has a PVC or a
      VolumeAttachment, or while its backend refuses. This protects the data, and the deletion goes ahead as soon as
      the holder is gone.
    advice:
      - text: >-
          If the deletion was a mistake, rescue the data before you touch anything else. Name the PVC, or the PV if
          that is what was deleted or all that is left:
        commands:
          - unmoor rescue -n {namespace} pvc/{pvc}
          - unmoor rescue pv/{pv}
      - text: >-
          If it was meant, delete the pods under Used By, finished ones too, or the snapshot or clone that the PV's
          events name. If the driver was uninstalled, install it again, since only the driver can finish:
        commands:
          - kubectl -n {namespace} describe pvc {pvc}
          - kubectl describe pv {pv}
      - text: "A PV also stays until its VolumeAttachment has gone:"
        commands: ["kubectl get volumeattachments | grep {pv}"]
        kinds: [disk]
    avoid: >-
      Patching the finalizers away, which destroys a volume that is in use, or leaks it. If the PVC was deleted by
      mistake, rescue it first: restarting its last pod, or fixing the driver, completes the deletion.
advice:
  - causes: [deletion-blocked]
    when: '\b(?:Delete|Recycle) Failed\b'
    advice:
      - text: "If the deletion was a mistake, rescue the data before you touch anything else:"
        commands: ["unmoor rescue pv/{pv}"]
      - text: >-
          The PV's events say why the storage refused. Most often the disk is still attached to a machine: unmount it
          there and detach it through the provider, and the deletion is retried. A snapshot or a clone can hold it too.
        commands: ["kubectl describe pv {pv}"]
    without: 'no (?:deletable|recyclable) volume plugin|host_path deleter'
  - causes: [deletion-blocked]
    when: 'no deletable volume plugin matched|host_path deleter only supports|no recyclable volume plugin'
    advice:
      - text: >-
          Nothing can delete this PV's storage: it was made by hand, or its provisioner is gone. Set its policy to
          Retain and delete the PV, which leaves the files. Remove those yourself if nobody needs them:
        commands:
          - kubectl patch pv {pv} -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
          - kubectl delete pv {pv}
