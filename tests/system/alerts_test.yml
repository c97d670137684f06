# For `promtool test rules`: an instance has one fault, and raises that fault's alert and no other.
rule_files: [../../server/packaging/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="quotad",instance="well"}', values: 1x70}
      - {series: 'quotad_check_duration_seconds_bucket{instance="well",le="0.001"}', values: 0+999x70}
      - {series: 'quotad_check_duration_seconds_bucket{instance="well",le="+Inf"}', values: 0+1000x70}
      - {series: 'quotad_checks_total{instance="well",outcome="allowed"}', values: 0+900x70}
      - {series: 'quotad_checks_total{instance="well",outcome="refused"}', values: 0+100x70}
      - {series: 'quotad_refusals_total{instance="well"}', values: 0+100x70}
      - {series: 'quotad_enforcement{instance="well",mode="on"}', values: 1x70}
      - {series: 'quotad_enforcement{instance="well",mode="off"}', values: 0x70}
      - {series: 'quotad_storage_errors_total{instance="well"}', values: 3x70}
      - {series: 'quotad_bucket_overflows_total{instance="well"}', values: 3x70}
      - {series: 'quotad_quarantines_total{instance="well"}', values: 0x66 1x3}
      - {series: 'quotad_skipped_rows{instance="well"}', values: 0x70}
      - {series: 'quotad_reduced_limits{instance="well"}', values: 0x60 1x9}
      - {series: 'quotad_node_online{instance="well"}', values: 1x70}
      - {series: 'quotad_node_lag{instance="well"}', values: 0x67 500x2}
      - {series: 'quotad_unfinished_deletions{instance="well"}', values: 0x67 1x2}
      - {series: 'quotad_primary_in_touch{instance="well"}', values: 1x70}
      - {series: 'quotad_redis_clock_skew_seconds{instance="well"}', values: 0.2x70}
      - {series: 'quotad_redis_up{instance="well"}', values: 1x70}
      - {series: 'quotad_etcd_up{instance="well"}', values: 1x70}
      - {series: 'quotad_epoch{instance="well"}', values: 1x65 2x4}
      - {series: 'quotad_primary{job="well",instance="a"}', values: 1x70}
      - {series: 'quotad_primary{job="well",instance="b"}', values: 0x70}
      - {series: 'quotad_node_clock_skew_seconds{instance="well"}', values: 0.2x70}
      - {series: 'quotad_degraded_checks_total{instance="well"}', values: 0x66 9x3}

      - {series: 'up{job="quotad",instance="down"}', values: 0x70}
      - {series: 'quotad_check_duration_seconds_bucket{instance="slow",le="0.001"}', values: 0+900x70}
      - {series: 'quotad_check_duration_seconds_bucket{instance="slow",le="0.1"}', values: 0+1000x70}
      - {series: 'quotad_check_duration_seconds_bucket{instance="slow",le="+Inf"}', values: 0+1000x70}
      - {series: 'quotad_checks_total{instance="strict",outcome="allowed"}', values: 0+700x70}
      - {series: 'quotad_checks_total{instance="strict",outcome="refused"}', values: 0+300x70}
      - {series: 'quotad_refusals_total{instance="outgrown"}', values: 0+1000x70}
      - {series: 'quotad_enforcement{instance="lax",mode="on"}', values: 0x70}
      - {series: 'quotad_reload_failures_total{instance="unreadable"}', values: 0x65 1x4}
      - {series: 'quotad_skipped_rows{instance="skipping"}', values: 2x70}
      - {series: 'quotad_audit_tampered{instance="tampered"}', values: 1x70}
      - {series: 'quotad_audit_rewound{instance="rewound"}', values: 0x60 1x9}
      - {series: 'quotad_audit_rewound{instance="well"}', values: 1x70}
      - {series: 'quotad_ticket_overflows_total{instance="capped"}', values: 0x65 1x4}
      - {series: 'quotad_quarantines_total{instance="stuck"}', values: 0+30x70}
      - {series: 'quotad_reduced_limits{instance="reduced"}', values: 1x70}
      - {series: 'quotad_node_online{instance="offline"}', values: 0x70}
      - {series: 'quotad_node_lag{instance="behind"}', values: 50x70}
      - {series: 'quotad_unfinished_deletions{instance="deleting"}', values: 1x70}
      - {series: 'quotad_primary_in_touch{instance="orphan"}', values: 0x70}
      - {series: 'quotad_primary_fenced{instance="fenced"}', values: 1x70}
      - {series: 'quotad_foreign_joins_total{instance="foreign"}', values: 0+9x70}
      - {series: 'quotad_redis_clock_skew_seconds{instance="late"}', values: -3x70}
      - {series: 'quotad_primary{job="leaderless",instance="a"}', values: 0x70}
      - {series: 'quotad_epoch{instance="flapping"}', values: 1+1x70}
      - {series: 'quotad_etcd_up{instance="no etcd"}', values: 0x70}
      - {series: 'quotad_node_clock_skew_seconds{instance="late"}', values: -3x70}
      - {series: 'quotad_redis_up{instance="cut off"}', values: 0x70}
      - {series: 'quotad_degraded_checks_total{instance="unshared"}', values: 0+9x70}
    promql_expr_test:
      - expr: count by (instance, alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{instance="down",alertname="QuotadDown"}', value: 1}
          - {labels: '{instance="slow",alertname="QuotadSlow"}', value: 1}
          - {labels: '{instance="strict",alertname="QuotadRefusingMany"}', value: 1}
          - {labels: '{instance="outgrown",alertname="QuotadRuleRefusing"}', value: 1}
          - {labels: '{instance="lax",alertname="QuotadNotEnforcing"}', value: 1}
          - {labels: '{instance="unreadable",alertname="QuotadStorageFailing"}', value: 1}
          - {labels: '{instance="skipping",alertname="QuotadSkippedRows"}', value: 1}
          - {labels: '{instance="tampered",alertname="QuotadAuditTampered"}', value: 1}
          - {labels: '{instance="rewound",alertname="QuotadAuditRewound"}', value: 1}
          - {labels: '{instance="capped",alertname="QuotadAtCapacity"}', value: 1}
          - {labels: '{instance="stuck",alertname="QuotadRegionStuck"}', value: 1}
          - {labels: '{instance="reduced",alertname="QuotadLongReduction"}', value: 1}
          - {labels: '{instance="offline",alertname="QuotadNodeBehind"}', value: 1}
          - {labels: '{instance="behind",alertname="QuotadNodeBehind"}', value: 1}
          - {labels: '{instance="deleting",alertname="QuotadDeletionUnfinished"}', value: 1}
          - {labels: '{instance="orphan",alertname="QuotadPrimarySilent"}', value: 1}
          - {labels: '{instance="fenced",alertname="QuotadPrimaryFenced"}', value: 1}
          - {labels: '{instance="foreign",alertname="QuotadForeignNode"}', value: 1}
          - {labels: '{instance="late",alertname="QuotadRedisClockSkew"}', value: 1}
          - {labels: '{alertname="QuotadNoPrimary"}', value: 1}
          - {labels: '{instance="flapping",alertname="QuotadPrimaryFlapping"}', value: 1}
          - {labels: '{instance="no etcd",alertname="QuotadEtcdDown"}', value: 1}
          - {labels: '{instance="late",alertname="QuotadClockSkew"}', value: 1}
          - {labels: '{instance="cut off",alertname="QuotadDegraded"}', value: 1}
          - {labels: '{instance="unshared",alertname="QuotadDegraded"}', value: 1}
