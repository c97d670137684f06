# Example Prometheus alerts. They assume a scrape job named `quotad`; tune the thresholds.
groups:
  - name: quotad
    rules:
      - alert: QuotadDown
        expr: up{job="quotad"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Callers that fail open are not being limited.

      - alert: QuotadSlow
        expr: >
          histogram_quantile(0.99,
            sum by (instance, le) (rate(quotad_check_duration_seconds_bucket[5m]))) > 0.01
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "One check request in a hundred takes over 10 ms on {{ $labels.instance }}"
          description: See whether the process is short of CPU, is swapping, or waits for Redis.

      - alert: QuotadRefusingMany
        expr: >
          sum by (instance) (rate(quotad_checks_total{outcome="refused"}[5m]))
            / sum by (instance) (rate(quotad_checks_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses {{ $value | humanizePercentage }} of checks"
          description: /v1/top?order=refused shows whose, and /v1/audit?order=desc what changed.

      - alert: QuotadRuleRefusing
        expr: sum by (instance, subject, type) (rate(quotad_refusals_total[5m])) > 10
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.type }} of {{ $labels.subject }} keeps refusing"
          description: The tenant has outgrown the limit, or retries without waiting.

      - alert: QuotadAllowanceNearlySpent
        expr: quotad_nearly_spent_allowances > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} allowances on {{ $labels.instance }} are at least 80% used"
          description: /v1/usage?used_percent=80 shows whose.

      - alert: QuotadNotEnforcing
        expr: quotad_enforcement{mode="on"} == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused nothing for an hour, by its settings"
          description: The setting `enforcement` is `observe` or `off`.

      - alert: QuotadStorageFailing
        expr: >
          increase(quotad_storage_errors_total[10m]) > 0
            or increase(quotad_reload_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use its database"
          description: Checks go on under the last good quotas. The log has the cause.

      - alert: QuotadSkippedRows
        expr: quotad_skipped_rows > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} rows of the quota table are not in force"
          description: /v1/status names the first, and what is wrong with it.

      - alert: QuotadAuditTampered
        expr: quotad_audit_tampered > 0
        labels: {severity: critical}
        annotations:
          summary: The audit trail does not verify
          description: /v1/audit/verify names the first revision that was changed, removed or forged.

      - alert: QuotadAuditRewound
        expr: quotad_audit_rewound > 0 unless quotad_audit_rewound offset 1h > 0
        labels: {severity: warning}
        annotations:
          summary: The audit trail has gone back
          description: That is expected after a restore. /v1/status has the head that was lost.

      - alert: QuotadAtCapacity
        expr: >
          increase(quotad_bucket_overflows_total[10m]) > 0
            or increase(quotad_server_overflows_total[10m]) > 0
            or increase(quotad_ticket_overflows_total[10m]) > 0
            or increase(quotad_refused_connections_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at a cap on buckets, servers, tickets or connections"
          description: Raise the cap, or find the caller that invents names or never settles.

      - alert: QuotadRegionStuck
        expr: rate(quotad_quarantines_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps quarantining regions"
          description: A region does not answer, or its callers' ttl_ms is too short.

      - alert: QuotadLongReduction
        expr: quotad_reduced_limits > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A signal has reduced {{ $value }} limits for half an hour"
          description: The backend is not catching up. /v1/signals shows the readings.

      - alert: QuotadNodeBehind
        expr: quotad_node_online == 0 or min_over_time(quotad_node_lag[5m]) > 10
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The follower {{ $labels.node }} is offline, or does not keep up"
          description: It enforces old quotas. /v1/nodes says why.

      - alert: QuotadDeletionUnfinished
        expr: quotad_unfinished_deletions > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} deleted quotas may still be in force on a follower"
          description: /v1/deletions names it. Bring it back, or give up with DELETE /v1/nodes/ID.

      - alert: QuotadPrimaryFenced
        expr: quotad_primary_fenced == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "This primary has lost its quotas or was replaced, and takes no writes"
          description: /v1/status says what to do.

      - alert: QuotadForeignNode
        expr: increase(quotad_foreign_joins_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A follower has the quotas of another cluster, and is refused"
          description: It, or this primary, has the wrong data. /v1/nodes says what to do.

      - alert: QuotadPrimarySilent
        expr: quotad_primary_in_touch == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not hear from its primary"
          description: It enforces its own copy, and gets no changes. /v1/status says why.

      - alert: QuotadDegraded
        expr: quotad_redis_up == 0 or rate(quotad_degraded_checks_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} enforces only its share of cluster limits"
          description: Redis is away or slow, or there are several nodes and no --redis.

      - alert: QuotadRedisClockSkew
        expr: abs(quotad_redis_clock_skew_seconds) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} and Redis differ by {{ $value | humanizeDuration }}"
          description: Waits for fixed windows are wrong by that much. See that both keep time.

      - alert: QuotadNoPrimary
        expr: max by (job) (quotad_primary) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.job }} is the primary, so quotas cannot be changed"
          description: Checks go on. /v1/status on any node says what is missing.

      - alert: QuotadPrimaryFlapping
        expr: changes(quotad_epoch[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has seen {{ $value }} elections in 15 minutes"
          description: etcd is slow, or the nodes cannot reach each other. See `demoted` in the logs.

      - alert: QuotadEtcdDown
        expr: quotad_etcd_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use etcd"
          description: It can neither take writes nor be elected. /v1/status says why.

      - alert: QuotadClockSkew
        expr: abs(quotad_node_clock_skew_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.node }} is {{ $value }} s from the primary's"
          description: Overrides and fixed windows end at different times there. Check NTP on both.
