/* Carrying slow buckets across a restart. One thread at a time may collect. */
#ifndef QUOTA_ENGINE_BALANCE_H
#define QUOTA_ENGINE_BALANCE_H

#include "quota/engine/engine.h"
#include "quota/model/keys.h"

/* A bucket that refills within this time is not worth saving. */
#define BALANCE_SLOW_MS 5000

enum balance_kind {
    BALANCE_PLAIN,
    BALANCE_SEED,      /* what each server starts from, since a change to machine scope */
    BALANCE_VOID,      /* the bucket was forgotten or merged, so earlier records say nothing */
    BALANCE_VOID_SEED, /* the same of a seed */
    /* What was used under one rule, from a release in which buckets belonged to rules. A holder may
     * have several for one bucket, and none of them supersedes another. */
    BALANCE_PARTIAL,
    BALANCE_KIND_COUNT
};

/* An exact number of tokens. */
struct balance_tokens {
    int64_t whole;    /* rounded down */
    int64_t fraction; /* the rest, in tokens x nanoseconds of the period */
};

struct balance {
    /* Its layer is that of the bucket: LAYER_LIMITS for an override that replaces them. */
    struct bucket_key key;
    enum balance_kind kind;
    int64_t amount, burst; /* of the limit at at_ns, so that an edit made since can be replayed */
    enum window window;
    struct balance_tokens tokens;
    struct balance_tokens excess; /* see use.h */
    int64_t fade_amount;          /* 0 if there is no excess */
    enum window fade_window;
    int64_t at_ns;      /* when the balance was this, by the system's clock */
    int64_t full_at_ms; /* from then on the record says nothing, unless it is a correction */
    bool is_correction; /* earlier records of its bucket may be too low, as after a refund */
    int64_t counter;    /* the tag of the shared counter that it was heard from, or 0 */
    int64_t owed;       /* to that counter, for checks admitted while degraded */
    int64_t owed_nodes; /* the balance was charged this many times as much */
};

/* It runs outside the engine's lock, and its record supersedes any of the same bucket. A failure
 * ends the collection and is returned. */
typedef enum quota_status balance_save_fn(void *context, const struct balance *balance);

/* Whether the records so far would mislead beside new ones, as after a step of the system's clock.
 * The store must then start afresh. */
bool balance_records_are_outdated(struct engine *engine);

/* Hands over what changed since the last collection, or with `everything` each slow bucket, for a
 * store that starts afresh. Start afresh if what a collection gave was not all stored. */
enum quota_status balance_collect(struct engine *engine, int64_t now_ns, bool everything,
                                  balance_save_fn *save, void *context);

/* Takes a saved balance back, refilled for the time away. Call it once the quotas are loaded and
 * before any collection, newest record first: it passes over those that are superseded.
 * QUOTA_NOT_FOUND (its limit is gone) and QUOTA_INVALID (nonsense) mean that it can be deleted. */
enum quota_status balance_restore(struct engine *engine, const struct balance *balance,
                                  int64_t now_ns);

/* Call it after the last of them. */
void balance_restore_end(struct engine *engine);

#endif
