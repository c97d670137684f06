/* Where buckets are kept, and how they are found: by their holder, or in the order of their sort
 * keys. A missing bucket is a full one, unless a seed stands for it. */
#ifndef QUOTA_LEDGER_BUCKETS_H
#define QUOTA_LEDGER_BUCKETS_H

#include "quota/ledger/holder.h"
#include "quota/ledger/rule.h"
#include "quota/ledger/use.h"
#include "quota/model/keys.h"

struct buckets {
    struct holders *holders;
    struct table later; /* those that are not their holder's first */
    struct pool later_cells;
    struct table excesses;
    struct tree by_sort_key;
    uint64_t listings; /* how often a bucket has been given a place in that order */
    int64_t count;
    int64_t capped; /* toward the cap: all but the overflow buckets */
    /* Told of the use that a change of scope adds to a shared bucket, or with 0 tokens that one has
     * taken over the use of another. It may be NULL. */
    void (*on_merge)(void *context, struct bucket *shared, int64_t tokens);
    void *context;
};

/* What a bucket is found by. */
struct bucket_address {
    struct holder *holder;
    struct holder *server; /* NULL except in PLACE_SERVER, and always for a server's own buckets */
    union bucket_kind kind;
};

/* Which of a holder's rules, and which layer of it, a bucket is listed under. */
struct supplier {
    bool is_default, is_override;
};

static inline struct supplier meter_supplier(const struct meter *meter)
{
    return (struct supplier){meter->rule->is_default, meter->layer == LAYER_OVERRIDE};
}

bool buckets_init(struct buckets *buckets, struct holders *holders);

/* For the end of an engine: it takes no notice of pins. */
void buckets_drop_all(struct buckets *buckets);

/* Accepts one that failed to start. */
void buckets_destroy(struct buckets *buckets);

/* NULL if there is none. It may be void. */
struct bucket *bucket_find(const struct buckets *buckets, struct bucket_address address);

/* Finds the bucket or adds a void one, whatever the cap. NULL without memory. The supplier says
 * where a new one is listed. */
struct bucket *bucket_obtain(struct buckets *buckets, struct bucket_address address,
                             struct supplier supplier);

/* It must have no pins. Its holder and its server may go with it. */
void bucket_drop(struct buckets *buckets, struct bucket *bucket);

/* The holder's bucket after this one, or with NULL its first. NULL at the end. One that is added
 * meanwhile may be passed over. */
struct bucket *bucket_next_of(struct holder *holder, const struct bucket *bucket);

/* Where the bucket of another place would be that has the same limit, which is `meter`. */
struct bucket_address bucket_sibling(const struct buckets *buckets, struct bucket_address address,
                                     const struct meter *meter, enum bucket_place place);

static inline struct bucket_address bucket_address_of(const struct bucket *bucket)
{
    return (struct bucket_address){bucket->holder, bucket->server, bucket->kind};
}

/* The bucket's use as of `now`. The bucket stays as it is. */
struct use bucket_use(const struct buckets *buckets, const struct bucket *bucket,
                      const struct moment *now);

/* Sets the use, and marks the bucket to be saved. Without memory, the excess is lost. */
void bucket_put_use(struct buckets *buckets, struct bucket *bucket, const struct use *use);

/* Records the rule, layer and scope of the bucket's latest limit, and lists it under that rule. */
void bucket_note_limit(struct buckets *buckets, struct bucket *bucket, const struct meter *meter);

/* Makes the bucket live under this meter, with a use that has the meter's rate. */
void bucket_put_under(struct buckets *buckets, struct bucket *bucket, const struct meter *meter,
                      const struct use *use);

/* Makes the bucket void. */
void bucket_clear(struct buckets *buckets, struct bucket *bucket);

/* Refills a bucket up to now, which changes no decision, and returns its balance. */
wide bucket_advance(struct buckets *buckets, struct bucket *bucket, const struct moment *now);

/* Takes tokens, or gives them back if negative. */
void bucket_spend(struct buckets *buckets, struct bucket *bucket, int64_t tokens,
                  const struct moment *now);

/* Names the bucket by the rule that last supplied its limit. */
void bucket_key(const struct bucket *bucket, struct bucket_key *out);

void bucket_sort_key(const struct bucket *bucket, char out[SORT_KEY_SIZE]);

/* The node of the first bucket whose sort key is not below `from`, or is a prefix of it. */
struct tree_node *buckets_seek(const struct buckets *buckets, const char *from);

/* NULL for no node. */
static inline struct bucket *bucket_of_node(struct tree_node *node)
{
    return node != NULL ? OWNER_OF(node, struct bucket, by_sort_key) : NULL;
}

/* Whether a usage reset of the subject covers the bucket. */
bool bucket_is_reset_by(const struct bucket *bucket, const struct subject *subject);

#endif
