/* Looking into an engine without changing a decision. Visitors run outside its lock, and what they
 * are shown lasts only for the call. A visitor's failure ends the walk and is returned. */
#ifndef QUOTA_INSPECT_H
#define QUOTA_INSPECT_H

#include "quota/engine.h"

/* Which limit of which rule. */
struct limit_key {
    struct subject subject;
    enum layer layer;
    enum type type;
    enum period period;
    enum scope scope;
    bool is_reduction; /* the second bucket of a limit with `reduce` */
};

/* Why a limit that covers a check is not in force for it. */
/* clang-format off */
#define OMISSIONS(X)                                                                   \
    X(NONE,           "",               "")                                            \
    X(OFF,            "off",            "enforcement is off")                          \
    X(EXEMPT,         "exempt",         "the namespace is exempt")                     \
    X(BYPASS,         "bypass",         "the user has a bypass")                       \
    X(DISPLACED,      "displaced",      "a more specific subject supplies this level") \
    X(REPLACED,       "replaced",       "an override replaces this type")              \
    X(NOT_APPLICABLE, "not_applicable", "the check does no work of this type")
/* clang-format on */

#define AS_ENUM(id, ...) OMISSION_##id,
enum omission { OMISSIONS(AS_ENUM) OMISSION_COUNT };
#undef AS_ENUM

struct explained {
    struct limit_key key;
    struct limit limit; /* for a reduction, amount and burst are `to` */
    enum omission omission;
    struct shape omitted_by; /* for DISPLACED and REPLACED; see subject_path_for */
    int64_t remaining;       /* now, before any charge */
    int64_t wait_ms;         /* until the check has room here: 0 if it has, -1 if blocked */
    int64_t override_until_ms;
    bool override_replaces;
    bool reduced;
    int64_t signal_value;
};

typedef enum quota_status inspect_explained_fn(void *context, const struct explained *limit);

/* Shows each limit of each subject that covers a prepared check, by level and then most specific
 * first. With any_work, limits are shown in force whether or not the check's work is their type. */
enum quota_status inspect_explain(struct engine *engine, const struct check *check, bool any_work,
                                  int64_t now_ns, inspect_explained_fn *visit, void *context);

struct bucket_key {
    struct limit_key limit;
    char holder[NAME_SIZE];          /* the name at the rule's level; "" if shared by all */
    char server[NAME_MAX_BYTES + 1]; /* "" in cluster scope, or for checks that name none */
    bool is_overflow;                /* shared by newcomers past a cap */
};

struct bucket_view {
    struct bucket_key key;
    int64_t amount, burst;
    int64_t balance; /* rounded down; for concurrency, the free slots */
    int64_t refusals;
};

typedef enum quota_status inspect_bucket_fn(void *context, const struct bucket_view *bucket);

/* Shows the live buckets in no order. One may be shown twice if the table grows meanwhile. */
enum quota_status inspect_buckets(struct engine *engine, int64_t now_ns, inspect_bucket_fn *visit,
                                  void *context);

struct reading_view {
    char source[NAME_MAX_BYTES + 1];
    int64_t value, age_ms;
};

#define INSPECT_MAX_REDUCED 100

struct signal_view {
    char name[NAME_MAX_BYTES + 1];
    int64_t value;
    const struct reading_view *readings; /* by source */
    size_t reading_count;
    const struct limit_key *reduced; /* the first INSPECT_MAX_REDUCED limits that it reduces now */
    size_t reduced_count;
    int64_t reduced_total;
};

typedef enum quota_status inspect_signal_fn(void *context, const struct signal_view *signal);

/* Shows, by name, each signal that has a reading or that a limit names. */
enum quota_status inspect_signals(struct engine *engine, int64_t now_ns, inspect_signal_fn *visit,
                                  void *context);

/* Limits beyond this many that have refused are counted together. */
#define INSPECT_MAX_TALLIES 500

struct tally_view {
    const struct limit_key *limit; /* NULL for the rest together */
    int64_t refusals, shadow_refusals;
};

typedef void inspect_tally_fn(void *context, const struct tally_view *tally);

/* Shows refusals by the limit that was quoted for them. */
void inspect_tallies(struct engine *engine, inspect_tally_fn *visit, void *context);

/* clang-format off */
#define ENGINE_METRICS(X)                                                                          \
    X(quotas,                   GAUGE,   "Subjects with a quota in force.")                        \
    X(buckets,                  GAUGE,   "Buckets in memory.")                                     \
    X(tickets,                  GAUGE,   "Tickets not yet settled or lapsed.")                     \
    X(slots_in_use,             GAUGE,   "Concurrency slots that tickets hold.")                   \
    X(estimates,                GAUGE,   "Users and tables with learned sizes.")                   \
    X(regions,                  GAUGE,   "Regions with a ticket, a quarantine or a trial due.")    \
    X(signals,                  GAUGE,   "Signals with a reading, or that a limit names.")         \
    X(server_names,             GAUGE,   "Server names in memory.")                                \
    X(reduced_limits,           GAUGE,   "Limits that a signal reduces now.")                      \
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

void inspect_metrics(struct engine *engine, int64_t now_ns, struct engine_metrics *out);

#endif
