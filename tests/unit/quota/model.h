/* A naive model of the engine, for a small world. Every bucket always exists, time and edits are
 * applied to all of them at once, subjects are compared as strings, and waits are found by trying.
 * It shares no logic with the engine, only its plain types. */
#ifndef TESTS_UNIT_QUOTA_MODEL_H
#define TESTS_UNIT_QUOTA_MODEL_H

#include "quota/engine/engine.h"

/* Each level has this many names, numbered from 1; 0 stands for none. Both tables are in the first
 * namespace. */
#define MODEL_NAMES 2
#define MODEL_RULES 8
#define MODEL_PLANS 2
#define MODEL_DOCUMENT_LIMITS 4
#define MODEL_RULE_LIMITS (2 * (size_t)MODEL_DOCUMENT_LIMITS) /* with those of its plan */
#define MODEL_ACCOUNTS 384
#define MODEL_USES (MODEL_RULES * MODEL_RULE_LIMITS * 2)
#define MODEL_TICKETS 6
#define MODEL_SIGNAL "lag"
#define MODEL_QUARANTINE_MS 2000
#define MODEL_SIGNAL_TTL_MS 5000

/* An account has a bucket for each server, by number, and then this one for all of them. */
#define MODEL_SHARED (MODEL_NAMES + 1)

/* Whom a rule is for, or whose use an account counts. */
struct model_holder {
    enum level level, within;
    int name; /* MODEL_SHARED for a default, and for all servers together */
    int within_name;
};

struct model_limit {
    struct limit limit;
    bool is_reduced;
    int plan; /* the number, from 1, of the plan that it was copied from; or 0 */
};

struct model_rule {
    char path[64];
    struct model_holder holder;
    struct model_limit limits[MODEL_RULE_LIMITS];
    size_t count;
    int64_t until_ms;
    bool replaces;
    int plan; /* the one that it holds, or 0 */
};

enum model_role { MODEL_MAIN, MODEL_SHADOW, MODEL_OWN_OVERRIDE, MODEL_DEFAULT_OVERRIDE };

/* Use is in tokens x nanoseconds of the period. */
struct model_bucket {
    __int128 used;
    __int128 total; /* with the use that a cut left no room for; 0 if none is remembered */
    int64_t fade_amount;
    enum window fade_window;
    int64_t slots_held;
};

/* A holder's buckets of one role, type and period. */
struct model_account {
    int64_t id; /* never used twice */
    struct model_holder holder;
    enum model_role role;
    bool is_reduction;
    struct limit limit;            /* of 0 while the account is only kept */
    const struct model_rule *rule; /* NULL while the account is only kept */
    bool is_by_default;            /* its latest limit was the default's */
    bool is_pooled;                /* a server that draws on the one bucket of all servers */
    bool serves_override[2];       /* the holder's own, and the default's */
    struct model_bucket buckets[MODEL_SHARED + 1];
};

/* What the model has met, so that a test can tell whether it showed enough. */
enum model_sight {
    MODEL_SAW_NEW_SUPPLIER,
    MODEL_SAW_EXCESS,
    MODEL_SAW_EXCESS_COUNTED,
    MODEL_SAW_KEPT,
    MODEL_SAW_FORGOTTEN,
    MODEL_SAW_REPLACEMENT,
    MODEL_SAW_ROLE_CHANGE,
    MODEL_SAW_SPLIT,
    MODEL_SAW_MERGE,
    MODEL_SAW_RESET,
    MODEL_SAW_NARROW_BLOCK,
    MODEL_SAW_BLOCK_END,
    MODEL_SAW_WAIT_MOVED,
    MODEL_SAW_OLD_SIZE,
    MODEL_SAW_SHORT_LAPSE,
    MODEL_SAW_PLAN_EDIT,
    MODEL_SAW_PLAN_OUTRANKED,
    MODEL_SIGHT_COUNT
};

struct model_check {
    int names[LEVEL_COUNT];
    int region;
    struct work work; /* with operations stated, but perhaps not bytes */
    enum mode mode;
    bool hold;
    int64_t ttl_ms;
};

struct model_charge {
    int64_t account_id, window, paid_in_window;
    bool was_reset;
};

