/* What a follower decides about a push. There is no I/O here, no clock and no lock.
 *
 * A push that timed out may still arrive, at any time and more than once. So each must quote the
 * turn from the follower's latest receipt, and taking one moves the turn on. */
#ifndef SERVER_CLUSTER_PUSH_RULES_H
#define SERVER_CLUSTER_PUSH_RULES_H

#include "api/cluster/node_message.h"

/* After this long without a push, a follower registers again. */
#define PUSH_RULES_SILENCE_MS 3000

struct push_rules {
    int64_t epoch; /* the highest that it has followed */
    int64_t key;
    int64_t turn;
    bool is_copy_empty; /* the last push that it took said that the trail is empty */
    /* Its copy came from its cluster, so it keeps it against any other. A node that has no
     * cluster.db is not bound, even if it has a trail, until a whole copy has replaced that. */
    bool is_bound;
};

enum push_rules_verdict {
    PUSH_RULES_LOWER_EPOCH, /* from a primary that has been replaced: refuse it */
    PUSH_RULES_STRANGER,    /* from a server that it has not registered with: refuse it */
    PUSH_RULES_ERASURE,     /* from a primary that has lost its data, it seems: refuse it */
    PUSH_RULES_FOREIGN,     /* it would replace the copy by another cluster's: refuse it */
    PUSH_RULES_IGNORE,      /* only a question, or late: give a receipt */
    PUSH_RULES_CONFIRM,     /* the copy is complete as it is: take it without writing */
    PUSH_RULES_STORE,
};

/* Gives the state of a follower that is starting. */
struct push_rules push_rules_start(int64_t epoch, bool is_copy_empty, uint64_t random);

enum push_rules_verdict push_rules_judge(const struct push_rules *push_rules,
                                         const struct push *push, const struct copy *copy);

/* Call it before acting on PUSH_RULES_CONFIRM or PUSH_RULES_STORE. */
void push_rules_take(struct push_rules *push_rules, const struct push *push,
                     const struct copy *copy);

/* Call it once a last batch is stored or confirmed. */
void push_rules_complete(struct push_rules *push_rules);

/* The epoch to save and to register with. It is 0 while the copy may still be given up, which is
 * how a restart and the primary know that. */
int64_t push_rules_bound_epoch(const struct push_rules *push_rules);

/* The identity to tell others. A trail in a copy that should be empty is only an edit in SQL. */
int64_t push_rules_identity(const struct push_rules *push_rules, int64_t identity_of_copy);

#endif
