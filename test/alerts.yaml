# Cases for deploy/alerts.yaml, which make alerts gives to promtool.
# A check with no exp_alerts says that the alert does not fire.
rule_files: [../deploy/alerts.yaml]
tests:
  - name: a volume that stays stuck, over a change of leader, and one that is healed
    interval: 1m
    input_series:
      - {series: 'unmoor_stuck_volumes{pod="a", cause="node-lost"}', values: 1x5 stale}
      - {series: 'unmoor_stuck_volumes{pod="b", cause="node-lost"}', values: _x6 2x8 stale}
      - {series: 'unmoor_stuck_volumes{pod="a", cause="hung-mount"}', values: 1x3 0x20}
    alert_rule_test:
      - {alertname: UnmoorVolumeStuck, eval_time: 9m}
      - alertname: UnmoorVolumeStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, cause: node-lost}
            exp_annotations:
              summary: "Volumes have been stuck for ten minutes: node-lost"
              description: kubectl get volumeincidents -A says which, and why unmoor has not healed them.
      - {alertname: UnmoorVolumeStuck, eval_time: 15m}

  - name: a wrong disk does not wait
    interval: 1m
    input_series:
      - {series: 'unmoor_stuck_volumes{cause="node-lost"}', values: 1x5}
      - {series: 'unmoor_stuck_volumes{cause="wrong-disk"}', values: 0 0 1 0}
    alert_rule_test:
      - {alertname: UnmoorWrongDisk, eval_time: 1m}
      - alertname: UnmoorWrongDisk
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A pod is writing to another volume's disk
              description: kubectl get volumeincidents -A says which, and unmoor causes wrong-disk what to do.
      - {alertname: UnmoorWrongDisk, eval_time: 3m}

  - name: the first repair that fails, a missed scrape at 30m, and a second failure at 50m
    interval: 1m
    input_series:
      - {series: 'unmoor_repairs_total{cause="hung-mount", result="failed"}', values: _x5 1x24 stale 1x18 2x30}
      - {series: 'unmoor_repairs_total{cause="hung-mount", result="done"}', values: 1+1x80}
      - {series: 'unmoor_repairs_total{cause="hung-mount", result="refused"}', values: 1+1x80}
      - {series: 'unmoor_repairs_total{cause="hung-mount", result="partial"}', values: 0x80}
    alert_rule_test:
      - {alertname: UnmoorRepairFailed, eval_time: 4m}
      - alertname: UnmoorRepairFailed
        eval_time: 5m
        exp_alerts: &failed
          - exp_labels: {severity: warning, cause: hung-mount, result: failed}
            exp_annotations:
              summary: A repair of hung-mount ended as failed
              description: The incident's status.outcome says why.
      - {alertname: UnmoorRepairFailed, eval_time: 21m}
      - {alertname: UnmoorRepairFailed, eval_time: 45m}
      - {alertname: UnmoorRepairFailed, eval_time: 50m, exp_alerts: *failed}
      - {alertname: UnmoorRepairFailed, eval_time: 66m}

  - name: the breaker opens for a moment, and then stays open
    interval: 1m
    input_series:
      - {series: unmoor_circuit_breaker_open, values: 0 1 1 0 1 1 1 0}
    alert_rule_test:
      - {alertname: UnmoorCircuitBreakerOpen, eval_time: 2m}
      - alertname: UnmoorCircuitBreakerOpen
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: unmoor has stopped healing
              description: Many nodes look lost, or its own view of the cluster is stale.
      - {alertname: UnmoorCircuitBreakerOpen, eval_time: 7m}

  - name: a change of leader, and from 11m none, while an agent still reports
    interval: 1m
    input_series:
      - {series: 'unmoor_circuit_breaker_open{pod="a"}', values: 0x2 stale}
      - {series: 'unmoor_circuit_breaker_open{pod="b"}', values: _x5 0x5 stale}
      - {series: 'unmoor_repairs_total{pod="agent", cause="hung-mount", result="done"}', values: 1x20}
    alert_rule_test:
      - {alertname: UnmoorNoLeader, eval_time: 4m}
      - {alertname: UnmoorNoLeader, eval_time: 15m}
      - alertname: UnmoorNoLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No unmoor controller is reporting
              description: None leads, or Prometheus does not scrape it. No alert about stuck volumes can fire.
