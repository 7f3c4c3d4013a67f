version: 1
causes:
  - id: drain-unfinished
    title: a drained node still holds a volume
    link: attachment
    why: >-
      kubectl drain returns once the pods are gone. The kubelet unstages their volumes after that, and only then are
      the disks detached.
    advice:
      - text: 'Leave the machine on, and find out what holds the volume:'
        commands: ['unmoor doctor node/{node}']
    avoid: >-
      Powering the machine off, or deleting it. Writes may be lost, the volume can stay attached to a machine that
      cannot release it, and some platforms delete the disks of a machine together with it.
