# Prometheus alert rules for unmoor's controller and agents. They expect one cluster: where a
# Prometheus has several, add the label that tells them apart to each aggregation and to absent().
groups:
  - name: unmoor
    rules:
      - alert: UnmoorVolumeStuck
        expr: max by (cause) (unmoor_stuck_volumes) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Volumes have been stuck for ten minutes: {{ $labels.cause }}"
          description: kubectl get volumeincidents -A says which, and why unmoor has not healed them.
      - alert: UnmoorWrongDisk
        expr: max(unmoor_stuck_volumes{cause="wrong-disk"}) > 0
        labels: {severity: critical}
        annotations:
          summary: A pod is writing to another volume's disk
          description: kubectl get volumeincidents -A says which, and unmoor causes wrong-disk what to do.
      - alert: UnmoorRepairFailed
        # A counter first appears at 1, which increase() does not count. The second half finds the
        # new ones, and looks back a day so that a missed scrape does not make an old one new.
        expr: |
          count by (cause, result) (
            increase(unmoor_repairs_total{result=~"failed|partial|rolled-back"}[15m]) > 0
            or (
              unmoor_repairs_total{result=~"failed|partial|rolled-back"} > 0
              unless last_over_time(unmoor_repairs_total[1d] offset 15m)
            )
          )
        labels: {severity: warning}
        annotations:
          summary: "A repair of {{ $labels.cause }} ended as {{ $labels.result }}"
          description: The incident's status.outcome says why.
      - alert: UnmoorCircuitBreakerOpen
        expr: max(unmoor_circuit_breaker_open) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: unmoor has stopped healing
          description: Many nodes look lost, or its own view of the cluster is stale.
      - alert: UnmoorNoLeader
        # Only the leader reports this gauge, and it always does.
        expr: absent(unmoor_circuit_breaker_open)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No unmoor controller is reporting
          description: None leads, or Prometheus does not scrape it. No alert about stuck volumes can fire.
