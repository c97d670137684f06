/* A bucket in use may have a shortcut: one cache line, at a place that the check's names give, with
 * its name, its rate and its balance. A check then waits for memory once, and not three times.
 *
 * An express check charges the shortcut alone. The bucket takes the balance from it whenever it is
 * advanced, and passes on whatever is set. Any change to the rules outdates every shortcut, which
 * then only keeps that balance until its bucket comes for it. */
#ifndef QUOTA_SHORTCUT_H
#define QUOTA_SHORTCUT_H

#include <stdatomic.h>

#include "quota/bucket.h"

#define SHORTCUT_TEXT_BYTES 16
/* Of one side, in a rule whose buckets may have shortcuts. */
#define SHORTCUT_MAX_LIMITS 7

/* Those of one name on one server lie in one set. There are two places for each quota, rounded up
 * to whole segments, so the holders of a default add none. */
#define SHORTCUTS_PER_SET 16
#define SHORTCUT_SETS_PER_SEGMENT 2048
#define SHORTCUT_MAX_SEGMENTS 15

struct shortcut {
    /* The balance carried back to time 0, which spares a field for when it was set. */
    wide balance_at_zero;
    int64_t amount, burst;
    const struct name *server;
    uint32_t epoch;
    uint32_t type : 4, period : 3, window : 1, level : 3, is_default : 1;
    uint32_t both_limits : 3, read_limits : 3, write_limits : 3; /* of its rule, by side */
    uint32_t is_ahead : 1;                                       /* of its bucket */
    uint32_t length : 10;
    union {
        char text[SHORTCUT_TEXT_BYTES]; /* the holder's, if it fits */
        const char *long_text;
    };
};

_Static_assert(sizeof(struct shortcut) == CACHE_LINE, "a shortcut is one cache line");

/* A byte of each one's hash, or 0 for a free place. */
struct shortcut_tags {
    _Atomic uint64_t words[SHORTCUTS_PER_SET / 8];
};

/* It changes only under the engine's lock. What is atomic is also read without it. */
struct shortcuts {
    /* Coming round to an old one's takes 2^32 edits, and no check or sweep of its bucket. */
    uint32_t epoch;
    _Atomic uint32_t sets; /* in use in this epoch */
    uint32_t max_sets;
    struct shortcut *_Atomic segments[SHORTCUT_MAX_SEGMENTS]; /* NULL until needed */
    /* These are few enough to stay in the cache. */
    struct shortcut_tags tags[SHORTCUT_MAX_SEGMENTS * SHORTCUT_SETS_PER_SEGMENT];
};

/* The places that may hold the shortcuts of one of a check's names. It can be taken without the
 * lock and used later: a shortcut says itself whose it is, and a missed one only costs time. */
struct shortcut_probe {
    struct shortcut *set;
    uint32_t matches; /* a bit for each place in the set */
};

/* For one that is zeroed. */
void shortcuts_init(struct shortcuts *shortcuts);

void shortcuts_destroy(struct shortcuts *shortcuts);

/* Call it when the rules change, with how many there are. */
void shortcuts_outdate(struct shortcuts *shortcuts, size_t rules);

struct shortcut_probe shortcuts_probe(const struct shortcuts *shortcuts,
                                      const struct name_keys *keys, enum level level);

/* Takes the next place from a probe that has matches. */
static inline struct shortcut *shortcut_next(struct shortcut_probe *probe)
{
    struct shortcut *shortcut = probe->set + __builtin_ctz(probe->matches);
    probe->matches &= probe->matches - 1;
    return shortcut;
}

/* Whether it is current, and is for that name on that server. */
bool shortcut_is_for(const struct shortcuts *shortcuts, const struct shortcut *shortcut,
                     const struct name_keys *keys, enum level level, const struct name *server);

/* Gives one to the up-to-date bucket that these names led to, if there is room. `limits` counts
 * those of its rule by side. */
void shortcut_open(struct shortcuts *shortcuts, struct bucket *bucket, const struct name_keys *keys,
                   const unsigned limits[SIDE_COUNT]);

/* The rest are for a bucket that has one. Pulling closes an outdated one, and closing loses what
 * was not pulled. */
void shortcut_pull(struct shortcuts *shortcuts, struct bucket *bucket);
void shortcut_push(struct shortcuts *shortcuts, const struct bucket *bucket);
void shortcut_close(struct shortcuts *shortcuts, struct bucket *bucket);

static inline struct rate shortcut_rate(const struct shortcut *shortcut)
{
    return (struct rate){shortcut->amount, shortcut->burst, shortcut->period, shortcut->window};
}

#endif
