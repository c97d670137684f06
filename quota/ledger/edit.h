/* What an edit of the rules does to a holder's buckets. */
#ifndef QUOTA_LEDGER_EDIT_H
#define QUOTA_LEDGER_EDIT_H

#include "quota/ledger/buckets.h"
#include "quota/ledger/supply.h"

struct edit {
    struct buckets *buckets;
    struct supply supply;    /* the holder's rules after it */
    const struct moment *at; /* not before any of the buckets was last advanced */
    uint16_t change;         /* the number of the change that it is part of */
    bool is_of_one_server;   /* edit_apply sets this */
};

/* Puts each of the holder's buckets under the limit that it has now. Applying an edit twice changes
 * nothing. Use moves between a server and the servers' default, so an edit of a server covers that
 * default, and an edit of that default covers every server. */
void edit_apply(struct edit edit, struct holder *holder);

/* Before a server's own rule changes: gives the server a copy of what all servers have used of each
 * limit that it has from their default, so that a limit of its own starts with what was left. */
void edit_leave_shared(struct edit edit, struct holder *server);

/* Forgets a bucket that was left with no limit by any change but the one with this number. */
void edit_forget_orphan(struct buckets *buckets, struct bucket *bucket, uint16_t change);

/* The use that the bucket, which may be NULL, would have under the meter. */
struct use edit_use_under(const struct buckets *buckets, const struct bucket *bucket,
                          const struct meter *meter, const struct moment *now);

/* The use that a bucket at this address starts with: that of its seed, or none. */
struct use edit_first_use(const struct buckets *buckets, struct bucket_address address,
                          const struct meter *meter, const struct moment *now);

#endif
