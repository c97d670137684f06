/* One limit of a quota: one row of the quota table. */
#ifndef QUOTA_MODEL_LIMIT_H
#define QUOTA_MODEL_LIMIT_H

#include "quota/model/period.h"
#include "quota/model/type.h"

/* How many limits one type may have in one layer. */
#define LIMIT_MAX_PERIODS 6

enum layer { LAYER_LIMITS, LAYER_SHADOW, LAYER_OVERRIDE, LAYER_COUNT };
enum scope { SCOPE_MACHINE, SCOPE_CLUSTER, SCOPE_COUNT };
enum window { WINDOW_SMOOTH, WINDOW_FIXED, WINDOW_COUNT };
/* Among whom a limit is divided. After FAIR_NONE, whose name is "", they follow the levels. */
enum fair { FAIR_NONE, FAIR_USER, FAIR_GROUP, FAIR_TABLE, FAIR_NAMESPACE, FAIR_COUNT };

extern const char *const limit_layer_names[LAYER_COUNT];
extern const char *const limit_scope_names[SCOPE_COUNT];
extern const char *const limit_window_names[WINDOW_COUNT];
extern const char *const limit_fair_names[FAIR_COUNT];

struct reduce {
    const char *signal; /* NULL when the limit has no `reduce` */
    int64_t at;         /* 0 or less turns the reduction off */
    int64_t to;
    int64_t clear; /* equals `at` unless it was given */
};

/* Within a quota, layer, type and period are the key. `concurrency` has burst equal to amount,
 * machine scope, a smooth window, and no queue, fair share or reduction. */
struct limit {
    enum layer layer;
    enum type type;
    enum period period;
    enum scope scope;
    enum window window;
    enum fair fair; /* only with a smooth window */
    int64_t amount, burst;
    int64_t queue_ms; /* 0 when unset */
    struct reduce reduce;
};

/* A limit in LAYER_LIMITS with the default of every other field, which depends on the period. */
struct limit limit_of(enum type type, int64_t amount, enum period period);

/* Refuses values out of range and fields that do not go together, naming the field. */
enum quota_status limit_validate(const struct limit *limit, struct quota_error *err);

/* Whether a bucket has used at least so many percent of its burst. */
static inline bool limit_is_spent_to(int64_t balance, int64_t burst, int64_t percent)
{
    return ((__int128)burst - balance) * 100 >= (__int128)burst * percent;
}

/* Orders limits by layer, then by type, then by period. */
int limit_compare(const struct limit *a, const struct limit *b);

bool limit_equal(const struct limit *a, const struct limit *b);

#endif