struct model_region {
    int64_t closed_until_ns, trial_until_ns, last_success;
    const struct model_ticket *trial;
    bool is_suspect;
};

struct model_ticket {
    bool is_open, is_trial;
    struct ticket_id id;
    struct model_check check; /* its work is as charged */
    struct model_region *region;
    int64_t ends_ns, last_news;
    size_t charge_count;
    struct model_charge charges[MODEL_USES];
};

struct model {
    int64_t now_ns;
    int64_t events; /* a counter that orders things which happen at one instant */
    struct settings settings;
    bool bypass[MODEL_NAMES + 1];
    bool is_changing; /* several subjects are being put as one change */
    struct model_rule rules[MODEL_RULES];
    struct model_rule plans[1 + MODEL_PLANS]; /* the first is always empty */
    struct model_ticket tickets[MODEL_TICKETS];
    struct model_region regions[MODEL_NAMES + 1][MODEL_NAMES + 1][MODEL_NAMES + 1];
    struct {
        int64_t size, stale_ns;
    } learned[MODEL_NAMES + 1][MODEL_NAMES + 1][WORK_KINDS]; /* by user, table and kind */
    struct {
        int64_t value, stale_ns;
    } readings[MODEL_NAMES + 1];
    long sights[MODEL_SIGHT_COUNT];
    size_t account_count;
    struct model_account accounts[MODEL_ACCOUNTS];
};

/* What the model expects: a decision, with its quotes' subjects as paths. */
struct model_answer {
    struct decision decision;
    const char *limit_path, *shadow_path;
    struct model_ticket *ticket;
    bool wait_is_rough; /* the engine does not forecast this one exactly */
};

/* model_buckets.c */
/* The model's time zone is 5:30 ahead of UTC, and an hour more for 100 days in each 300. */
int64_t model_zone(int64_t sec);
/* The number of the fixed window that an instant is in. */
int64_t model_window(const struct limit *limit, __int128 at_ns);
__int128 model_token(const struct limit *limit);
__int128 model_balance(const struct limit *limit, const struct model_bucket *bucket);
__int128 model_total(const struct model_bucket *bucket);
void model_refill(const struct limit *limit, struct model_bucket *bucket, int64_t from_ns,
                  __int128 to_ns);
void model_spend(const struct limit *limit, struct model_bucket *bucket, __int128 tokens);
void model_edit(const struct limit *from, const struct limit *to, struct model_bucket *bucket);
void model_merge(const struct limit *limit, struct model_bucket *shared,
                 const struct model_bucket *parts, size_t count);
int64_t model_wait_ms(const struct model *model, const struct limit *limit,
                      const struct model_bucket *bucket, int64_t cost);

/* model_accounts.c */
bool model_same_holder(struct model_holder a, struct model_holder b);
void model_follow_rules(struct model *model);
struct model_account *model_account_for(struct model *model, const struct model_rule *rule,
                                        const struct limit *limit, bool is_reduction, int name);
struct model_account *model_account_by_id(struct model *model, int64_t id);
struct model_bucket *model_bucket_for(struct model *model, struct model_account *account,
                                      int server);
void model_reset(struct model *model, const char *path);

/* model_limits.c */
const char *model_name(enum level level, int number);
struct model_holder model_holder_of(const char *path);
struct limit model_reduction(const struct limit *limit);
bool model_applies(enum type type, const struct work *work);
int64_t model_cost(enum type type, const struct work *work);
int64_t model_signal(const struct model *model);
void model_put(struct model *model, const struct document *document);
void model_read(struct model *model, int source, int64_t value);
/* The next instant at which an override ends, or INT64_MAX. */
int64_t model_next_end_ns(const struct model *model);
/* Moves only the buckets and the overrides on. */
void model_run_to(struct model *model, int64_t to_ns);
void model_advance(struct model *model, int64_t to_ns);

/* model_checks.c */
void model_decide(struct model *model, const struct model_check *asked, struct model_answer *out);

/* model_tickets.c */
void model_estimate(struct model *model, struct model_check *check);
void model_lapse(struct model *model, int64_t to_ns);
struct settlement model_settle(struct model *model, struct model_ticket *ticket,
                               const struct settle *settle);

#endif
