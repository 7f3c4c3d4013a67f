# Prometheus alert rules for unmoor's controller and agents.
groups:
  - name: unmoor
    rules:
      - alert: UnmoorVolumeStuck
        expr: max by (cause) (unmoor_stuck_volumes) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A volume has been stuck for ten minutes: {{ $labels.cause }}"
          description: kubectl get volumeincidents -A says which, and why unmoor has not healed it.
      - alert: UnmoorWrongDisk
        expr: max(unmoor_stuck_volumes{cause="wrong-disk"}) > 0
        labels: {severity: critical}
        annotations:
          summary: A pod is writing to another volume's disk
      - alert: UnmoorCircuitBreakerOpen
        expr: max(unmoor_circuit_breaker_open) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: unmoor has stopped healing, because many nodes look lost or its own view is stale
