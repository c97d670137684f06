/* What the process counts, for /metrics. The engine's own figures are in quota/engine/inspect.h.
 * Any thread may call any function; each counts in a block of its own, so none waits. */
#ifndef API_CORE_METRICS_H
#define API_CORE_METRICS_H

#include "quota/model/check.h"

/* Each is exposed as quotad_NAME, and has a row in docs/reference/metrics.md. */
/* clang-format off */
#define METRICS(X)                                                                                 \
    X(invalid_checks_total,      COUNTER, "Checks and settles that were not valid.")               \
    X(delayed_checks_total,      COUNTER, "Checks admitted with a delay.")                         \
    X(exceeded_checks_total,     COUNTER, "Checks admitted on borrowed capacity.")                 \
    X(reduced_checks_total,      COUNTER, "Checks decided under a reduced limit.")                 \
    X(peeks_total,               COUNTER, "Checks in peek mode, which nothing else counts.")       \
    X(settles_total,             COUNTER, "Settles that found their ticket.")                      \
    X(missed_settles_total,      COUNTER, "Settles of an unknown, lapsed or settled ticket.")      \
    X(connections,               GAUGE,   "Open connections.")                                     \
    X(refused_connections_total, COUNTER, "Connections closed at the cap, or for being slow.")     \
    X(refused_requests_total,    COUNTER, "Requests refused for their size, or for a full queue.") \
    X(abandoned_reads_total,     COUNTER, "Reads that were stopped, since their client had gone.") \
    X(denied_requests_total,     COUNTER, "Requests refused for their token, origin or host.")     \
    X(revision,                  GAUGE,   "The revision of the quotas in force.")                  \
    X(reloads_total,             COUNTER, "Reloads of the quota table that succeeded.")            \
    X(reload_failures_total,     COUNTER, "Reloads that failed, leaving the last good cache.")     \
    X(skipped_rows,              GAUGE,   "Rows of the quota table that cannot be used.")          \
    X(audit_tampered,            GAUGE,   "1 while the audit trail does not verify.")              \
    X(audit_rewound,             GAUGE,   "1 if the audit trail has lost a head, as by a restore.")\
    X(push_failures_total,       COUNTER, "Attempts to reach a follower that failed.")             \
    X(foreign_joins_total,       COUNTER, "Registrations refused for another cluster's copy.")     \
    X(rebuilds_total,            COUNTER, "Times that this follower's copy was replaced.")         \
    X(unacknowledged_writes_total, COUNTER, "Writes that were stored here, but got a 503.")        \
    X(poll_slots_in_use,         GAUGE,   "Slots that are serving a ?nodes=all.")                  \
    X(poll_timeouts_total,       COUNTER, "Polls of a follower that timed out.")                   \
    X(redis_calls_total,         COUNTER, "Script calls, sent or not.")                            \
    X(unshared_signals_total,    COUNTER, "Readings kept from other nodes, since too many wait.")  \
    X(history_bytes,             GAUGE,   "The size of history.db.")                               \
    X(history_failing,           GAUGE,   "1 while history.db cannot be written.")                 \
    X(storage_errors_total,      COUNTER, "Failures to read or write a database.")
/* clang-format on */

#define AS_ENUM(name, kind, help) METRIC_##name,
enum metric { METRICS(AS_ENUM) METRIC_COUNT };
#undef AS_ENUM

struct metrics;

/* The caller owns *out, which is NULL after a failure. */
enum quota_status metrics_create(struct metrics **out, struct quota_error *err);

/* Accepts NULL. */
void metrics_destroy(struct metrics *metrics);

/* Adds to a counter, or moves a gauge either way. */
void metrics_add(struct metrics *metrics, enum metric metric, int64_t amount);

/* Sets a gauge that is never moved with metrics_add. */
void metrics_set(struct metrics *metrics, enum metric metric, int64_t value);

/* Records how long one request to /v1/check took to handle. */
void metrics_time_check(struct metrics *metrics, int64_t elapsed_ns);

/* Counts decided checks by their outcome. */
void metrics_count_checks(struct metrics *metrics, const struct check *checks,
                          const struct decision *decisions, size_t count);

#define METRICS_LATENCY_BOUNDS 14

/* The upper bounds of the latency histogram, rising. */
extern const int64_t metrics_latency_bounds_ns[METRICS_LATENCY_BOUNDS];

struct metrics_totals {
    int64_t values[METRIC_COUNT];
    int64_t checks[REASON_COUNT];        /* by why they were refused; REASON_NONE is admitted */
    int64_t shadow_checks[REASON_COUNT]; /* admitted, by why they would have been refused */
    int64_t latencies[METRICS_LATENCY_BOUNDS + 1]; /* not cumulative; the last has no bound */
    int64_t latency_sum_ns;
};

void metrics_read(const struct metrics *metrics, struct metrics_totals *out);

#endif
