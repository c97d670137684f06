/* A limit in force: what its buckets refill at, now and in the past.
 *
 * An edit touches no bucket. It appends the old rate to the history, and each bucket replays the
 * edits that it missed when it is next used, so editing a default with a million holders is cheap
 * and exact. A removed limit is retired, and its meter is freed with its last bucket. */
#ifndef QUOTA_METER_H
#define QUOTA_METER_H

#include "quota/inspect.h"
#include "quota/pool.h"
#include "quota/rate.h"
#include "quota/signal.h"

struct past_rate {
    struct rate rate;
    int64_t ended_ns;
    uint32_t buckets; /* that last saw this one */
};

struct meter {
    /* What a check reads fills the first cache line. */
    struct meter *next; /* in its rule, by key */
    struct rate rate;
    struct reduction *reduction;
    uint32_t generation; /* how often it was edited */
    struct shape shape;  /* its rule's */
    uint8_t layer, type, scope;
    bool is_reduction;

    struct rule *rule; /* NULL once retired */
    int64_t queue_ms;
    struct past_rate *past; /* oldest first; the last is generation - 1 */
    uint32_t past_count;
    uint32_t buckets, current_buckets;
    uint32_t born_in_round; /* of saving balances */
    uint16_t tally;         /* 1 + its place among the tallies, or 0 */
    bool has_saved_balances;
    bool refuses_saved_balances; /* the rest belong to a namesake that was removed */
};

/* The second bucket of a limit with `reduce`. */
struct reduction {
    struct meter meter;
    struct meter *of;
    struct watch watch;
};

#define METER_CELL_SIZE (2 * CACHE_LINE)

/* NULL without memory. */
struct meter *meter_create(struct engine *engine, struct rule *rule, const struct limit *limit);

void meter_retire(struct engine *engine, struct meter *meter);

/* Makes sure that meter_edit will need no memory. */
bool meter_reserve_edit(struct meter *meter);

/* Makes meter like `edited`, a new meter with the same key and scope, which is used up. */
void meter_edit(struct engine *engine, struct meter *meter, struct meter *edited);

/* Not retired, and not part of an override that is over. */
bool meter_is_live(const struct meter *meter, int64_t now_ns);

/* A bucket begins, at the current generation, or ends. The second may free the meter. */
void meter_add_bucket(struct meter *meter);
void meter_remove_bucket(struct engine *engine, struct meter *meter, uint32_t generation);

/* Brings a bucket's balance through the edits since its generation, and moves *at_ns on. */
wide meter_replay(struct meter *meter, uint32_t generation, wide balance, int64_t *at_ns);

/* For a live meter. The limit borrows its signal's name. */
void meter_key(const struct meter *meter, struct limit_key *out);
void meter_limit(const struct meter *meter, struct limit *out);

#endif
