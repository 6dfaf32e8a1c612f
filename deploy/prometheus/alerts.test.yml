# promtool test rules alerts.test.yml
rule_files:
  - alerts.yml
tests:
  - interval: 1m
    input_series:
      - series: 'holdpoint_service_up{service="policy"}'
        values: "0x30"
    alert_rule_test:
      - alertname: HoldpointDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { service: policy, severity: critical }
            exp_annotations:
              summary: A Holdpoint service is down, cannot reach NATS or, if it is audit, cannot write to ClickHouse.
  - interval: 1m
    input_series:
      - series: "holdpoint_audit_chain_broken"
        values: "1x30"
    alert_rule_test:
      - alertname: HoldpointAuditChainBroken
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The audit record did not verify. Run holdpoint audit verify to see where.
  - interval: 1m
    input_series:
      - series: 'holdpoint_queue_fullness_ratio{queue="events"}'
        values: "0.6x30"
    alert_rule_test:
      - alertname: HoldpointAuditBacklogFilling
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The audit backlog is over half full. At 90% proposals are refused. Check ClickHouse.
  - interval: 1m
    input_series:
      - series: 'holdpoint_audit_failures_total{task="write"}'
        values: "0+5x30"
    alert_rule_test:
      - alertname: HoldpointAuditTaskFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { task: write, severity: warning }
            exp_annotations:
              summary: A task of the audit service keeps failing. Its log has the cause.
  - interval: 1m
    input_series:
      - series: 'holdpoint_queue_messages{queue="grants"}'
        values: "2000x30"
    alert_rule_test:
      - alertname: HoldpointQueueLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: { queue: grants, severity: warning }
            exp_annotations:
              summary: Messages wait in a queue. Check its service, or add replicas.
  - interval: 1m
    input_series:
      - series: 'holdpoint_queue_latency_seconds_bucket{queue="classified",le="0.25"}'
        values: "0x30"
      - series: 'holdpoint_queue_latency_seconds_bucket{queue="classified",le="1"}'
        values: "0+9x30"
      - series: 'holdpoint_queue_latency_seconds_bucket{queue="classified",le="+Inf"}'
        values: "0+9x30"
    alert_rule_test:
      - alertname: HoldpointDecisionsSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Decisions are slow. Check NATS and the policy service.
  - interval: 1m
    input_series:
      - series: 'holdpoint_approval_wait_seconds_bucket{le="900"}'
        values: "0x30"
      - series: 'holdpoint_approval_wait_seconds_bucket{le="1800"}'
        values: "0+1x30"
      - series: 'holdpoint_approval_wait_seconds_bucket{le="+Inf"}'
        values: "0+1x30"
    alert_rule_test:
      - alertname: HoldpointApprovalsSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Most requests wait over 15 minutes. Check that approvers are reached.
  - interval: 1m
    input_series:
      - series: 'holdpoint_permission_violations_total{control="workspace"}'
        values: "0+5x30"
    alert_rule_test:
      - alertname: HoldpointPermissionViolations
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Callers keep going beyond their permissions. Run holdpoint audit find --verdict block.
  - name: a healthy installation raises nothing
    interval: 1m
    input_series:
      - series: 'holdpoint_service_up{service="policy"}'
        values: "1x30"
      - series: "holdpoint_audit_chain_broken"
        values: "0x30"
      - series: 'holdpoint_queue_fullness_ratio{queue="events"}'
        values: "0.01x30"
      - series: 'holdpoint_queue_messages{queue="watchdog"}'
        values: "5000x30"
      - series: 'holdpoint_audit_failures_total{task="write"}'
        values: "0x10 1x20"
      - series: 'holdpoint_permission_violations_total{control="workspace"}'
        values: "0+1x30"
    promql_expr_test:
      - expr: ALERTS
        eval_time: 25m
        exp_samples: []
