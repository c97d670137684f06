/* Looking into an engine without changing a decision. Visitors run outside its lock, and what they
 * are shown lasts only for the call. A visitor's failure ends the walk and is returned. */
#ifndef QUOTA_ENGINE_INSPECT_H
#define QUOTA_ENGINE_INSPECT_H

#include "quota/engine/engine.h"
#include "quota/model/engine_metrics.h"
#include "quota/model/keys.h"
#include "quota/model/omission.h"

struct explained {
    struct limit_key key;
    struct subject subject; /* the one that has the limit, or holds the plan that has it */
    const char *plan;       /* as in a quote */
    struct limit limit;     /* for a reduction, amount and burst are `to` */
    enum omission omission;
    struct shape omitted_by; /* if omission_has_cause; see subject_path_for */
    int64_t remaining;       /* now, before any charge */
    int64_t share;           /* as in a quote; 0 for a limit that is not in force */
    int64_t shares;          /* as in a bucket_view */
    int64_t wait_ms;         /* until the check has room here: 0 if it has, -1 if blocked */
    int64_t override_until_ms;
    bool override_replaces;
    bool reduced;
    int64_t signal_value;
};

typedef enum quota_status inspect_explained_fn(void *context, const struct explained *limit);

/* Shows each limit of each subject that covers a prepared check, by level and then most specific
 * first. With any_work, limits are shown in force whether or not the check's work is their type,
 * and one on writes has the wait of a single write. */
enum quota_status inspect_explain(struct engine *engine, const struct check *check, bool any_work,
                                  int64_t now_ns, inspect_explained_fn *visit, void *context);

struct bucket_view {
    struct bucket_key key;
    const char *plan; /* the path of the plan that its limit is from, or NULL */
    int64_t amount, burst;
    int64_t balance; /* rounded down; for concurrency, the free slots */
    int64_t shares;  /* 1, or on a degraded node among how many the balance was divided */
    int64_t refusals;
    bool is_dormant; /* of a reduction whose signal has cleared, so it holds nothing back */
    char sort_key[SORT_KEY_SIZE];
};

typedef enum quota_status inspect_bucket_fn(void *context, const struct bucket_view *bucket);

/* Shows the buckets of limits in force, in the order of their sort keys. It starts at the first
 * whose key is not below `from`, or is a prefix of it, and costs only what it shows. A bucket whose
 * supplier changes meanwhile may be shown twice or not at all. */
enum quota_status inspect_buckets(struct engine *engine, const char *from, int64_t now_ns,
                                  inspect_bucket_fn *visit, void *context);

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

struct tally_view {
    const struct limit_key *limit; /* NULL for the rest together */
    int64_t refusals, shadow_refusals;
};

typedef void inspect_tally_fn(void *context, const struct tally_view *tally);

/* Shows refusals by the limit that was quoted for them. */
void inspect_tallies(struct engine *engine, inspect_tally_fn *visit, void *context);

/* Whether a subject names the holder at this level of a check's names: its own, or for a user one
 * within a table or namespace. */
bool inspect_has_own_quota(struct engine *engine, const struct text texts[LEVEL_COUNT],
                           enum level level);

void inspect_metrics(struct engine *engine, int64_t now_ns, struct engine_metrics *out);

#endif
