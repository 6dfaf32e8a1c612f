groups:
  - name: holdpoint
    rules:
      - alert: HoldpointDown
        expr: up{job="holdpoint"} == 0 or holdpoint_service_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A Holdpoint service is down, cannot reach NATS or, if it is audit, cannot write to ClickHouse.
      - alert: HoldpointAuditChainBroken
        expr: max(holdpoint_audit_chain_broken) == 1
        labels:
          severity: critical
        annotations:
          summary: The audit record did not verify. Run holdpoint audit verify to see where.
      - alert: HoldpointAuditBacklogFilling
        expr: max(holdpoint_queue_fullness_ratio{queue="events"}) > 0.5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The audit backlog is over half full. At 90% proposals are refused. Check ClickHouse.
      - alert: HoldpointAuditTaskFailing
        expr: sum by (task) (increase(holdpoint_audit_failures_total[15m])) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A task of the audit service keeps failing. Its log has the cause.
      - alert: HoldpointQueueLagging
        expr: max by (queue) (holdpoint_queue_messages{queue!="watchdog"}) > 1000
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Messages wait in a queue. Check its service, or add replicas.
      - alert: HoldpointDecisionsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(holdpoint_queue_latency_seconds_bucket{queue="classified"}[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Decisions are slow. Check NATS and the policy service.
      - alert: HoldpointApprovalsSlow
        expr: histogram_quantile(0.5, sum by (le) (rate(holdpoint_approval_wait_seconds_bucket[1h]))) > 900
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Most requests wait over 15 minutes. Check that approvers are reached.
      - alert: HoldpointPermissionViolations
        expr: sum(increase(holdpoint_permission_violations_total[10m])) > 20
        labels:
          severity: warning
        annotations:
          summary: Callers keep going beyond their permissions. Run holdpoint audit find --verdict block.
