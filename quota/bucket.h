/* A balance for each limit, holder and server. A missing bucket is a full one. */
#ifndef QUOTA_BUCKET_H
#define QUOTA_BUCKET_H

#include "quota/meter.h"
#include "quota/name.h"

#define BUCKET_SHORTCUT_BITS 19
#define BUCKET_MAX_REFUSALS ((INT64_C(1) << 40) - 1)

struct bucket {
    struct entry entry;
    struct name *holder; /* NULL if all share it */
    uint32_t tickets;    /* and leases that pin it; under `concurrency` each holds a slot */

    /* What an admitted check touches lies together. */
    uint32_t generation;
    struct meter *meter;
    struct name *server; /* NULL in cluster scope, at the server level, or if checks name none */
    wide balance;        /* at at_ns, under the meter's rate of this generation */
    int64_t at_ns;
    bool has_changed : 1, is_saved : 1;
    bool saved_too_low : 1; /* so it must stay until it is saved again, even if full */
    bool recently_used : 1;
    bool is_overflow : 1;
    uint64_t shortcut : BUCKET_SHORTCUT_BITS; /* 1 + its place, or 0 */
    uint64_t refusals : 40;
};

_Static_assert(sizeof(struct bucket) <= 80, "with its name and slots it must stay under 200 bytes");

struct buckets {
    struct table all;
    struct pool cells;
    int64_t counted; /* toward the cap: all but the overflow buckets */
    size_t sweep_slot;
    int64_t swept_ns;
};

/* Which of a check's names tell its bucket from the others of a meter, and whether other
 * nodes share it. */
enum owner { OWNER_HOLDER = 1, OWNER_SERVER = 2, OWNER_OVERFLOW = 4, OWNER_LEASED = 8 };

void buckets_destroy(struct engine *engine);

/* Looks at the next `slots` slots and drops the buckets that say nothing: full or of a limit that
 * is gone. With `gently`, full ones in recent use stay. Returns how many went. */
size_t buckets_sweep(struct engine *engine, size_t slots, bool gently);

/* NULL if there is none. holder and server are interned names, or NULL where not wanted. */
struct bucket *bucket_find(struct engine *engine, const struct meter *meter, struct name *holder,
                           const struct name *server, bool is_overflow);

/* Finds the bucket or adds a full one, whatever the cap. NULL without memory. */
struct bucket *bucket_obtain(struct engine *engine, struct meter *meter,
                             const struct name_keys *keys, unsigned owner);

/* Refills a bucket up to now, which changes no decision, and returns its balance. Until then the
 * balance and the marks of use may be behind. */
wide bucket_advance(struct engine *engine, struct bucket *bucket);

/* Sets the balance of a bucket that is up to date. */
void bucket_set(struct engine *engine, struct bucket *bucket, wide balance);

/* Whole tokens, or free slots, of a bucket that is up to date. NULL stands for a full one. */
int64_t bucket_remaining(const struct meter *meter, const struct bucket *bucket);

/* For a bucket of a live meter. */
void bucket_key(const struct bucket *bucket, struct bucket_key *out);

/* Whether such a bucket is the subject's own, or one that its holder has under a default. */
bool bucket_belongs_to(const struct bucket *bucket, const struct subject *subject);

#endif
