version: 1
causes:
  - id: drain-blocked-by-pdb
    title: a PodDisruptionBudget does not let a volume's pod be evicted
    link: container
    why: >-
      The budget allows no eviction even when all its pods are Ready, so kubectl drain would try for ever, and leave
      the node cordoned with the volume on it.
    advice:
      - text: >-
          If an operator made the budget, as for a database's primary, switch over to a replica on another node, or use
          the operator's maintenance mode.
      - text: >-
          Otherwise add a replica with a volume of its own, or accept a short outage and let the budget allow one pod
          to go, with maxUnavailable 1 for the pods of a controller, or a lower minAvailable:
        commands: ['kubectl -n {namespace} edit pdb {pdb}']
    avoid: >-
      Draining with --disable-eviction. That passes over every budget on the node, and can stop the last Ready replica
      of another workload.
