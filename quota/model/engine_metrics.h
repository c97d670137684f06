/* What the engine counts about itself. Each is exposed as quotad_NAME. */
#ifndef QUOTA_MODEL_ENGINE_METRICS_H
#define QUOTA_MODEL_ENGINE_METRICS_H

#include <stdint.h>

/* Limits beyond this many that have refused are counted together. */
#define METRICS_MAX_TALLIES 500

/* clang-format off */
#define ENGINE_METRICS(X)                                                                          \
    X(quotas,                   GAUGE,   "Subjects with a quota in force.")                        \
    X(buckets,                  GAUGE,   "Buckets in memory.")                                     \
    X(fair_debtors,             GAUGE,   "Tenants in memory that owe a fair limit.")               \
    X(tickets,                  GAUGE,   "Tickets not yet settled or lapsed.")                     \
    X(slots_in_use,             GAUGE,   "Concurrency slots that tickets hold.")                   \
    X(estimates,                GAUGE,   "Users and tables with learned sizes.")                   \
    X(regions,                  GAUGE,   "Regions with a ticket, a quarantine or a trial due.")    \
    X(signals,                  GAUGE,   "Signals with a reading, or that a limit names.")         \
    X(server_names,             GAUGE,   "Server names in memory.")                                \
    X(reduced_limits,           GAUGE,   "Limits that a signal reduces now.")                      \
    X(nearly_spent_allowances,  GAUGE,   "Buckets of an hour or more that are at least 80% used.") \
    X(reductions_total,         COUNTER, "Times that a signal reached a threshold.")               \
    X(quarantines_total,        COUNTER, "Times that a region was quarantined.")                   \
    X(tickets_lapsed_total,     COUNTER, "Tickets that ended without a final settle.")             \
    X(bucket_overflows_total,   COUNTER, "Checks that shared a bucket, at the cap on buckets.")    \
    X(server_overflows_total,   COUNTER, "Checks that shared a bucket, at the cap on servers.")    \
    X(ticket_overflows_total,   COUNTER, "Holds that got no ticket, at the cap on tickets.")       \
    X(estimate_overflows_total, COUNTER, "Learned sizes forgotten, at the cap on estimates.")      \
    X(region_overflows_total,   COUNTER, "Regions forgotten or unwatched, at the cap on regions.") \
    X(signal_overflows_total,   COUNTER, "Readings refused, at the cap on signals.")               \
    X(source_overflows_total,   COUNTER, "Lowest readings dropped, at the cap on sources.")   \
    X(leases,                   GAUGE,   "Cluster-scope buckets in recent use, with a lease.")     \
    X(lease_orders_total,       COUNTER, "Calls to Redis that buy, return or pay for tokens.")     \
    X(lease_failures_total,     COUNTER, "Such calls that could not be sent, or got no answer.")   \
    X(lease_waits_total,        COUNTER, "Requests that waited for a lease.")                      \
    X(lease_timeouts_total,     COUNTER, "Checks whose wait for a lease ran out.")                 \
    X(degraded_checks_total,    COUNTER, "Checks decided on this node's share of a limit.")
/* clang-format on */

#define AS_FIELD(name, kind, help) int64_t name;
struct engine_metrics {
    ENGINE_METRICS(AS_FIELD)
};
#undef AS_FIELD

#endif
